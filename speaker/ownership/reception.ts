// Sorts each packet by who sent it, and hands it to the part that it concerns.
import { familyOf, type Ip } from '../../shared/net/ip.ts';
import type { Mac } from '../../shared/net/mac.ts';
import type { Claims } from './claims.ts';
import { CHECK_DEADLINE_MS } from './decide.ts';
import type { Holdings, HoldingsParts } from './holdings.ts';
import type { Entry } from './ledger.ts';
import type { Neighbor } from './neighbor.ts';
import type { Notices } from './notices.ts';
import type { Message, Packet } from './packets.ts';
import type { Presence } from './presence.ts';
import type { Segment } from './segment.ts';

export interface ReceptionParts extends HoldingsParts {
  readonly holdings: Holdings;
  readonly claims: Claims;
  readonly presence: Presence;
  readonly notices: Notices;
}

type Statement = Extract<Packet, { kind: 'answer' | 'announce' }>;

export class Reception {
  readonly #parts: ReceptionParts;

  constructor(parts: ReceptionParts) {
    this.#parts = parts;
  }

  /** `source` is the frame's Ethernet source. Returns false for a message from a speaker that we do not know. */
  receive(segment: Segment, source: Mac, packet: Packet): boolean {
    const { directory } = this.#parts;
    // Another link of ours on the same segment.
    if (directory.isOwn(source)) return true;
    if (packet.kind === 'message') {
      const from = directory.identify(segment, source, packet.from);
      if (from !== undefined) this.#onMessage(segment, from, packet.message);
      return from !== undefined;
    }
    if (packet.kind === 'echo-reply') {
      this.#onProbeAnswer(segment, source, packet.source, familyOf(packet.source) === 4 ? 'echo4' : 'echo6');
    } else if (packet.kind === 'answer' || packet.kind === 'announce')
      this.#onStatement(segment, source, packet);
    return true;
  }

  /** The MAC with which to answer a request for the address, if this node is to answer. */
  answerFor(segment: Segment, address: Ip, asker: Mac, unicast: boolean): Mac | undefined {
    const { station, ledger, directory } = this.#parts;
    const entry = ledger.get(address);
    const holder = entry?.holder;
    if (entry?.spec === undefined || holder === undefined || directory.isOwn(asker)) return undefined;
    if (holder.local) {
      if (!entry.links.includes(segment.name)) return undefined;
      // Only a host that has heard us knows where to send it.
      if (unicast && !directory.isNode(asker)) segment.noteOutside(station.nowMs);
      return segment.link.mac;
    }
    if (!holder.covered || holder.detector.gone || unicast) return undefined;
    const links = entry.candidate(holder.node)?.links ?? [holder.link.name];
    return directory
      .linksOf(holder.node)
      .find(({ via, link }) => via === segment && links.includes(link.name))?.link.mac;
  }

