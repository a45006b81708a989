// Whom to probe and when. Owners share a fixed budget in turn, so in a large cluster each is probed seldom by
// any one node but often by some node. The first to miss it raises an alarm, and then all look.
import type { ProbeKind } from './detector.ts';
import type { Directory } from './directory.ts';
import type { Neighbor } from './neighbor.ts';
import { Prober } from './prober.ts';
import { liesBetween, Rota } from './rota.ts';
import { isInUse, type Segment } from './segment.ts';
import { ANSWER_MS, HURRY_MS, NEVER, PROBE_MS, type Station } from './station.ts';

const OWNERS_PER_TURN = 4;
const SUSPECTS_PER_TICK = 8;
const WITNESSES = 3;
const ALARM_EVERY_MISSES = 3;
/** For owners that do not echo, are gone, or are reached only by others. */
const SLOW_PROBE_MS = 250;
/** For nodes that own nothing. They are probed only to have witnesses and proven kinds at hand. */
const BYSTANDER_PROBE_MS = 1000;
const BYSTANDER_TURN_MS = 100;
/** Timers fire a little early or late. */
const SLACK_MS = 2;

export interface WatchListener {
  onVerdict(neighbor: Neighbor): void;
  onProbe(neighbor: Neighbor, outcome: 'sent' | 'lost'): void;
}

export class Watch {
  readonly #station: Station;
  readonly #directory: Directory;
  readonly #listener: WatchListener;
  readonly #prober: Prober;
  /** Those with a round to judge or to send, and the count of witnesses when their last round left. */
  readonly #pending = new Map<Neighbor, number>();
  /** Who raised the alarm about whom. */
  readonly #alarms = new Map<Neighbor, Set<Neighbor>>();
  readonly #vouchedMs = new WeakMap<Neighbor, number>();
  #owners: readonly Neighbor[] = [];
  #ownerIndex = 0;
  #ownerTurnMs = NEVER;
  readonly #bystanders: Rota<Neighbor>;
  #bystanderTurnMs = NEVER;

  constructor(station: Station, directory: Directory, listener: WatchListener) {
    this.#station = station;
    this.#directory = directory;
    this.#listener = listener;
    this.#prober = new Prober(station);
    this.#bystanders = new Rota(() => directory.neighbors);
  }

