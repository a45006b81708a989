import { isDeepStrictEqual } from 'node:util';
import type { Notice } from '../../shared/api/report.ts';
import type { BfdTarget } from '../engines.ts';
import { SystemError } from '../host/system-error.ts';
import { type Echo, type EchoSettings, NEW_ECHO, neverReturns, onEchoReturned, onEchoTimer } from './echo.ts';
import { type EchoPath, EchoSocket } from './echo-socket.ts';
import type { Counters } from './messages.ts';
import { type EchoObstacle, echoNotice } from './notices.ts';
import { whyNoEcho } from './policy.ts';
import type { Now, Session } from './session.ts';

/** Runs the Echo function beside one session, for as long as the profile and the peer allow it. */
export class EchoRunner {
  readonly #counters: Counters;
  #socket: EchoSocket | undefined;
  #path: EchoPath | undefined;
  #echo: Echo = NEW_ECHO;
  /** Undefined while echoes are not to be sent. */
  #settings: EchoSettings | undefined;
  #obstacle: EchoObstacle | undefined;

  constructor(counters: Counters) {
    this.#counters = counters;
  }

  get deadlineMs(): number {
    return this.#settings !== undefined && this.#socket?.addressed
      ? this.#echo.sendAtMs
      : Number.POSITIVE_INFINITY;
  }

  notice(target: BfdTarget): Notice | undefined {
    const obstacle = this.#obstacle ?? (neverReturns(this.#echo) ? 'not-returned' : undefined);
    return obstacle === undefined ? undefined : echoNotice(target, obstacle);
  }

  /** Starts, stops or retunes. `path` is that of the Control packet that brought the session up. */
  follow(target: BfdTarget, { state, remote }: Session, path: EchoPath | undefined): void {
    const { echoMode, echoIntervalMs, detectMultiplier } = target.profile;
    this.#obstacle = undefined;
    this.#settings = undefined;
    if (!echoMode) {
      this.close();
    } else if (state === 'Up' && remote !== undefined && path !== undefined) {
      const peerIntervalMs = remote.requiredMinEchoRxUs / 1000;
      this.#obstacle = whyNoEcho(target) ?? (peerIntervalMs === 0 ? 'refused' : this.#listenOn(path));
      const settings = { intervalMs: Math.max(echoIntervalMs, peerIntervalMs), detectMultiplier };
      if (this.#obstacle === undefined) this.#settings = settings;
    }
    // The socket stays: closing one blocks for milliseconds, just when BGP is waiting for the news.
    if (this.#settings === undefined) this.#echo = NEW_ECHO;
  }

  drain(): void {
    this.#socket?.drain();
  }

  /** Returns true when echoes have stopped returning. */
  onTimer(now: Now): boolean {
    if (this.#settings === undefined || !this.#socket?.addressed) return false;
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

  #listenOn(path: EchoPath): 'no-socket' | undefined {
    if (this.#socket !== undefined && isDeepStrictEqual(path, this.#path)) return undefined;
    this.close();
    this.#path = path;
    try {
      this.#socket = new EchoSocket(path, () => {
        this.#counters.echoIn++;
        this.#echo = onEchoReturned(this.#echo);
      });
      return undefined;
    } catch (error) {
      if (!(error instanceof SystemError)) throw error;
      return 'no-socket';
    }
  }
}
