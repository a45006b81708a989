// Whom to probe and when. Owners share a fixed budget in turn, so in a large cluster each is probed seldom by
// any one node but often by some node. The first to miss it raises an alarm.
import type { Context } from '../context.ts';
import { perLink } from '../per-link.ts';
import { RoundRobin } from '../round-robin.ts';
import { FOREVER, NEVER, PROBE, TICK } from '../timing.ts';
import { hasLiveLease, isInUse, type OwnLink, type PeerLink, shouldHear } from '../topology/links.ts';
import type { Topology } from '../topology/topology.ts';
import { hashOf } from '../wire/digest.ts';
import { type AlarmParts, Alarms } from './alarms.ts';
import { Census } from './census.ts';
import type { Gateways } from './gateways.ts';
import { isGone, missesOf } from './peer.ts';
import type { Peers } from './peers.ts';
import { type ProbeKind, Probes } from './probes.ts';
import { timeoutOf } from './timeout.ts';
import type { Witnesses } from './witnesses.ts';

const OWNERS_PER_TURN = 4;
const SUSPECTS_PER_TICK = 8;
const WITNESSES = 3;

export interface ProbeCounts {
  sent: number;
  lost: number;
}

export interface LivenessParts {
  readonly context: Context;
  readonly topology: Topology;
  readonly peers: Peers;
  readonly witnesses: Witnesses;
  readonly gateways: Gateways;
  ownsAny(peer: PeerLink): boolean;
}

