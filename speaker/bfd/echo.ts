// The Echo function's failure detector (RFC 5880 §6.4, §6.8.5, §6.8.9). No I/O.
//
// It counts echoes that did not return, never elapsed time. Until one has returned, silence proves
// nothing: many routers accept echoes in their Control packets and then drop them in a filter.
import { jittered, type Now } from './session.ts';

export interface Echo {
  readonly proven: boolean;
  readonly unanswered: number;
  readonly sendAtMs: number;
}

export interface EchoSettings {
  readonly intervalMs: number;
  readonly detectMultiplier: number;
}

/** After this many echoes without a first answer, they slow down and the user is told. */
const TRIAL_ECHOES = 10;
const SLOW_INTERVAL_MS = 1000;

export const NEW_ECHO: Echo = { proven: false, unanswered: 0, sendAtMs: Number.NEGATIVE_INFINITY };

/** The caller drains its socket first. */
export function onEchoTimer(
  echo: Echo,
  { intervalMs, detectMultiplier }: EchoSettings,
  { nowMs, jitter }: Now,
): { readonly next: Echo; readonly action: 'wait' | 'send' | 'fail' } {
  if (nowMs < echo.sendAtMs) return { next: echo, action: 'wait' };
  if (echo.proven && echo.unanswered >= detectMultiplier) return { next: NEW_ECHO, action: 'fail' };
  const gapMs = jittered(neverReturns(echo) ? Math.max(intervalMs, SLOW_INTERVAL_MS) : intervalMs, jitter);
  return { next: { ...echo, unanswered: echo.unanswered + 1, sendAtMs: nowMs + gapMs }, action: 'send' };
}

export function onEchoReturned(echo: Echo): Echo {
  return { ...echo, proven: true, unanswered: 0 };
}

export function neverReturns(echo: Echo): boolean {
  return !echo.proven && echo.unanswered > TRIAL_ECHOES;
}
