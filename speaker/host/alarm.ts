// A timer that can be put off: timerfd_create(2). One of Node's that is cleared still wakes its thread.
import * as abi from './abi.ts';
import { check } from './descriptor.ts';
import { libc } from './libc.ts';
import { type Poll, poll } from './poll.ts';

/** In struct itimerspec, after the interval. */
const [SECONDS_AT, NANOSECONDS_AT] = [16, 24];

export class Alarm {
  readonly #fd = check('create a timer', libc.timerfd_create(abi.CLOCK_MONOTONIC, abi.TFD_CLOEXEC));
  readonly #setting = Buffer.alloc(32);
  readonly #poll: Poll;

  /** `onRing` must call `set` or `close`, or it is called again at once. */
  constructor(onRing: () => void) {
    this.#poll = poll(this.#fd, 'readable', onRing);
  }

  /** Replaces the last setting. `delayMs` must be positive. */
  set(delayMs: number): void {
    this.#setting.writeUInt32LE(Math.floor(delayMs / 1000), SECONDS_AT);
    this.#setting.writeUInt32LE(Math.floor((delayMs % 1000) * 1e6), NANOSECONDS_AT);
    check('set a timer', libc.timerfd_settime(this.#fd, 0, this.#setting, null));
  }

  close(): void {
    this.#poll.close();
    libc.close(this.#fd);
  }
}
