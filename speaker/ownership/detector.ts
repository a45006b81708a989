// Is a neighbor's kernel alive? Judged by counting unanswered probes, never by the time since an answer.
import { ANSWER_MS, HURRY_MS, NEVER } from './station.ts';

/** A `hail` is answered by the speaker, the others by the kernel. */
export type ProbeKind = 'echo4' | 'echo6' | 'arp' | 'ns' | 'hail';

/** `dead`: silent while a witness answered. `unreachable`: silent like everyone else, so the fault may be ours. */
export type Verdict = 'unknown' | 'alive' | 'dead' | 'unreachable';

/** Without echo, rounds are this far apart: ARP has to stay under the limits of switches. */
const SLOW_ROUND_MS = 150;
const SLOW_ROUNDS = 6;
/** How long a verdict waits when the evidence is doubtful. */
const PATIENCE_MS = 1000;
/** A bad link widens the timeout to this at most. */
const WIDEST_MS = 600;
const WIDENING = 3;
const WIDENING_HALF_LIFE_MS = 30_000;
/** A kind that misses this often while others are answered has been firewalled. */
const MAX_OUTVOTED = 8;

export class Detector {
  verdict: Verdict = 'unknown';
  verdictMs = 0;
  /** Rounds in a row without an answer. */
  misses = 0;
  /** Whether the last round is still unanswered. */
  awaiting = false;
  probedMs = NEVER;
  answeredMs = NEVER;
  firstMissMs = 0;
  /** The kinds that have been answered, and how often each was outvoted since. Others' silence proves nothing. */
  readonly #proven = new Map<ProbeKind, number>();
  readonly #awaited = new Set<ProbeKind>();
  /** The misses at which a witness was first and last heard. */
  #witnessed: { first: number; last: number } | undefined;
  #doubtful = false;
  #vouchedFor = false;
  #worstRun = 0;
  #worstRunMs = 0;

  get gone(): boolean {
    return this.verdict === 'dead' || this.verdict === 'unreachable';
  }

  get echoes(): boolean {
    return this.trusts('echo4') || this.trusts('echo6');
  }

  get reachesKernel(): boolean {
    return this.echoes || this.trusts('arp') || this.trusts('ns');
  }

  /** How long the last round is given. */
  get roundMs(): number {
    if (!this.echoes) return SLOW_ROUND_MS;
    return this.misses === 0 ? ANSWER_MS : HURRY_MS;
  }

  trusts(kind: ProbeKind): boolean {
    return this.#proven.has(kind);
  }

  sent(kind: ProbeKind): void {
    if (this.#proven.has(kind)) this.#awaited.add(kind);
  }

  /** Returns whether the answer counts as a sign of life. */
  answered(kind: ProbeKind, nowMs: number): boolean {
    if (this.echoes && (kind === 'arp' || kind === 'ns')) {
      // Either a firewall has begun to drop echo, or the fabric answers for a dead host.
      this.#doubtful = this.misses > 0;
      return false;
    }
    this.#proven.set(kind, 0);
    this.#awaited.delete(kind);
    if (this.#awaited.size > 0) this.#outvoteAwaited();
    // A silence in which witnesses answered is one that could have led to a false verdict.
    if (this.#witnessed !== undefined && this.echoes && this.misses > this.#recentWorstRun(nowMs)) {
      this.#worstRun = this.misses;
      this.#worstRunMs = nowMs;
    }
    this.answeredMs = nowMs;
    this.#vouchedFor = false;
    this.acquit(nowMs);
    return true;
  }

  /** Until it answers us again every run of misses ends only by a vouch, so one that is late must not condemn it. */
  vouched(): void {
    this.#vouchedFor = true;
    this.endRun();
  }

  /** Any verdict against it now needs a whole new run of misses. */
  acquit(nowMs: number): void {
    if (this.verdict !== 'alive') this.#conclude('alive', nowMs);
    this.endRun();
  }

  endRun(): void {
    this.misses = 0;
    this.awaiting = false;
    this.#witnessed = undefined;
    this.#doubtful = false;
  }

  /** Counts one unanswered round. `witnessed`: another host answered during it. */
  missed(witnessed: boolean, timeoutMs: number, nowMs: number): void {
    if (this.gone || !this.reachesKernel) {
      this.endRun();
      return;
    }
    this.awaiting = false;
    if (++this.misses === 1) this.firstMissMs = nowMs;
    // What was heard in the first round may have been sent before the fault.
    else if (witnessed) this.#witnessed = { first: this.#witnessed?.first ?? this.misses, last: this.misses };

    const needed = this.#roundsNeeded(timeoutMs, nowMs);
    const patient = this.misses >= needed && nowMs - this.firstMissMs >= PATIENCE_MS;
    if (this.misses >= needed && this.#witnessedThroughout(needed) && (patient || !this.#doubtful)) {
      this.#conclude('dead', nowMs);
    } else if (patient) this.#conclude('unreachable', nowMs);
  }

  #outvoteAwaited(): void {
    for (const kind of this.#awaited) {
      const outvoted = (this.#proven.get(kind) ?? 0) + 1;
      if (outvoted < MAX_OUTVOTED) this.#proven.set(kind, outvoted);
      else this.#proven.delete(kind);
    }
    this.#awaited.clear();
  }

  /** One witness early and one late: our own link neither came back just now, nor has just failed. */
  #witnessedThroughout(needed: number): boolean {
    if (this.#witnessed === undefined) return false;
    const half = Math.floor(needed / 2);
    return this.misses - this.#witnessed.first >= half && this.misses - this.#witnessed.last <= half;
  }

  #roundsNeeded(timeoutMs: number, nowMs: number): number {
    if (!this.echoes) return Math.max(SLOW_ROUNDS, Math.ceil(timeoutMs / SLOW_ROUND_MS));
    const widest = WIDEST_MS / HURRY_MS;
    const widened = this.#vouchedFor
      ? widest
      : Math.min(widest, Math.floor(WIDENING * this.#recentWorstRun(nowMs)));
    return Math.max(widened, 1 + Math.ceil((timeoutMs - ANSWER_MS) / HURRY_MS));
  }

  #recentWorstRun(nowMs: number): number {
    return this.#worstRun * 2 ** ((this.#worstRunMs - nowMs) / WIDENING_HALF_LIFE_MS);
  }

  #conclude(verdict: Verdict, nowMs: number): void {
    this.verdict = verdict;
    this.verdictMs = nowMs;
    this.endRun();
  }
}
