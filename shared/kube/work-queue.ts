import { type BackoffPolicy, backoffMs } from '../runtime/backoff.ts';

export interface Rate {
  readonly perSecond: number;
  readonly burst: number;
  readonly concurrency: number;
}

/** `idle`: nothing needed writing, so the key does not count against the rate. */
export type Outcome = 'done' | 'idle' | 'retry';

const YIELD_EVERY = 256;
const DEFAULT_RETRY = { firstMs: 250, maxMs: 10_000 };

/**
 * Runs `work` for each key that was added, oldest first, at a bounded rate. A key waits at most once and never
 * runs twice at a time, so the queue is as bounded as the set of keys.
 */
export class WorkQueue<Key = string> {
  readonly #rate: Rate;
  readonly #retry: BackoffPolicy;
  readonly #work: (key: Key) => Promise<Outcome>;
  readonly #waiting = new Set<Key>();
  readonly #running = new Set<Key>();
  readonly #failures = new Map<Key, number>();
  readonly #resting = new Map<Key, NodeJS.Timeout>();
  #tokens: number;
  #refilledAtMs = performance.now();
  #timer: NodeJS.Timeout | undefined;
  #finished = 0;
  #stopped = false;

  constructor(rate: Rate, work: (key: Key) => Promise<Outcome>, retry = DEFAULT_RETRY) {
    this.#rate = rate;
    this.#retry = retry;
    this.#work = work;
    this.#tokens = rate.burst;
  }

  get size(): number {
    return this.#waiting.size + this.#running.size + this.#resting.size;
  }

  /** Whether any key is running or due, as opposed to resting after a failure. */
  get busy(): boolean {
    return this.#waiting.size + this.#running.size > 0;
  }

  add(key: Key): void {
    if (this.#stopped || this.#resting.has(key)) return;
    this.#waiting.add(key);
    this.#timer ??= setTimeout(() => this.#wake());
  }

  /** Starts nothing for this long, and then goes on at the steady rate. */
  pause(ms: number): void {
    this.#tokens = -(ms * this.#rate.perSecond) / 1000;
    this.#refilledAtMs = performance.now();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
    for (const timer of this.#resting.values()) clearTimeout(timer);
    this.#resting.clear();
    this.#waiting.clear();
  }

  #wake(): void {
    this.#timer = undefined;
    this.#pump();
  }

  #pump(): void {
    const { perSecond, burst, concurrency } = this.#rate;
    const nowMs = performance.now();
    this.#tokens = Math.min(burst, this.#tokens + ((nowMs - this.#refilledAtMs) * perSecond) / 1000);
    this.#refilledAtMs = nowMs;
    for (const key of this.#waiting) {
      if (this.#running.size >= concurrency) return;
      if (this.#running.has(key)) continue;
      if (this.#tokens < 1) {
        this.#timer ??= setTimeout(() => this.#wake(), 1000 / perSecond);
        return;
      }
      this.#tokens--;
      this.#waiting.delete(key);
      this.#running.add(key);
      void this.#work(key).then((outcome) => this.#finish(key, outcome));
    }
  }

  #finish(key: Key, outcome: Outcome): void {
    this.#running.delete(key);
    if (this.#stopped) return;
    if (outcome === 'idle') this.#tokens++;
    if (outcome === 'retry') this.#rest(key);
    else this.#failures.delete(key);
    // A long run of keys that need no I/O would otherwise never leave the microtask queue.
    if (++this.#finished % YIELD_EVERY !== 0) this.#pump();
    else this.#timer ??= setTimeout(() => this.#wake());
  }

  #rest(key: Key): void {
    const failures = (this.#failures.get(key) ?? 0) + 1;
    this.#failures.set(key, failures);
    this.#waiting.delete(key);
    const retry = (): void => {
      this.#resting.delete(key);
      this.add(key);
    };
    this.#resting.set(key, setTimeout(retry, backoffMs(this.#retry, failures, Math.random())));
  }
}
