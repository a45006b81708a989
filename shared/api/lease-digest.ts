// How a large cluster spares each speaker the renewals of all the others.
//
// A speaker labels its Lease CHANGED when the report is new, and RENEWED otherwise. The leading controller watches
// every renewal, and publishes a digest of who is alive. A speaker whose own view has that digest watches only
// CHANGED Leases. Otherwise it watches them all, so the controller can vouch for a speaker, but never condemn one.
import { createHash } from 'node:crypto';
import type { SpeakerView } from './report.ts';

/** Written by the controller. Keys `digest` and `time`, and in a large cluster `nodes`. */
export const LEASE_DIGEST_CONFIG_MAP = 'hailer-lease-digest';

/** Values of the Lease's label. Speakers of 0.1.0 always write the first, and select by the key alone. */
export const LEASE_CHANGED = 'true';
export const LEASE_RENEWED = 'renewed';

/** With fewer speakers than this, the digest would save next to nothing. */
export const MIN_SPEAKERS_FOR_DIGEST = 16;
export const DIGEST_RENEWAL_MS = 10_000;
export const DIGEST_LIFETIME_MS = 2.5 * DIGEST_RENEWAL_MS;

/** A Lease is renewed four times in its duration. With less than this share left, it has missed a renewal. */
export const PUNCTUAL_SHARE = 5 / 8;

export function leaseDigest(
  speakers: Iterable<SpeakerView>,
  isLate: (node: string) => boolean = () => false,
): string {
  const lines = [...speakers].map(({ node, alive }) => `${node} ${alive && isLate(node) ? 'late' : alive}`);
  return createHash('sha256').update(lines.sort().join('\n')).digest('hex');
}
