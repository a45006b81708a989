interface Timer {
  readonly atMs: number;
  readonly order: number;
  readonly run: () => void;
}

const precedes = (a: Timer, b: Timer) => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);

/** Virtual time. Timers that fall together run in the order in which they were set. */
export class Clock {
  nowMs = 0;
  readonly #heap: Timer[] = [];
  #count = 0;

  after(delayMs: number, run: () => void) {
    const heap = this.#heap;
    const timer = { atMs: this.nowMs + Math.max(0, delayMs), order: this.#count++, run };
    let at = heap.length;
    for (; at > 0 && precedes(timer, heap[(at - 1) >> 1]); at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    heap[at] = timer;
  }

  run(durationMs: number) {
    const endMs = this.nowMs + durationMs;
    while (this.#heap.length > 0 && this.#heap[0].atMs <= endMs) {
      const timer = this.#pop();
      this.nowMs = timer.atMs;
      timer.run();
    }
    this.nowMs = endMs;
  }

  #pop() {
    const heap = this.#heap;
    const first = heap[0];
    const last = heap.pop() as Timer;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++;
      if (!precedes(heap[child], last)) break;
      heap[at] = heap[child];
      at = child;
    }
    if (heap.length > 0) heap[at] = last;
    return first;
  }
}