export class Monitor {
  /** By node. */
  readonly counts = new Map<string, ProbeCounts>();
  readonly #parts: LivenessParts;
  readonly #of = perLink((peer: PeerLink) => ({
    probes: new Probes(this.#parts.context, peer),
    probedMs: NEVER,
    vouchedMs: NEVER,
  }));
  /** Those with a round to send, or one to judge: then with the count of witnesses when it left. */
  readonly #rounds = new Map<PeerLink, number | 'due'>();
  readonly #alarms: Alarms;
  #owners: readonly PeerLink[] = [];
  readonly #census: Census;
  /** Each node counts from a number of its own, so that nodes that start together do not go in step. */
  #ownerTurns: number;
  #ownerTurnMs = NEVER;
  readonly #bystanders = new RoundRobin(() => this.#parts.topology.peers);
  #bystanderTurnMs = NEVER;

  constructor(parts: LivenessParts & AlarmParts) {
    this.#parts = parts;
    this.#alarms = new Alarms(parts);
    this.#census = new Census(parts);
    this.#ownerTurns = hashOf(parts.context.node);
  }

  probesOf(peer: PeerLink): Pick<Probes, 'echoes' | 'reachKernel'> {
    return this.#of(peer).probes;
  }

  /** How soon the next tick is wanted. */
  get paceMs(): number {
    const { context, peers } = this.#parts;
    for (const [peer, round] of this.#rounds)
      if (this.probesOf(peer).echoes && (round === 'due' || missesOf(peers.of(peer)) > 0)) return TICK.fastMs;
    const turnMs = this.#owners.length > 0 ? this.#ownerTurnMs + PROBE.ownerMs : FOREVER;
    const untilTurnMs = Math.max(TICK.fastMs, turnMs - context.nowMs);
    return this.awaitsAnswers ? Math.min(PROBE.answerMs, untilTurnMs) : untilTurnMs;
  }

  get awaitsAnswers(): boolean {
    return this.#rounds.size > 0;
  }

  tick(): void {
    const { context } = this.#parts;
    for (const suspect of this.#alarms.takeOverdue()) this.examine(suspect);
    if (this.awaitsAnswers) this.#followUp();
    if (this.#hasPassed(this.#ownerTurnMs, PROBE.ownerMs)) {
      this.#ownerTurnMs = context.nowMs;
      this.#probeOwners();
    }
    if (!this.#hasPassed(this.#bystanderTurnMs, TICK.slowMs)) return;
    this.#bystanderTurnMs = context.nowMs;
    if (this.#census.take()) this.#listOwners();
    const bystander = this.#bystanders.next();
    if (bystander !== undefined) this.#probeIfDue(bystander, PROBE.bystanderMs);
  }

  /** An owner, a verdict or a link has changed. */
  reviewOwners(): void {
    this.#census.makeDue();
  }

  /** Probes it in the next tick, out of turn. */
  examine(peer: PeerLink): void {
    if (!this.#rounds.has(peer) && !this.#alarms.standsAside(peer)) this.#rounds.set(peer, 'due');
  }

  /** Any verdict against it now needs a whole new run of misses. */
  acquit(peer: PeerLink): void {
    if (!isGone(this.#parts.peers.of(peer))) return;
    this.#rounds.set(peer, 'due');
    this.#parts.peers.apply(peer, { kind: 'acquit' });
  }

  onAnswer(peer: PeerLink, kind: ProbeKind): void {
    const { peers, witnesses } = this.#parts;
    const record = this.#of(peer);
    if (!record.probes.noteAnswer(kind)) {
      peers.apply(peer, { kind: 'weak-answer' });
      return;
    }
    if (peer.via) witnesses.notePeer(peer.via);
    peers.apply(peer, { kind: 'answer', echoes: record.probes.echoes });
    this.#alarms.onAnswer(peer);
    record.vouchedMs = NEVER;
    this.#endRound(peer);
  }

  onAlarm(suspect: PeerLink, from: PeerLink): void {
    const { peers } = this.#parts;
    if (isGone(peers.apply(suspect, { kind: 'alarm' }))) return;
    this.#alarms.onAlarm(suspect, from);
    if (!this.#alarms.standsAside(suspect)) this.examine(suspect);
    else if (this.#rounds.delete(suspect)) peers.apply(suspect, { kind: 'probing-stopped' });
  }

  /** Returns whether this node was waiting for it. Vouchers must not take each other's word. */
  onVouch(suspect: PeerLink): boolean {
    const { context, peers } = this.#parts;
    const hasMissed = missesOf(peers.of(suspect)) > 0;
    if (!hasMissed && !this.#alarms.standsAside(suspect)) return false;
    peers.apply(suspect, { kind: 'vouch' });
    this.#endRound(suspect);
    if (hasMissed) this.#of(suspect).vouchedMs = context.nowMs;
    return true;
  }

  /** Asks the gateways and a few peers for a sign that this node is heard. */
  callWitnesses(link: OwnLink): void {
    this.#parts.gateways.call(link);
    let called = 0;
    for (const peer of link.peers) {
      if (this.#parts.peers.of(peer).kernel.kind !== 'alive') continue;
      this.#probeIfDue(peer, PROBE.answerMs);
      if (++called === WITNESSES) return;
    }
  }

  forgetUnlisted(): void {
    for (const node of this.counts.keys())
      if (this.#parts.topology.linksOf(node).length === 0) this.counts.delete(node);
  }

  #followUp(): void {
    const { topology, peers, witnesses } = this.#parts;
    const worried = new Set<OwnLink>();
    let rounds = 0;
    for (const [peer, round] of this.#rounds) {
      const { via } = peer;
      if (!isInUse(via) || !topology.peers.has(peer)) {
        this.#stopProbing(peer);
        continue;
      }
      const { probes, probedMs } = this.#of(peer);
      const echoMs = missesOf(peers.of(peer)) === 0 ? PROBE.answerMs : TICK.fastMs;
      if (round !== 'due' && !this.#hasPassed(probedMs, probes.echoes ? echoMs : PROBE.arpRoundMs)) continue;
      if (++rounds > SUSPECTS_PER_TICK) break;
      if (round !== 'due' && !this.#countMiss(peer, via, witnesses.countOn(via) > round)) continue;
      const misses = missesOf(peers.of(peer));
      // A round that the rate cap held back is not counted, and is tried again.
      if (!this.#probe(peer, via) && misses === 0) this.#endRound(peer);
      if (misses > (probes.echoes ? 1 : 0)) worried.add(via);
    }
    for (const link of worried) this.callWitnesses(link);
  }

  /** Returns whether the peer is a suspect, so that the rounds go on. */
  #countMiss(peer: PeerLink, via: OwnLink, witnessed: boolean): boolean {
    const { peers, witnesses, ownsAny } = this.#parts;
    const { settings } = this.#parts.context;
    const { echoes, reachKernel } = this.probesOf(peer);
    // Its Lease alone would keep addresses on a node that died before this speaker started.
    // But behind isolated switch ports no node hears another, and each would take every address.
    const isSought =
      !peer.heard &&
      hasLiveLease(peer) &&
      peer.api.heardOn.includes(peer.name) &&
      shouldHear(via.info, peer.info);
    this.#count(peer, 'lost');
    if (!(reachKernel || isSought) || isGone(peers.of(peer))) {
      this.#stopProbing(peer);
      return false;
    }
    const state = peers.apply(peer, {
      kind: 'miss',
      witnessed: witnessed || (!reachKernel && !witnesses.canHaveAny(via)),
      echoes,
      timeoutMs: Math.max(timeoutOf(via.info, settings).ms, timeoutOf(peer.info, settings).ms),
      stableMs: settings.stableMs,
      hasSecondOpinion: () =>
        ownsAny(peer) && [...via.peers].some((other) => other.node !== peer.node && this.#mayVouch(other)),
      onClientSideSince: (sinceMs) => witnesses.onClientSideSince(via, sinceMs),
    });
    if (state.kernel.kind === 'unreachable') witnesses.noteAlone(via);
    const misses = missesOf(state);
    if (misses === 0) {
      this.#endRound(peer);
      return false;
    }
    this.#rounds.set(peer, 'due');
    this.#alarms.onMiss(peer, via, misses);
    return true;
  }

  #mayVouch(peer: PeerLink): boolean {
    const { kernel, speaker, beats } = this.#parts.peers.of(peer);
    return beats && kernel.kind === 'alive' && speaker.kind === 'live';
  }

  #stopProbing(peer: PeerLink): void {
    this.#parts.peers.apply(peer, { kind: 'probing-stopped' });
    this.#endRound(peer);
  }

  #endRound(peer: PeerLink): void {
    this.#rounds.delete(peer);
    this.#alarms.forget(peer);
  }

  #probeOwners(): void {
    for (let turn = 0; turn < Math.min(OWNERS_PER_TURN, this.#owners.length); turn++) {
      const owner = this.#owners[this.#ownerTurns++ % this.#owners.length];
      if (owner === undefined) continue;
      const isQuick =
        this.probesOf(owner).echoes && (!isGone(this.#parts.peers.of(owner)) || this.#mayReturn(owner));
      this.#probeIfDue(owner, isQuick ? TICK.fastMs : PROBE.slowOwnerMs);
    }
  }

  #listOwners(): void {
    const { topology, peers, ownsAny } = this.#parts;
    // No beat will tell of the return of one that sends none, and it still answers for what it owned.
    this.#owners = [...topology.peers].filter(
      (peer) =>
        isInUse(peer.via) &&
        (ownsAny(peer) ||
          this.#mayReturn(peer) ||
          (peer.heard && isGone(peers.of(peer)) && !peers.of(peer).beats)),
    );
  }

  #mayReturn(peer: PeerLink): boolean {
    const { context, peers } = this.#parts;
    return isGone(peers.of(peer)) && context.nowMs - peers.of(peer).answeredMs < context.settings.returnMs;
  }

  #probeIfDue(peer: PeerLink, gapMs: number): void {
    const { probedMs, vouchedMs } = this.#of(peer);
    if (this.#rounds.has(peer) || this.#alarms.standsAside(peer)) return;
    if (!isInUse(peer.via) || !this.#hasPassed(probedMs, gapMs)) return;
    if (this.#parts.context.nowMs - vouchedMs >= PROBE.slowOwnerMs) this.#probe(peer, peer.via);
  }

  #probe(peer: PeerLink, via: OwnLink): boolean {
    const { context, peers, witnesses } = this.#parts;
    const record = this.#of(peer);
    if (!record.probes.sendRound(via, peers.of(peer))) return false;
    record.probedMs = context.nowMs;
    this.#rounds.set(peer, witnesses.countOn(via));
    this.#count(peer, 'sent');
    return true;
  }

  #hasPassed(sinceMs: number, durationMs: number): boolean {
    return this.#parts.context.nowMs - sinceMs >= durationMs - TICK.slackMs;
  }

  #count({ node }: PeerLink, outcome: keyof ProbeCounts): void {
    const counts = this.counts.get(node) ?? { sent: 0, lost: 0 };
    counts[outcome]++;
    this.counts.set(node, counts);
  }
}
