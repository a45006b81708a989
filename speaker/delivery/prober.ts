// Which node to ask for which address, and what the answers show. No I/O: time is counted in rounds, so a speaker
// that was paused concludes nothing from the pause.
import type { DeliveryReport, Observation } from '../../shared/api/report.ts';
import { FAMILIES, familyOf, type Ip } from '../../shared/net/ip.ts';

export const ROUND_MS = 500;
/** An observation is of this many rounds. Silence takes all of them, which outlasts a proxy's restart. */
const WINDOW = 10;
const ENOUGH_ANSWERS = 5;
/** By then an address that no node has ever answered for is taken to be closed to probes, and left to rest. */
const GIVE_UP_ROUNDS = 30;
const REST_ROUNDS = 600;
/** Addresses that were never answered for have places of their own, so that they cannot crowd out a real fault. */
const MAX_CHECKS = { answeredBefore: 4, neverAnswered: 2, requested: 8 };
const MAX_UNANSWERED_REPORTED = 10;

export interface Target {
  readonly node: string;
  readonly address: Ip;
}

/** A `routine` question is one SYN. A `check` is two, and a ping to tell a node that is silent from one that is gone. */
export interface Question extends Target {
  readonly kind: 'routine' | 'check';
}

/** `unclear`: another node answered, so this one may only have passed the SYN on. */
export type Outcome = 'answered' | 'unclear' | 'missed' | 'unreachable';

export interface Reply extends Question {
  readonly outcome: Outcome;
}

/** What the prober needs to know of the cluster. */
export interface Surroundings {
  /** The nodes that this one keeps an eye on. */
  readonly watched: readonly string[];
  /** What to check because another speaker found an address silent. */
  readonly requested: readonly Target[];
  /** Addresses that other speakers have had answers for. */
  readonly answeredElsewhere: readonly Ip[];
  /** The node's addresses in turn. */
  nextAddress(node: string): Ip | undefined;
  /** Whether the node is a candidate for the address, and can be asked from here. */
  canAsk(target: Target): boolean;
  /** Whether to ask even though nothing is in doubt. */
  isWorthAsking(target: Target): boolean;
  isHeld(address: Ip): boolean;
}

interface Check extends Target {
  /** Whether each of the last rounds was answered, oldest first. */
  answers: boolean[];
  rounds: number;
  unreachableRounds: number;
  wasSilent: boolean;
  othersAnswer: boolean;
}

const keyOf = ({ node, address }: Target): string => `${node} ${address}`;

function resultOf({ answers }: Check): Observation['result'] | undefined {
  const count = answers.filter(Boolean).length;
  if (count > 0) return count >= ENOUGH_ANSWERS ? 'answers' : 'patchy';
  return answers.length === WINDOW ? 'silent' : undefined;
}

export class Prober {
  readonly #checks = new Map<string, Check>();
  readonly #answeredBefore = new Set<Ip>();
  /** With the round in which each was given up. */
  readonly #resting = new Map<Ip, number>();
  /** For each node, the last two addresses of each family that it delivered, newest first. */
  readonly #delivered = new Map<string, Ip[]>();
  #round = 0;

