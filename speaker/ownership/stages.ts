/** `later` keeps the item at the head of its stage, and ends this turn. */
export type Progress = 'next' | 'done' | 'later';

/** Items pass through stages, each a queue with a fixed delay, so only the heads ever need looking at. */
export class Stages<T> {
  readonly #stages: readonly { readonly delayMs: number; readonly dueMs: Map<T, number> }[];
  #size = 0;

  constructor(delaysMs: readonly number[]) {
    this.#stages = delaysMs.map((delayMs) => ({ delayMs, dueMs: new Map() }));
  }

  get size(): number {
    return this.#size;
  }

  /** An item that is already under way starts over. */
  add(item: T, nowMs: number, stage = 0): void {
    this.delete(item);
    this.#enter(item, nowMs, stage);
  }

  /** -1 if it is in none. */
  stageOf(item: T): number {
    return this.#stages.findIndex(({ dueMs }) => dueMs.has(item));
  }

  delete(item: T): void {
    for (const { dueMs } of this.#stages) if (dueMs.delete(item)) this.#size--;
  }

  /** None waits longer than this. */
  hasten(byMs: number): void {
    for (const { dueMs } of this.#stages)
      for (const [item, atMs] of dueMs) dueMs.set(item, Math.min(atMs, byMs));
  }

  hasDue(byMs: number): boolean {
    if (this.#size === 0) return false;
    return this.#stages.some(({ dueMs }) => dueMs.size > 0 && (dueMs.values().next().value ?? 0) <= byMs);
  }

  advance(stage: number, nowMs: number, act: (item: T) => Progress): void {
    const queue = this.#stages[stage]?.dueMs;
    if (queue === undefined || queue.size === 0) return;
    for (const [item, dueMs] of queue) {
      if (dueMs > nowMs) return;
      const progress = act(item);
      if (progress === 'later') return;
      if (queue.delete(item)) this.#size--;
      if (progress === 'next') this.#enter(item, nowMs, stage + 1);
    }
  }

  #enter(item: T, nowMs: number, stage: number): void {
    const entered = this.#stages[stage];
    if (entered === undefined) return;
    entered.dueMs.set(item, nowMs + entered.delayMs);
    this.#size++;
  }
}
