import type { Entry } from './ledger.ts';
import { HURRY_MS } from './station.ts';

const NEWS_GAP_MS = 200;

/** Which addresses to look at, and when. A settled address is on no list and costs no time. */
export class Agenda {
  readonly #due = new Set<Entry>();
  readonly #slots = new Map<number, Set<Entry>>();
  /** Each waits for a time, for news of a neighbor, or for both. The value is its slot. */
  readonly #waiting = new Map<Entry, number>();
  #passedSlot = 0;
  #hasNews = false;
  #newsDueMs = 0;

  wake(entry: Entry): void {
    this.#due.add(entry);
  }

  /** Wakes all that wait. News comes in gusts, so they are woken once for a whole gust. */
  spreadNews(): void {
    this.#hasNews = this.#waiting.size > 0;
  }

  wakeAll(entries: Iterable<Entry>): void {
    for (const entry of entries) this.#due.add(entry);
  }

  /** `untilMs` may be infinite. */
  wait(entry: Entry, untilMs: number): void {
    const slot = Math.max(this.#passedSlot + 1, Math.ceil(untilMs / HURRY_MS));
    this.#waiting.set(entry, slot);
    this.#slots.set(slot, (this.#slots.get(slot) ?? new Set()).add(entry));
  }

  hasDue(byMs: number): boolean {
    if (this.#due.size > 0 || (this.#hasNews && this.#newsDueMs <= byMs)) return true;
    for (let slot = this.#passedSlot + 1; slot * HURRY_MS <= byMs; slot++) {
      if (this.#slots.has(slot)) return true;
    }
    return false;
  }

  /** Removes and yields the addresses whose time has come. Those that are not taken stay due. */
  *take(nowMs: number): Generator<Entry> {
    while ((this.#passedSlot + 1) * HURRY_MS <= nowMs)
      this.wakeAll(this.#slots.get(++this.#passedSlot) ?? []);
    if (this.#hasNews && nowMs >= this.#newsDueMs) {
      this.#hasNews = false;
      this.#newsDueMs = nowMs + NEWS_GAP_MS;
      this.wakeAll(this.#waiting.keys());
    }
    for (const entry of this.#due) {
      this.#due.delete(entry);
      this.#stopWaiting(entry);
      yield entry;
    }
  }

  #stopWaiting(entry: Entry): void {
    const slot = this.#waiting.get(entry);
    if (slot === undefined) return;
    this.#waiting.delete(entry);
    const entries = this.#slots.get(slot);
    entries?.delete(entry);
    if (entries?.size === 0) this.#slots.delete(slot);
  }
}
