// Layer 2 ownership on one node, without I/O. The API says who may own an address, the wire says who does,
// and probes say whether that node is alive. docs/internals/layer2-protocol.md has the messages, and a map of this folder.
import { familyOf, type Ip } from '../../shared/net/ip.ts';
import type { Link } from '../../shared/net/link.ts';
import type { Mac } from '../../shared/net/mac.ts';
import type { L2Address, L2Findings, L2Peer, OwnershipChange } from '../engines.ts';
import { type Address, candidateOf, type Wait } from './address/address.ts';
import { type AddressEvent, type Effect, newAddress, step } from './address/step.ts';
import { AddressTable } from './address/table.ts';
import type { SurveyItem } from './conflict/conflicts.ts';
import { Context } from './context.ts';
import { Findings } from './findings.ts';
import { interestIn } from './liveness/gateways.ts';
import type { ProbeCounts } from './liveness/monitor.ts';
import { isGone, type PeerState, type Speaker, type Verdict, verdictOf } from './liveness/peer.ts';
import { assemble, type Parts } from './parts.ts';
import { answerFor, receive } from './receive.ts';
import { FOREVER, NEVER, type Settings, TICK } from './timing.ts';
import { isInUse, linkLocalOf, type Owner, type OwnLink, type PeerLink } from './topology/links.ts';
import { type Outgoing, type Packet, sameStatus } from './wire/packets.ts';

/** Bounds a tick to a few milliseconds, so that probes keep their pace while thousands of addresses move. */
const DECISIONS_PER_TICK = 400;

/** For the log: what has become of a peer's kernel or speaker, or what an address has begun to wait for. */
export type News =
  | {
      readonly kind: 'peer';
      readonly node: string;
      readonly link: string;
      readonly state: Verdict | Speaker['kind'];
    }
  | (Wait & { readonly address: Ip });

export class OwnershipMachine {
  readonly #parts: Parts;
  readonly #table = new AddressTable();
  readonly #findings: Findings;
  #changes: OwnershipChange[] = [];
  #news: News[] = [];
  #phase: 'new' | 'running' | 'departing' = 'new';
  #gatheredMs = 0;
  /** The addresses that this node answers for, as their owner or a stand-in, are not what they were. */
  #answeredChanged = false;
  /** Whether more than probes is due before the next slow tick. Unknown after any input. */
  #work: 'none' | 'due' | 'unknown' = 'none';
  #ticks = { lastMs: undefined as number | undefined, paceMs: TICK.slowMs, slowMs: NEVER };