  /** How soon the next tick is wanted. */
  get paceMs(): number {
    for (const { detector } of this.#pending.keys()) {
      if (detector.echoes && (detector.misses > 0 || !detector.awaiting)) return HURRY_MS;
    }
    const turnMs = this.#owners.length > 0 ? this.#ownerTurnMs + PROBE_MS : Number.POSITIVE_INFINITY;
    const untilTurnMs = Math.max(HURRY_MS, turnMs - this.#station.nowMs);
    return this.#pending.size > 0 ? Math.min(ANSWER_MS, untilTurnMs) : untilTurnMs;
  }

  get awaitsAnswers(): boolean {
    return this.#pending.size > 0;
  }

  tick(): void {
    const { nowMs } = this.#station;
    this.#followUp();
    if (nowMs - this.#ownerTurnMs >= PROBE_MS - SLACK_MS) {
      this.#ownerTurnMs = nowMs;
      this.#probeOwners();
    }
    if (nowMs - this.#bystanderTurnMs >= BYSTANDER_TURN_MS - SLACK_MS) {
      this.#bystanderTurnMs = nowMs;
      this.#listOwners();
      const bystander = this.#bystanders.next();
      if (bystander !== undefined) this.#probeIfDue(bystander, BYSTANDER_PROBE_MS);
      for (const segment of this.#directory.segments.values()) {
        if (isInUse(segment)) this.#prober.resolveGateways(segment);
      }
    }
  }

  /** Probes it in the next tick, out of turn. */
  examine(neighbor: Neighbor): void {
    if (!this.#pending.has(neighbor)) this.#pending.set(neighbor, 0);
  }

  onAnswer(neighbor: Neighbor, kind: ProbeKind): void {
    const { detector, via, link } = neighbor;
    const before = detector.verdict;
    if (!detector.answered(kind, this.#station.nowMs)) return;
    via?.noteWitness();
    this.#pending.delete(neighbor);
    this.#vouchedMs.delete(neighbor);
    for (const asker of this.#alarms.get(neighbor) ?? []) {
      if (asker.via === undefined) continue;
      const speaking = neighbor.speaker === 'live';
      this.#station.say(asker.via.name, asker.link.mac, { kind: 'vouch', suspect: link.mac, speaking });
    }
    this.#alarms.delete(neighbor);
    if (before !== 'alive') this.#listener.onVerdict(neighbor);
  }

  onAlarm(suspect: Neighbor, from: Neighbor): void {
    if (suspect.detector.gone) return;
    this.examine(suspect);
    if (this.#isJuror(suspect, from))
      this.#alarms.set(suspect, (this.#alarms.get(suspect) ?? new Set()).add(from));
  }

  /** It answers someone else, so the fault lies between the two of us and its clients are served. */
  onVouch(suspect: Neighbor): void {
    if (suspect.detector.misses === 0) return;
    suspect.detector.vouched();
    this.#pending.delete(suspect);
    this.#vouchedMs.set(suspect, this.#station.nowMs);
  }

  /** It has done what only a live node does. */
  acquit(neighbor: Neighbor): void {
    if (!neighbor.detector.gone) return;
    neighbor.detector.acquit(this.#station.nowMs);
    this.examine(neighbor);
    this.#listener.onVerdict(neighbor);
  }

  /** Asks the gateways and a few peers for a sign that this node is heard. */
  callWitnesses(segment: Segment): void {
    this.#prober.callGateways(segment);
    let called = 0;
    for (const neighbor of segment.neighbors) {
      if (neighbor.detector.verdict !== 'alive' || neighbor.detector.misses > 0) continue;
      this.#probeIfDue(neighbor, ANSWER_MS);
      if (++called === WITNESSES) return;
    }
  }

  #followUp(): void {
    if (this.#pending.size === 0) return;
    const worried = new Set<Segment>();
    let rounds = 0;
    for (const [neighbor, witnessCount] of this.#pending) {
      const { detector, via } = neighbor;
      if (!isInUse(via) || !this.#directory.neighbors.has(neighbor)) {
        this.#drop(neighbor);
        continue;
      }
      if (detector.awaiting && this.#station.nowMs - detector.probedMs < detector.roundMs - SLACK_MS)
        continue;
      if (++rounds > SUSPECTS_PER_TICK) break;
      if (detector.awaiting && !this.#countMiss(neighbor, via, via.witnessCount > witnessCount)) continue;
      // A round that the rate cap held back is not counted, and is tried again.
      if (!this.#probe(neighbor, via) && detector.misses === 0) this.#drop(neighbor);
      if (detector.misses > (detector.echoes ? 1 : 0)) worried.add(via);
    }
    for (const segment of worried) this.callWitnesses(segment);
  }

  /** Returns whether the run goes on. */
  #countMiss(neighbor: Neighbor, via: Segment, witnessed: boolean): boolean {
    const { nowMs, settings } = this.#station;
    const { detector, link } = neighbor;
    const before = detector.verdict;
    const isPlain = link.medium === 'ethernet' && via.link.medium === 'ethernet';
    this.#listener.onProbe(neighbor, 'lost');
    detector.missed(witnessed, Math.max(settings.timeoutMs, isPlain ? 0 : settings.bondTimeoutMs), nowMs);
    if (detector.misses > 0) {
      if (neighbor.entries.size > 0 && detector.misses % ALARM_EVERY_MISSES === 0) {
        this.#station.say(via.name, undefined, { kind: 'alarm', suspect: link.mac });
      }
      return true;
    }
    this.#drop(neighbor);
    if (detector.verdict !== before) {
      neighbor.deathIsCertain = detector.verdict === 'dead' && via.anchoredSince(detector.firstMissMs);
      if (detector.verdict === 'dead') neighbor.noteFailure(settings.stableMs, nowMs);
      else via.alone = true;
      this.#listener.onVerdict(neighbor);
    }
    return false;
  }

  #drop(neighbor: Neighbor): void {
    neighbor.detector.endRun();
    this.#pending.delete(neighbor);
    this.#alarms.delete(neighbor);
  }

  #probeOwners(): void {
    for (let turn = 0; turn < Math.min(OWNERS_PER_TURN, this.#owners.length); turn++) {
      this.#ownerIndex = (this.#ownerIndex + 1) % this.#owners.length;
      const owner = this.#owners[this.#ownerIndex];
      if (owner === undefined) continue;
      const isQuick = owner.detector.echoes && !owner.detector.gone;
      this.#probeIfDue(owner, isQuick ? HURRY_MS : SLOW_PROBE_MS);
    }
  }

  /** Each node's round starts after its own name, so that nodes that start together do not go in step. */
  #listOwners(): void {
    // No beat will tell of the return of one that sends no messages, and it still answers for what it held.
    const owners = [...this.#directory.neighbors].filter(
      ({ entries, via, detector, speaks }) =>
        (entries.size > 0 || (detector.gone && !speaks)) && isInUse(via),
    );
    if (this.#owners.length === 0)
      this.#ownerIndex = owners.filter(({ node }) => node < this.#station.node).length;
    this.#owners = owners;
  }

  #probeIfDue(neighbor: Neighbor, gapMs: number): void {
    const { nowMs } = this.#station;
    const { via, detector } = neighbor;
    if (!isInUse(via) || this.#pending.has(neighbor) || nowMs - detector.probedMs < gapMs - SLACK_MS) return;
    if (nowMs - (this.#vouchedMs.get(neighbor) ?? NEVER) >= SLOW_PROBE_MS) this.#probe(neighbor, via);
  }

  #probe(neighbor: Neighbor, via: Segment): boolean {
    if (!this.#prober.probe(neighbor, via)) return false;
    neighbor.detector.awaiting = true;
    neighbor.detector.probedMs = this.#station.nowMs;
    this.#pending.set(neighbor, via.witnessCount);
    this.#listener.onProbe(neighbor, 'sent');
    return true;
  }

  /** Only the few that follow the suspect by name vouch for it, or one alarm would draw hundreds of answers. */
  #isJuror(suspect: Neighbor, from: Neighbor): boolean {
    const others = [...(suspect.via?.neighbors ?? [])].filter(
      (other) => other !== from && other.healthy && liesBetween(other.node, suspect.node, this.#station.node),
    );
    return others.length < WITNESSES;
  }
}
