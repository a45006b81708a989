import { isDeepStrictEqual } from 'node:util';

/** Which Services wait for what, so that a change wakes only those that it can help. */
export class WaitingList {
  readonly #waiters = new Map<string, Set<string>>();
  readonly #topics = new Map<string, readonly string[]>();

  /** Longest wait first. */
  waitersFor(topic: string): Iterable<string> {
    return this.#waiters.get(topic) ?? [];
  }

  all(): Iterable<string> {
    return this.#topics.keys();
  }

  /** A Service keeps its place for each topic that it already had. */
  set(key: string, topics: readonly string[]): void {
    const before = this.#topics.get(key) ?? [];
    if (isDeepStrictEqual(before, topics)) return;
    for (const topic of before) {
      const waiters = this.#waiters.get(topic);
      if (!topics.includes(topic) && waiters?.delete(key) && waiters.size === 0) this.#waiters.delete(topic);
    }
    for (const topic of topics)
      this.#waiters.set(topic, (this.#waiters.get(topic) ?? new Set<string>()).add(key));
    if (topics.length > 0) this.#topics.set(key, topics);
    else this.#topics.delete(key);
  }
}