  constructor(node: string, settings: Settings) {
    this.#parts = assemble({
      context: new Context(node, settings),
      addresses: this.#table,
      apply: (ip, event) => this.#apply(ip, event),
      onPeerChange: (peer, changed, before) => this.#onPeerChange(peer, changed, before),
      onStandInChange: () => {
        this.#answeredChanged = true;
      },
      onKernelAnswer: (peer) => this.#findings.noteKernelAnswer(peer),
      isDeparting: () => this.#phase === 'departing',
      gatheredMs: () => this.#gatheredMs,
    });
    this.#findings = new Findings(this.#parts);
  }

  setLinks(links: readonly Link[]): void {
    const { topology, witnesses } = this.#input();
    const before = new Map([...topology.links.values()].map((link) => [link, link.info]));
    topology.setLinks(links);
    for (const [link, { up }] of before) {
      if (!up || (topology.links.get(link.name) === link && link.info.up)) continue;
      witnesses.noteAlone(link);
      for (const ip of this.#table.ownedBy(link).keys()) this.#apply(ip, { kind: 'link-down' });
    }
    for (const link of topology.links.values()) this.#onLink(link, before.get(link));
  }

  setPeers(nodes: readonly L2Peer[]): void {
    const { topology, peers, conflicts, monitor, ownsAny } = this.#input();
    for (const peer of topology.peers)
      if (peer.api.restarting) peers.apply(peer, { kind: 'lease-said-restarting' });
    for (const peer of topology.setPeers(nodes, ownsAny)) this.#reconsider(peer);
    conflicts.forgetNodes();
    monitor.forgetUnlisted();
  }

  update(changed: readonly L2Address[], removed: readonly Ip[]): void {
    const { topology, conflicts, schedule } = this.#input();
    for (const ip of removed) {
      this.#apply(ip, { kind: 'unlisted' });
      conflicts.review(ip);
    }
    schedule.wake(removed);
    for (const spec of changed) {
      this.#apply(spec.address, { kind: 'listed', spec, isNews: this.#phase !== 'new' });
      const link = topology.links.get(this.#table.get(spec.address)?.listing?.own?.probeLink ?? '');
      if (link) topology.need(link);
    }
  }

  /** Until now the machine is silent and deaf. */
  begin(recordedOwners: ReadonlyMap<Ip, string>): void {
    const { topology } = this.#input();
    this.#phase = 'running';
    for (const link of topology.links.values()) this.#listen(link);
    for (const [ip, node] of recordedOwners) {
      const address = this.#table.get(ip);
      const candidate = address && candidateOf(address, node);
      this.#apply(ip, { kind: 'record', node, peer: candidate && topology.peerOf(candidate) });
    }
  }

  awaitPeers(awaited: boolean): void {
    const { context, schedule } = this.#input();
    this.#gatheredMs = awaited ? FOREVER : context.nowMs;
    schedule.wake(this.#table.all().keys());
  }

  survey(items: readonly SurveyItem[]): void {
    this.#input().conflicts.setSurvey(items);
  }

  /** The node is going down: its addresses are offered to any that can take them. */
  depart(): void {
    if (this.#phase === 'running') this.#phase = 'departing';
    this.#input().schedule.wake(this.#table.all().keys());
  }

  /** Answers `takeViewRequest`: the inputs so far hold all that the API server had when that was asked. */
  confirmView(): void {
    this.#parts.freshness.confirm();
    this.#input().schedule.notePeerNews();
  }

  /** Tells the others that this is a restart. Nothing is given up. */
  sayRestarting(): void {
    if (this.#phase !== 'new') this.#parts.messages.sayRestarting();
  }

  /** Returns false for a message from a speaker that no Lease describes. */
  receive(name: string, source: Mac, packet: Packet): boolean {
    const parts = packet.kind === 'echo-reply' ? this.#parts : this.#input();
    const link = parts.topology.links.get(name);
    return this.#phase === 'new' || !link?.info.up || receive(parts, link, source, packet);
  }

  /** The MAC to give a host that asks for the address: this node's, a silent owner's, or none. */
  answerFor(name: string, address: Ip, asker: Mac, unicast: boolean): Mac | 'rate-cap' | undefined {
    const { context, topology } = this.#parts;
    const link = topology.links.get(name);
    const mac = link && answerFor(this.#parts, link, address, asker, unicast);
    return mac === undefined || context.spend(familyOf(address), 'reply') ? mac : 'rate-cap';
  }

  /** A request from an address says who has it, as an answer does (RFC 5227 §2.4). Returns whether that matters. */
  noteSender(link: string, address: Ip, mac: Mac): boolean {
    // Under IPVS a node's kernel asks from any Service address.
    if (this.#table.get(address) === undefined || this.#parts.topology.isNode(mac)) return false;
    return this.receive(link, mac, { kind: 'answer', address, mac });
  }

  /** `nowMs` is monotonic. */
  tick(nowMs: number): void {
    const { context, topology, monitor, heartbeats } = this.#parts;
    const ticks = this.#ticks;
    const wholeMs = Math.floor(nowMs);
    // An answer to a probe puts the tick off. An input that ends idleness is not to look older than it is.
    const plannedMs = Math.max(Math.min(ticks.paceMs, TICK.slowMs), this.paceMs);
    context.advance(Math.min(wholeMs - (ticks.lastMs ?? wholeMs), plannedMs + TICK.maxLatenessMs));
    ticks.lastMs = wholeMs;
    if (this.#phase === 'new') return;
    monitor.tick();
    const isSlowTick = context.nowMs - ticks.slowMs >= TICK.slowMs - TICK.fastMs;
    if (isSlowTick) {
      ticks.slowMs = context.nowMs;
      heartbeats.sweep();
      for (const link of topology.links.values()) if (isInUse(link)) this.#sweep(link);
    }
    // Most ticks are only for probes, and must cost next to nothing.
    if (isSlowTick || this.#work !== 'none') this.#doWork();
    ticks.paceMs = this.paceMs;
  }

  /** How long after the last tick the next is wanted. Any input may change it. */
  get paceMs(): number {
    if (this.#phase === 'new') return TICK.slowMs;
    const { context, schedule, messages, conflicts, monitor } = this.#parts;
    if (this.#work === 'unknown') {
      const byMs = context.nowMs + TICK.slowMs;
      const isDue =
        schedule.hasDue(byMs) ||
        messages.hasDue ||
        this.#parts.announcer.hasDue(byMs) ||
        conflicts.hasDue(byMs);
      this.#work = isDue ? 'due' : 'none';
    }
    if (this.#work === 'due') return TICK.fastMs;
    return this.#isIdle() ? TICK.idleMs : Math.min(TICK.slowMs, monitor.paceMs);
  }

  /** If so, every packet that has arrived must be received before the next tick. */
  get awaitsAnswers(): boolean {
    return this.#parts.monitor.awaitsAnswers;
  }

  /** By node. */
  get probes(): ReadonlyMap<string, ProbeCounts> {
    return this.#parts.monitor.counts;
  }

  /** The node that this one takes to own the address. */
  ownerOf(ip: Ip): string | undefined {
    return this.#parts.view.ownerOf(ip)?.node;
  }

  /** Every address for which `answerFor` may give a MAC, until `takeAnsweredChange` says otherwise. */
  answered(): Ip[] {
    const { links, peers } = this.#parts.topology;
    return [...links.values(), ...peers]
      .filter((owner) => this.#answersFor(owner))
      .flatMap((owner) => [...this.#table.ownedBy(owner).keys()]);
  }

  takeAnsweredChange(): boolean {
    const changed = this.#answeredChanged;
    this.#answeredChanged = false;
    return changed;
  }

  takeViewRequest(): boolean {
    return this.#parts.freshness.takeRequest(this.#parts.context.nowMs);
  }

  takeOutgoing(): Outgoing[] {
    return this.#parts.context.takeOutgoing();
  }

  takeChanges(): OwnershipChange[] {
    const changes = this.#changes;
    if (changes.length > 0) this.#changes = [];
    return changes;
  }

  takeNews(): News[] {
    const news = this.#news;
    if (news.length > 0) this.#news = [];
    return news;
  }

  /** Undefined unless they differ from the last time. */
  takeFindings(): L2Findings | undefined {
    return this.#findings.take();
  }

  #input(): Parts {
    this.#work = 'unknown';
    return this.#parts;
  }

  #isIdle(): boolean {
    const { context, topology, conflicts } = this.#parts;
    if (this.#table.all().size > 0 || conflicts.isSurveying) return false;
    return [...topology.links.values()].every(
      (link) => !link.needed && link.listening.untilMs <= context.nowMs,
    );
  }

  #sweep(link: OwnLink): void {
    const { gateways, schedule, statusOf } = this.#parts;
    const owned = this.#table.ownedBy(link);
    const before = statusOf(link);
    gateways.poll(link, interestIn(link, this.#parts));
    if (!sameStatus(statusOf(link), before)) schedule.wake(owned.keys());
    for (const ip of this.#parts.probation.sweep(link)) this.#apply(ip, { kind: 'probation-over' });
  }

  #doWork(): void {
    const { context, schedule, messages, conflicts } = this.#input();
    let decisions = 0;
    for (const [ip, before] of schedule.take(context.nowMs)) {
      this.#apply(ip, { kind: 'due' });
      const wait = schedule.waiting.get(ip)?.wait;
      if (wait && (wait.reason !== before?.reason || wait.node !== before.node))
        this.#news.push({ ...wait, address: ip });
      if (++decisions === DECISIONS_PER_TICK) break;
    }
    // In this order a claim precedes the beat that counts it, and the rate cap goes to what matters most.
    this.#parts.announcer.tickUrgent();
    messages.tick();
    conflicts.tick();
    this.#parts.announcer.tick();
  }

  /** The only place where an address changes. */
  #apply(ip: Ip, event: AddressEvent): void {
    const { schedule, conflicts } = this.#parts;
    const mayCreate = event.kind === 'listed' || (event.kind === 'claim' && this.#table.admitsUnlisted);
    const before = this.#table.get(ip) ?? (mayCreate ? newAddress(ip) : undefined);
    if (before === undefined) return;
    const { next, effects } = step(before, event, this.#parts.view);
    if (next !== before) this.#table.put(next);
    for (const effect of effects) this.#carryOut(effect, next);
    if (next.state.owner === before.state.owner) return;
    if ([before, next].some(({ state }) => state.owner && this.#answersFor(state.owner)))
      this.#answeredChanged = true;
    if (next.state.owner) this.#parts.freshness.noteOwner(ip);
    this.#parts.monitor.reviewOwners();
    conflicts.review(ip);
    schedule.wake([ip, ...this.#table.followersOf(ip)]);
  }

  #carryOut(effect: Effect, address: Address): void {
    const { context, schedule, conflicts, messages, monitor } = this.#parts;
    const { ip } = address;
    switch (effect.kind) {
      case 'wait':
        schedule.wait(ip, effect);
        if (effect.reason === 'api-server') this.#parts.freshness.want();
        break;
      case 'released':
        this.#parts.freshness.noteRelease(ip, context.nowMs);
        break;
      case 'wake':
        schedule.wake([ip]);
        break;
      case 'tell':
        this.#parts.announcer.tell(effect.link, ip);
        break;
      case 'announce':
        this.#parts.announcer.announce(ip, effect.how);
        break;
      case 'check':
        conflicts.check(ip, effect.link);
        break;
      case 'offer':
        messages.offer(address, effect.to);
        break;
      case 'acquit':
        monitor.acquit(effect.peer);
        break;
      case 'report':
        this.#changes.push(effect.change);
        break;
    }
  }

  #answersFor(owner: Owner): boolean {
    return owner.own || this.#parts.heartbeats.standsInFor(owner);
  }

  #onPeerChange(peer: PeerLink, changed: 'kernel' | 'speaker', before: PeerState): void {
    const { peers, heartbeats, syncOf } = this.#input();
    if (changed === 'speaker') heartbeats.reviewStandIn(peer, before.speaker.kind === 'live');
    syncOf(peer).onChange(peer, changed);
    if (peer.via && isGone(before) && !isGone(peers.of(peer))) this.#onReturn(peer.via, before);
    this.#reconsider(peer);
    const state = changed === 'kernel' ? verdictOf(peers.of(peer)) : peers.of(peer).speaker.kind;
    if (peer.heard) this.#news.push({ kind: 'peer', node: peer.node, link: peer.name, state });
  }

  /** A peer answers again. It may be this node that was cut off. */
  #onReturn(link: OwnLink, before: PeerState): void {
    const { gateways, announcer } = this.#parts;
    // A lost gateway is polled slowly, and the peer would take our addresses before we found it again.
    if (gateways.lostOn(link).length > 0) gateways.call(link);
    // One whose speaker took its leave has claimed nothing since.
    if (before.speaker.farewell !== 'beat') announcer.onReturn(link);
  }

  #reconsider(peer: PeerLink): void {
    const { schedule, monitor } = this.#parts;
    monitor.reviewOwners();
    schedule.wake(this.#table.ownedBy(peer).keys());
    schedule.notePeerNews();
  }

  #onLink(link: OwnLink, before: Link | undefined): void {
    const { topology, gateways, schedule, monitor } = this.#parts;
    const { info } = link;
    monitor.reviewOwners();
    gateways.update(link);
    const cameUp = info.up && !before?.up;
    const gainedIpv6 = linkLocalOf(info) && !(before && linkLocalOf(before));
    if (!cameUp && !gainedIpv6 && info.mac === before?.mac) return;
    if (cameUp && this.#phase !== 'new') this.#listen(link);
    for (const { ip, links, listing, state } of this.#table.all().values()) {
      if (!links.includes(link.name)) continue;
      if (listing?.own?.probeLink === link.name) topology.need(link);
      if (state.owner?.own) this.#apply(ip, { kind: 'challenged' });
      else schedule.wake([ip]);
    }
  }

  /** What was known on a link before it came up is not to be acted on until the others have been heard. */
  #listen(link: OwnLink): void {
    const { context, topology, messages, peers, monitor } = this.#parts;
    topology.listen(link, context.nowMs, context.nowMs + context.settings.startWaitMs);
    messages.onLinkUp(link);
    this.#parts.announcer.onLinkUp(link);
    for (const peer of link.peers) {
      peers.apply(peer, { kind: 'our-link-up' });
      monitor.acquit(peer);
    }
  }
}
