// Sorts each packet by who sent it, and hands it to the part that it concerns.
import { familyOf, type Ip } from '../../shared/net/ip.ts';
import type { Link } from '../../shared/net/link.ts';
import type { Mac } from '../../shared/net/mac.ts';
import { type Address, candidateOf } from './address/address.ts';
import { standInMac } from './announce/announcer.ts';
import { isGone, lostBeats, verdictOf } from './liveness/peer.ts';
import type { ProbeKind } from './liveness/probes.ts';
import type { Parts } from './parts.ts';
import { CONFLICT } from './timing.ts';
import { hasLiveLease, type OwnLink, type PeerLink } from './topology/links.ts';
import { type Beat, type Message, type Packet, sameStatus } from './wire/packets.ts';

type Statement = Extract<Packet, { kind: 'answer' | 'announce' }>;

/** `source` is the frame's Ethernet source. Returns false for a message from a speaker that we do not know. */
export function receive(parts: Parts, link: OwnLink, source: Mac, packet: Packet): boolean {
  const { topology } = parts;
  if (topology.isOwn(source)) {
    if (packet.kind === 'message') topology.noteTwin(link, packet.from, source);
    return true;
  }
  if (packet.kind === 'message') {
    if (packet.message.kind === 'beat') noteName(parts, source, packet.from, packet.message);
    const from = topology.identify(link, source, packet.from);
    if (from !== undefined) onMessage(parts, link, from, packet.message);
    else if (packet.message.kind === 'claim')
      for (const { address, epoch } of packet.message.claims)
        parts.apply(address, { kind: 'unknown-claim', epoch });
    return from !== undefined;
  }
  if (packet.kind === 'echo-reply')
    onProbeAnswer(parts, link, source, packet.source, familyOf(packet.source) === 4 ? 'echo4' : 'echo6');
  else if (packet.kind === 'answer' || packet.kind === 'announce') onStatement(parts, link, source, packet);
  return true;
}

/** The MAC with which to answer a request for the address, if this node is to answer. */
export function answerFor(
  parts: Parts,
  link: OwnLink,
  ip: Ip,
  asker: Mac,
  unicast: boolean,
): Mac | undefined {
  const { topology, addresses, peers, heartbeats, witnesses } = parts;
  const address = addresses.get(ip);
  const owner = address?.state.owner;
  if (address?.listing === undefined || owner === undefined || topology.isOwn(asker)) return undefined;
  if (owner.own) {
    if (!address.links.includes(link.name) || topology.defersTo(link, owner)) return undefined;
    // Only a host that has heard us knows where to send it.
    if (unicast && !topology.isNode(asker)) witnesses.noteOutsider(link);
    return link.info.mac;
  }
  if (!heartbeats.standsInFor(owner) || isGone(peers.of(owner)) || unicast) return undefined;
  return standInMac(address, owner, link, topology);
}

function onMessage(parts: Parts, link: OwnLink, from: PeerLink, message: Message): void {
  const { topology, peers, monitor, heartbeats, messages, schedule } = parts;
  const wasBehind = messages.isBehind(from);
  const isFirst = !peers.of(from).beats || !from.heard;
  const isJudgedHere = topology.noteHeard(from, link);
  peers.apply(from, { kind: 'messages', arrive: true });
  if (isJudgedHere) topology.need(link);

  if (message.kind === 'alarm' || message.kind === 'vouch') {
    const suspect = topology.identify(link, message.suspect);
    if (suspect && message.kind === 'alarm') monitor.onAlarm(suspect, from);
    if (suspect && message.kind === 'vouch' && monitor.onVouch(suspect) && message.speaking)
      heartbeats.heard(suspect, 'ready');
  } else if (message.kind === 'beat') {
    // A beat alone shows only that it can send.
    if (message.hailed && isJudgedHere) monitor.onAnswer(from, 'hail');
    else if (verdictOf(peers.of(from)) !== 'alive') monitor.examine(from);
    heartbeats.heard(from, message.state);
    noteStatus(parts, from, message);
    messages.onMessage(link, from, message);
    stopListeningEarly(parts, link);
  } else {
    // Only a running speaker claims, and its beat may be a moment behind.
    if (message.kind === 'claim' && peers.of(from).speaker.kind === 'silent')
      heartbeats.heard(from, 'starting');
    messages.onMessage(link, from, message);
  }
  if (isFirst || (wasBehind && !messages.isBehind(from))) schedule.notePeerNews();
}