  /** `before` is what the last speaker on this node had observed. */
  constructor(before: readonly Observation[] = []) {
    for (const { node, address, result, answeredBefore, othersAnswer } of before) {
      if (answeredBefore) this.#answeredBefore.add(address);
      if (result !== 'silent') continue;
      const answers = Array<boolean>(WINDOW).fill(false);
      Object.assign(this.#open({ node, address }), { answers, wasSilent: true, othersAnswer });
    }
  }

  get report(): Omit<DeliveryReport, 'faults'> {
    const observations = [...this.#checks.values()].flatMap((check) => {
      const { node, address, othersAnswer } = check;
      const result = resultOf(check);
      return result
        ? { node, address, result, answeredBefore: this.#answeredBefore.has(address), othersAnswer }
        : [];
    });
    return { observations, unanswered: [...this.#resting.keys()].slice(0, MAX_UNANSWERED_REPORTED) };
  }

  /** Takes the replies to the last round's questions, and gives the next round's. */
  round(replies: readonly Reply[], around: Surroundings): Question[] {
    this.#round++;
    for (const address of around.answeredElsewhere) this.#noteAnswered(address);
    for (const reply of replies) this.#record(reply);
    for (const reply of replies)
      if (reply.kind === 'routine' && reply.outcome === 'missed') this.#suspect(reply);

    const requested = around.requested
      .filter((target) => !this.#resting.has(target.address) && around.canAsk(target))
      .slice(0, MAX_CHECKS.requested);
    for (const target of requested) this.#open(target);
    const requestedKeys = new Set(requested.map(keyOf));
    for (const [key, check] of this.#checks) {
      if (check.rounds >= GIVE_UP_ROUNDS && !this.#answeredBefore.has(check.address))
        this.#resting.set(check.address, this.#round);
      if (!this.#isNeeded(check, requestedKeys.has(key), around)) this.#checks.delete(key);
    }
    if (this.#round % WINDOW === 0) this.#forget(around);

    const checks = [...this.#checks.values()].map(
      ({ node, address }): Question => ({ node, address, kind: 'check' }),
    );
    return this.#round % 2 === 0
      ? checks
      : [...checks, ...around.watched.flatMap((node) => this.#routine(node, around))];
  }

  #record(reply: Reply): void {
    if (reply.outcome === 'answered') this.#noteDelivered(reply);
    const check = reply.kind === 'check' ? this.#checks.get(keyOf(reply)) : undefined;
    if (!check) return;
    if (reply.outcome === 'unreachable') {
      check.unreachableRounds++;
    } else if (reply.outcome === 'unclear') {
      // It neither clears a node that was found silent, nor counts against another.
      if (!check.wasSilent) this.#checks.delete(keyOf(check));
    } else {
      check.answers = [...check.answers, reply.outcome === 'answered'].slice(-WINDOW);
      check.rounds++;
      check.unreachableRounds = 0;
      check.wasSilent ||= resultOf(check) === 'silent';
    }
  }

  #noteAnswered(address: Ip): void {
    this.#answeredBefore.add(address);
    this.#resting.delete(address);
  }

  #noteDelivered({ node, address }: Target): void {
    this.#noteAnswered(address);
    const latest = [...new Set([address, ...(this.#delivered.get(node) ?? [])])];
    this.#delivered.set(
      node,
      FAMILIES.flatMap((family) => latest.filter((each) => familyOf(each) === family).slice(0, 2)),
    );
    for (const check of this.#checks.values()) {
      const isOther = check.address !== address && familyOf(check.address) === familyOf(address);
      if (check.node === node && isOther) check.othersAnswer = true;
    }
  }

  #suspect(target: Target): void {
    const known = this.#answeredBefore.has(target.address);
    const alike = [...this.#checks.values()].filter(
      ({ node, address }) => node === target.node && this.#answeredBefore.has(address) === known,
    );
    const limit = known ? MAX_CHECKS.answeredBefore : MAX_CHECKS.neverAnswered;
    if (alike.length < limit && !this.#resting.has(target.address)) this.#open(target);
  }

  #open({ node, address }: Target): Check {
    const key = keyOf({ node, address });
    const blank = { answers: [], rounds: 0, unreachableRounds: 0, wasSilent: false, othersAnswer: false };
    const check = this.#checks.get(key) ?? { node, address, ...blank };
    this.#checks.set(key, check);
    return check;
  }

  /** One answer ends a suspicion. A node that was silent has to answer steadily. */
  #isNeeded(check: Check, requested: boolean, around: Surroundings): boolean {
    if (check.unreachableRounds >= WINDOW || this.#resting.has(check.address)) return false;
    if (requested) return true;
    const result = resultOf(check);
    const cleared = result === 'answers' || (result === 'patchy' && !check.wasSilent);
    return !cleared && around.watched.includes(check.node) && around.canAsk(check);
  }

  /** Every other question repeats one that was answered, so a fault of the whole node shows soon among any number of addresses. */
  #routine(node: string, around: Surroundings): Question[] {
    const isFree = (address: Ip): boolean => !this.#checks.has(keyOf({ node, address }));
    const turn = this.#round >> 1;
    const family = FAMILIES[(turn >> 1) % FAMILIES.length];
    const isOther = (address: Ip): number => Number(familyOf(address) !== family);
    const proven = turn % 2 === 0 ? (this.#delivered.get(node) ?? []) : [];
    const repeated = proven
      .toSorted((a, b) => isOther(a) - isOther(b))
      .find((address) => isFree(address) && around.isWorthAsking({ node, address }));
    const address = repeated ?? around.nextAddress(node);
    return address && isFree(address) ? [{ node, address, kind: 'routine' }] : [];
  }

  #forget({ watched, isHeld }: Surroundings): void {
    for (const node of this.#delivered.keys()) if (!watched.includes(node)) this.#delivered.delete(node);
    for (const address of this.#answeredBefore) if (!isHeld(address)) this.#answeredBefore.delete(address);
    for (const [address, round] of this.#resting)
      if (this.#round - round >= REST_ROUNDS || !isHeld(address)) this.#resting.delete(address);
  }
}
