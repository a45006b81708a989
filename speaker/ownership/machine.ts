// Layer 2 ownership on one node, without I/O. The API says who may own an address, the wire says who does,
// and probes say whether that node is alive. docs/layer2-protocol.md has the messages, and a map of this folder.
import { familyOf, type Ip } from '../../shared/net/ip.ts';
import type { Link } from '../../shared/net/link.ts';
import type { Mac } from '../../shared/net/mac.ts';
import type { L2Address, L2Findings, L2Peer } from '../engines.ts';
import { Agenda } from './agenda.ts';
import { Announcer } from './announcer.ts';
import { Claims } from './claims.ts';
import { Conflicts, type SurveyItem } from './conflicts.ts';
import type { View } from './decision.ts';
import type { Verdict } from './detector.ts';
import { Directory } from './directory.ts';
import { gatherFindings } from './findings.ts';
import { Gossip } from './gossip.ts';
import { type Change, Holdings } from './holdings.ts';
import { Ledger } from './ledger.ts';
import type { Neighbor } from './neighbor.ts';
import { Notices } from './notices.ts';
import type { Outgoing, Packet } from './packets.ts';
import { Presence } from './presence.ts';
import { Reception, type ReceptionParts } from './reception.ts';
import { HURRY_MS, NEVER, type Settings, Station } from './station.ts';
import { Steward } from './steward.ts';
import { Watch } from './watch.ts';

const SWEEP_MS = 100;
const FINDINGS_MS = 1000;
/** A tick that is later than this was paused, and the excess does not count as time. */
const MAX_LATENESS_MS = 40;

export interface ProbeCounts {
  sent: number;
  lost: number;
}

/** What has become of a neighbor's kernel or speaker. */
export interface PeerNews {
  readonly node: string;
  readonly link: string;
  readonly state: Verdict | Neighbor['speaker'];
}

export class OwnershipMachine {
  /** By peer. */
  readonly probes = new Map<string, ProbeCounts>();
  readonly #parts: ReceptionParts;
  readonly #view: View;
  readonly #steward: Steward;
  readonly #reception: Reception;
  #news: PeerNews[] = [];
  #begun = false;
  /** There has been input since `#hasWork` was worked out. */
  #isStirred = false;
  /** Something other than probes is due before the next sweep. */
  #hasWork = false;
  #tickedMs: number | undefined;
  #plannedMs = SWEEP_MS;
  #sweptMs = NEVER;
  #findings = { text: '', version: -1, atMs: NEVER };