  #onMessage(segment: Segment, from: Neighbor, message: Message): void {
    const { directory, agenda, gossip, watch, claims, presence } = this.#parts;
    const wasBehind = from.awaitedDigest !== undefined;
    const isFirst = !from.speaks || !from.heard;
    const isJudgedHere = directory.noteHeard(from, segment);
    from.speaks = true;
    if (isJudgedHere) segment.active = true;
    switch (message.kind) {
      case 'beat':
        // A beat alone shows only that it can send.
        if (message.hailed && isJudgedHere) watch.onAnswer(from, 'hail');
        else if (from.detector.verdict !== 'alive') watch.examine(from);
        presence.heard(from, message.state);
        if (message.state === 'ready') gossip.onDigest(from, message.digest);
        this.#settleEarly(segment);
        break;
      case 'hail':
        gossip.onHail(segment, from);
        break;
      case 'pull':
        gossip.onPull(segment, from, message.remind);
        break;
      case 'inventory':
        claims.onInventory(from, message.part, message.parts, message.claims);
        break;
      case 'claim':
        claims.onClaims(from, message.claims);
        break;
      case 'release':
        claims.onRelease(from, message.claims);
        break;
      case 'offer':
        claims.onOffer(from, message.claims);
        break;
      case 'reminder':
        claims.onReminder(segment, message.claims);
        break;
      case 'alarm': {
        const suspect = directory.identify(segment, message.suspect);
        if (suspect !== undefined) watch.onAlarm(suspect, from);
        break;
      }
      case 'vouch': {
        const suspect = directory.identify(segment, message.suspect);
        if (suspect === undefined) break;
        watch.onVouch(suspect);
        if (message.speaking) presence.heard(suspect, 'ready');
        break;
      }
    }
    if (from.awaitedDigest === from.digest) from.awaitedDigest = undefined;
    if (isFirst || (wasBehind && from.awaitedDigest === undefined)) agenda.spreadNews();
  }

  /** With nobody left to listen for, only the checks of vacant addresses still need their time. */
  #settleEarly(segment: Segment): void {
    const { station, agenda, ledger } = this.#parts;
    const soonestMs = station.nowMs + CHECK_DEADLINE_MS;
    if (segment.settledMs <= soonestMs || !segment.hasHeardAll) return;
    segment.settledMs = soonestMs;
    agenda.wakeAll(ledger.all());
  }

  /** Returns whether the address is that of a gateway or of the sender's own link. */
  #onProbeAnswer(segment: Segment, mac: Mac, address: Ip, kind: 'echo4' | 'echo6' | 'arp' | 'ns'): boolean {
    const { station, directory, watch } = this.#parts;
    const gateway = segment.gateways.find((known) => known.address === address);
    if (gateway !== undefined) {
      if (kind === 'arp' || kind === 'ns') gateway.mac = mac;
      segment.noteOutside(station.nowMs);
    }
    const from = directory.identify(segment, mac);
    if (!from?.link.addresses.some((prefix) => prefix.address === address)) return gateway !== undefined;
    if (segment.active && from.via === segment && this.#hear(from, segment)) watch.onAnswer(from, kind);
    return true;
  }

  #onStatement(segment: Segment, source: Mac, { kind, address, mac }: Statement): void {
    const { ledger, directory, conflicts, claims } = this.#parts;
    const isProbeAnswer =
      kind === 'answer' && this.#onProbeAnswer(segment, mac, address, familyOf(address) === 4 ? 'arp' : 'ns');
    if (!directory.isNode(mac)) {
      conflicts.onStranger(segment, address, mac);
      return;
    }
    const entry = ledger.get(address);
    const from = directory.identify(segment, mac);
    // An answer that one node gives for another is never a claim.
    const isOwnWord = from !== undefined && directory.identify(segment, source)?.node === from.node;
    if (entry === undefined || isProbeAnswer || !isOwnWord || !this.#isJudgedOn(entry, from)) return;
    if (kind === 'announce' && from.fellQuiet) claims.onMessagesBlocked(from);
    if (!from.speaks) this.#hear(from, segment);
    if (kind === 'announce') claims.onAnnounce(from, address);
    else if (!from.speaks) claims.onAnswer(from, entry);
    else if (entry.holder?.local && from.healthy && from.awaitedDigest === undefined)
      this.#parts.notices.noteKernelAnswer(from);
    if (from.speaks || entry.holder !== from) return;
    entry.hearsay = false;
    this.#parts.presence.heard(from, 'ready');
  }

  /** A node announces on all its links. Only what it says on one of them counts. */
  #isJudgedOn(entry: Entry, from: Neighbor): boolean {
    const probeLink = entry.candidate(from.node)?.probeLink;
    if (probeLink !== undefined) return probeLink === from.link.name;
    return from.speaks || !this.#parts.directory.linksOf(from.node).some(({ speaks }) => speaks);
  }

  #hear(from: Neighbor, segment: Segment): boolean {
    if (!from.heard) this.#parts.agenda.spreadNews();
    return this.#parts.directory.noteHeard(from, segment);
  }
}