/** A machine that comes back under a new name keeps what it owned under the old. */
function noteName(parts: Parts, mac: Mac, name: string, beat: Beat): void {
  const { topology, addresses, monitor, schedule, apply } = parts;
  const news = topology.noteName(mac, name, beat.nameHash);
  if (!news?.replaced.length) return;
  // If it had this name before, the answers to its probes have since been credited to the other.
  monitor.acquit(news.by);
  for (const old of news.replaced)
    for (const { ip, epoch } of addresses.ownedBy(old).values())
      apply(ip, { kind: 'seen', from: news.by, epoch });
  schedule.notePeerNews();
}

function noteStatus({ peers, addresses, schedule }: Parts, from: PeerLink, { status }: Beat): void {
  if (sameStatus(status, peers.of(from).status)) return;
  peers.apply(from, { kind: 'status', status });
  if (from.via) schedule.wake(addresses.ownedBy(from.via).keys());
}

/** Once every running speaker has been heard, only the checks of vacant addresses still need their time. */
function stopListeningEarly({ context, topology, peers, addresses, schedule }: Parts, link: OwnLink): void {
  const { fromMs, untilMs } = link.listening;
  const soonestMs = context.nowMs + CONFLICT.deadlineMs;
  if (untilMs <= soonestMs) return;
  const heardAll = [...link.peers].filter(hasLiveLease).every((peer) => {
    const { beats, speaker } = peers.of(peer);
    return beats && speaker.kind !== 'silent' && speaker.heardMs >= fromMs;
  });
  if (!heardAll) return;
  topology.listen(link, fromMs, soonestMs);
  schedule.wake(addresses.all().keys());
}

/** Returns whether the address is that of a gateway or of the sender's own node. */
function onProbeAnswer(parts: Parts, link: OwnLink, mac: Mac, ip: Ip, kind: ProbeKind): boolean {
  const gateway = parts.gateways.noteAnswer(link, ip, kind === 'arp' || kind === 'ns' ? mac : undefined);
  const isGateway = gateway !== undefined;
  if (isGateway) parts.witnesses.noteOutsider(link);
  if (gateway === 'returned') parts.announcer.onReturn(link);
  const from = parts.topology.identify(link, mac);
  const isItsOwn = ({ addresses }: Link): boolean => addresses.some(({ address }) => address === ip);
  if (!from || !(isItsOwn(from.info) || (kind === 'arp' && from.api.links.some(isItsOwn)))) return isGateway;
  if (!link.needed || from.via !== link || !parts.hear(from, link)) return true;
  parts.monitor.onAnswer(from, kind);
  // Until a beat says which is its name now, a renamed machine answers for both.
  for (const other of parts.topology.othersWithMacOf(from))
    if (!other.replaced && isItsOwn(other.info)) parts.monitor.onAnswer(other, kind);
  return true;
}

function onStatement(parts: Parts, link: OwnLink, source: Mac, { kind, address: ip, mac }: Statement): void {
  const { topology, addresses, peers, conflicts, messages } = parts;
  const isProbeAnswer =
    kind === 'answer' && onProbeAnswer(parts, link, mac, ip, familyOf(ip) === 4 ? 'arp' : 'ns');
  if (!topology.isNode(mac)) {
    conflicts.onForeignHost(link, ip, mac);
    return;
  }
  const address = addresses.get(ip);
  const from = topology.identify(link, mac);
  if (address === undefined || isProbeAnswer || !from || !isJudgedOn(parts, address, from)) return;
  // An answer that one node gives for another is never a claim.
  if (topology.identify(link, source)?.node !== from.node) {
    if (kind === 'announce' && topology.isNode(source)) parts.apply(ip, { kind: 'defended', owner: from });
    return;
  }
  // No kernel announces by itself.
  if (kind === 'announce' && lostBeats(peers.of(from))) messages.onBlocked(from);
  parts.syncOf(from).onStatement(from, link, kind, address);
}

/** A node announces on all its links. Only what it says on one of them counts. */
function isJudgedOn({ topology, peers }: Parts, address: Address, from: PeerLink): boolean {
  const probeLink = candidateOf(address, from.node)?.probeLink;
  if (probeLink !== undefined) return probeLink === from.name;
  return peers.of(from).beats || !topology.linksOf(from.node).some((other) => peers.of(other).beats);
}
