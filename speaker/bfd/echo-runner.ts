import type { Notice } from '../../shared/api/report.ts';
import type { BfdTarget } from '../engines.ts';
import { SystemError } from '../host/system-error.ts';
import { type Echo, NEW_ECHO, neverReturns, onEchoReturned, onEchoTimer } from './echo.ts';
import { type EchoPath, EchoSocket } from './echo-socket.ts';
import type { Counters } from './messages.ts';
import { type EchoObstacle, echoNotice } from './notices.ts';
import { whyNoEcho } from './policy.ts';
import type { Now, Session } from './session.ts';

/** Runs the Echo function beside one session, for as long as the profile and the peer allow it. */
export class EchoRunner {
  readonly #counters: Counters;
  #socket: EchoSocket | undefined;
  #linkIndex = 0;
  #echo: Echo = NEW_ECHO;
  #settings = { intervalMs: 0, detectMultiplier: 0 };
  #obstacle: EchoObstacle | undefined;

  constructor(counters: Counters) {
    this.#counters = counters;
  }

  get deadlineMs(): number {
    return this.#socket?.addressed ? this.#echo.sendAtMs : Number.POSITIVE_INFINITY;
  }

  notice(target: BfdTarget): Notice | undefined {
    const obstacle = this.#obstacle ?? (neverReturns(this.#echo) ? 'not-returned' : undefined);
    return obstacle === undefined ? undefined : echoNotice(target, obstacle);
  }

  /** Starts, stops or retunes. `path` is that of the peer's last Control packet. */
  follow(target: BfdTarget, { state, remote }: Session, path: EchoPath | undefined): void {
    const { echoMode, echoIntervalMs, detectMultiplier } = target.profile;
    const wanted = echoMode && state === 'Up' && remote !== undefined && path !== undefined;
    this.#obstacle = wanted
      ? (whyNoEcho(target) ?? (remote.requiredMinEchoRxUs === 0 ? 'refused' : undefined))
      : undefined;
    if (!wanted || this.#obstacle !== undefined) {
      this.close();
      return;
    }
    this.#settings = {
      intervalMs: Math.max(echoIntervalMs, remote.requiredMinEchoRxUs / 1000),
      detectMultiplier,
    };
    if (this.#socket === undefined || this.#linkIndex !== path.linkIndex) this.#open(path);
  }

  drain(): void {
    this.#socket?.drain();
  }

  /** Returns true when echoes have stopped returning. */
  onTimer(now: Now): boolean {
    if (!this.#socket?.addressed) return false;
    const { next, action } = onEchoTimer(this.#echo, this.#settings, now);
    this.#echo = next;
    if (action === 'send') {
      this.#socket.send();
      this.#counters.echoOut++;
    }
    return action === 'fail';
  }

  close(): void {
    this.#socket?.close();
    this.#socket = undefined;
    this.#echo = NEW_ECHO;
  }

  #open(path: EchoPath): void {
    this.close();
    this.#linkIndex = path.linkIndex;
    try {
      this.#socket = new EchoSocket(path, () => {
        this.#counters.echoIn++;
        this.#echo = onEchoReturned(this.#echo);
      });
    } catch (error) {
      if (!(error instanceof SystemError)) throw error;
      this.#obstacle = 'no-socket';
    }
  }
}
