// Which Leases a speaker watches. shared/api/lease-digest.ts has the scheme.
import { DIGEST_LIFETIME_MS } from '../api/lease-digest.ts';
import type { Labels } from '../api/selector.ts';

export interface LeaseWatch {
  readonly scope: 'all' | 'changed';
  /** Of the digest that was seen last. It is compared, never read as a time. */
  readonly time: string | undefined;
  readonly ageMs: number;
  readonly disagreedMs: number;
}

export const WATCHING_ALL: LeaseWatch = { scope: 'all', time: undefined, ageMs: 0, disagreedMs: 0 };

/** A speaker that joins is seen by the others a moment before the digest has it. */
const PATIENCE_MS = 3000;

/** Whether the controller has renewed what it published lately. */
export function isFresh({ time, ageMs }: Pick<LeaseWatch, 'time' | 'ageMs'>, published: Labels): boolean {
  return published.time !== time || ageMs <= DIGEST_LIFETIME_MS;
}

export function stepLeaseWatch(
  previous: LeaseWatch,
  elapsedMs: number,
  published: Labels | undefined,
  ownDigest: () => string,
): LeaseWatch {
  const time = published?.time;
  const ageMs = time === previous.time ? previous.ageMs + elapsedMs : 0;
  if (!published || !isFresh({ time, ageMs }, published))
    return { scope: 'all', time, ageMs, disagreedMs: 0 };
  if (published.digest === ownDigest()) return { scope: 'changed', time, ageMs, disagreedMs: 0 };
  const disagreedMs = previous.disagreedMs + elapsedMs;
  return { scope: disagreedMs < PATIENCE_MS ? previous.scope : 'all', time, ageMs, disagreedMs };
}