  constructor(node: string, settings: Settings) {
    const station = new Station(node, settings);
    const ledger = new Ledger();
    const agenda = new Agenda();
    const directory = new Directory(station);
    const conflicts = new Conflicts(station, ledger, directory, {
      onNews: (entry) => agenda.wake(entry),
      onTrespass: (entry) => holdings.defend(entry),
    });
    const watch = new Watch(station, directory, {
      onVerdict: (neighbor) => this.#onVerdict(neighbor),
      onProbe: (neighbor, outcome) => this.#countProbe(neighbor, outcome),
    });
    const gossip = new Gossip(station, directory);
    const announcer = new Announcer(station, directory);
    const base = { station, ledger, agenda, directory, conflicts, watch, gossip, announcer };
    const holdings: Holdings = new Holdings(base);
    this.#parts = {
      ...base,
      holdings,
      claims: new Claims(base, holdings),
      presence: new Presence(station, directory, {
        // What its silence means depends on its kernel, which is seldom probed if it holds nothing.
        onOverdue: (neighbor) => watch.examine(neighbor),
        onChange: (neighbor) => this.#onSpeaker(neighbor),
      }),
      notices: new Notices(station, directory),
    };
    this.#view = {
      station,
      ledger,
      directory,
      hasStranger: (entry) => conflicts.strangerAt(entry) !== undefined,
    };
    this.#steward = new Steward(this.#parts, this.#view);
    this.#reception = new Reception(this.#parts);
  }

  setLinks(links: readonly Link[]): void {
    this.#isStirred = true;
    this.#steward.setLinks(links, this.#begun);
  }

  setPeers(peers: readonly L2Peer[]): void {
    this.#isStirred = true;
    const { directory, conflicts } = this.#parts;
    for (const neighbor of directory.setPeers(peers)) this.#steward.reconsider(neighbor);
    conflicts.forgetNodes();
    for (const node of this.probes.keys()) if (directory.linksOf(node).length === 0) this.probes.delete(node);
  }

  update(changed: readonly L2Address[], removed: readonly Ip[]): void {
    this.#isStirred = true;
    for (const address of removed) this.#steward.remove(address);
    for (const spec of changed) this.#steward.list(spec, this.#begun);
  }

  /** Until now the machine is silent and deaf. */
  begin(recordedOwners: ReadonlyMap<Ip, string>): void {
    this.#isStirred = true;
    this.#begun = true;
    this.#steward.begin(recordedOwners);
  }

  awaitPeers(awaited: boolean): void {
    const { station, agenda, ledger } = this.#parts;
    this.#isStirred = true;
    station.gatheredMs = awaited ? Number.POSITIVE_INFINITY : station.nowMs;
    agenda.wakeAll(ledger.all());
  }

  survey(items: readonly SurveyItem[]): void {
    this.#isStirred = true;
    this.#parts.conflicts.setSurvey(items);
  }

  /** Tells the others that this is a restart. Nothing is given up. */
  sayGoodbye(): void {
    if (this.#begun) this.#parts.gossip.sayGoodbye();
  }

  /** Returns false for a message from a speaker that no Lease describes. */
  receive(link: string, source: Mac, packet: Packet): boolean {
    if (packet.kind !== 'echo-reply') this.#isStirred = true;
    const segment = this.#parts.directory.segments.get(link);
    return !this.#begun || !segment?.link.up || this.#reception.receive(segment, source, packet);
  }

  /** The MAC to give a host that asks for the address: this node's, a silent owner's, or none. */
  answerFor(link: string, address: Ip, asker: Mac, unicast: boolean): Mac | 'rate-cap' | undefined {
    const { station, directory } = this.#parts;
    const segment = directory.segments.get(link);
    const mac = segment && this.#reception.answerFor(segment, address, asker, unicast);
    return mac === undefined || station.budget.take(familyOf(address), 'reply', station.nowMs)
      ? mac
      : 'rate-cap';
  }

  /** A request from an address says who has it, as an answer does (RFC 5227 §2.4). Returns whether that matters. */
  noteSender(link: string, address: Ip, mac: Mac): boolean {
    const { ledger, directory } = this.#parts;
    // Under IPVS a node's kernel asks from any Service address.
    if (ledger.get(address) === undefined || directory.isNode(mac)) return false;
    return this.receive(link, mac, { kind: 'answer', address, mac });
  }

  /** Every address for which `answerFor` may give a MAC, until `takeDutyChange` says otherwise. */
  duties(): Ip[] {
    const { segments, neighbors } = this.#parts.directory;
    const holders = [...segments.values(), ...[...neighbors].filter(({ covered }) => covered)];
    return holders.flatMap(({ entries }) => [...entries].map(({ address }) => address));
  }

  takeDutyChange(): boolean {
    const { station } = this.#parts;
    const changed = station.dutiesChanged;
    station.dutiesChanged = false;
    return changed;
  }

  /** If so, every packet that has arrived must be received before the next tick. */
  get awaitsAnswers(): boolean {
    return this.#parts.watch.awaitsAnswers;
  }

  /** `nowMs` is monotonic. */
  tick(nowMs: number): void {
    const { station, watch, presence, holdings } = this.#parts;
    const wholeMs = Math.floor(nowMs);
    // An answer to a probe puts the tick off.
    const plannedMs = Math.max(this.#plannedMs, this.paceMs);
    station.nowMs += Math.min(wholeMs - (this.#tickedMs ?? wholeMs), plannedMs + MAX_LATENESS_MS);
    this.#tickedMs = wholeMs;
    if (!this.#begun) return;
    watch.tick();
    const isSweepDue = station.nowMs - this.#sweptMs >= SWEEP_MS - HURRY_MS;
    if (isSweepDue) {
      this.#sweptMs = station.nowMs;
      presence.sweep();
      holdings.sweep();
    }
    // Most ticks are only for probes, and must cost next to nothing.
    if (isSweepDue || this.#isStirred || this.#hasWork) this.#work();
    this.#plannedMs = this.paceMs;
  }

  /** How long after the last tick the next is wanted. Any input may change it. */
  get paceMs(): number {
    if (!this.#begun) return SWEEP_MS;
    if (this.#isStirred) this.#lookAhead();
    return this.#hasWork ? HURRY_MS : Math.min(SWEEP_MS, this.#parts.watch.paceMs);
  }

  takeOutgoing(): Outgoing[] {
    return this.#parts.station.takeOutgoing();
  }

  takeChanges(): Change[] {
    return this.#parts.holdings.takeChanges();
  }

  takePeerNews(): PeerNews[] {
    const news = this.#news;
    if (news.length > 0) this.#news = [];
    return news;
  }

  /** Undefined unless they differ from the last time. */
  takeFindings(): L2Findings | undefined {
    const { station, conflicts, notices } = this.#parts;
    const last = this.#findings;
    if (station.nowMs - last.atMs < (conflicts.version === last.version ? FINDINGS_MS : SWEEP_MS / 2))
      return undefined;
    const findings = gatherFindings(conflicts, notices, this.#view);
    this.#findings = { text: JSON.stringify(findings), version: conflicts.version, atMs: station.nowMs };
    return this.#findings.text === last.text ? undefined : findings;
  }

  /** The node that this one takes to hold the address. */
  holderOf(address: Ip): string | undefined {
    return this.#parts.ledger.get(address)?.holder?.node;
  }

  #work(): void {
    const { gossip, announcer, conflicts } = this.#parts;
    this.#steward.tick();
    // In this order a claim precedes its announcement, and the rate cap goes to what matters most.
    gossip.tick();
    announcer.tickUrgent();
    conflicts.tick();
    announcer.tick();
    this.#lookAhead();
  }

  #lookAhead(): void {
    const { station, agenda, gossip, announcer, conflicts } = this.#parts;
    const byMs = station.nowMs + SWEEP_MS;
    this.#isStirred = false;
    this.#hasWork =
      agenda.hasDue(byMs) || gossip.hasDue(byMs) || announcer.hasDue(byMs) || conflicts.hasDue(byMs);
  }

  #onVerdict(neighbor: Neighbor): void {
    if (!neighbor.detector.gone) {
      this.#parts.presence.forgive(neighbor);
      if (!neighbor.speaks) this.#parts.claims.onReturn(neighbor);
    }
    this.#onNews(neighbor, neighbor.detector.verdict);
  }

  #onSpeaker(neighbor: Neighbor): void {
    if (neighbor.speaker === 'silent') this.#parts.claims.onSilent(neighbor);
    if (neighbor.speaker === 'live') this.#parts.claims.onLive(neighbor);
    this.#onNews(neighbor, neighbor.speaker);
  }

  #onNews(neighbor: Neighbor, state: PeerNews['state']): void {
    this.#isStirred = true;
    this.#steward.reconsider(neighbor);
    if (neighbor.heard) this.#news.push({ node: neighbor.node, link: neighbor.link.name, state });
  }

  #countProbe({ node }: Neighbor, outcome: keyof ProbeCounts): void {
    const counts = this.probes.get(node) ?? { sent: 0, lost: 0 };
    counts[outcome]++;
    this.probes.set(node, counts);
  }
}
