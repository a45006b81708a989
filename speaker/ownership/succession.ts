// Who is next in line for an address, and what justifies taking it from a live owner. Pure.
import { type Candidate, compareStanding, rankHash } from '../../shared/plan/rank.ts';
import type { Entry } from './ledger.ts';

export type PlannedCause = 'owner-ineligible' | 'drain' | 'family' | 'rebalance' | 'preferred';

export function isFit({ running, canForward, lastResort }: Candidate): boolean {
  return running && canForward && !lastResort;
}

export interface Line {
  /** Goes first, whatever its rank. */
  readonly favorite: string | undefined;
  readonly counts: (candidate: Candidate) => boolean;
  /** The search ends at this many, which spares most of the hashing in a large cluster. */
  readonly limit: number;
}

/** The candidates that come before `own`, in no order. */
export function aheadOf(entry: Entry, own: Candidate, { favorite, counts, limit }: Line): Candidate[] {
  const ahead: Candidate[] = [];
  if (favorite === own.node) return ahead;
  let ownHash: string | undefined;
  for (const other of entry.spec?.candidates ?? []) {
    if (other.node === own.node) continue;
    const standing = other.node === favorite ? -1 : compareStanding(other, own);
    if (standing > 0 || !counts(other)) continue;
    ownHash ??= rankHash(own.node, entry.rankAddress);
    if (standing < 0 || rankHash(other.node, entry.rankAddress) < ownHash) ahead.push(other);
    if (ahead.length >= limit) break;
  }
  return ahead;
}

export interface Move {
  /** Undefined if the owner is no longer a candidate. */
  readonly from: Candidate | undefined;
  readonly to: Candidate;
  /** The owner of the Service's first address, if it could serve this one too. */
  readonly leader: string | undefined;
  readonly moveTo: string | undefined;
}

/** Every move breaks connections, so there are only these reasons for one. */
export function causeOfMove({ from, to, leader, moveTo }: Move): PlannedCause | undefined {
  if (!to.running) return undefined;
  if (from === undefined) return 'owner-ineligible';
  if (from.lastResort) return !to.lastResort && (to.canForward || !from.canForward) ? 'drain' : undefined;
  if (!isFit(to)) return undefined;
  if (leader !== undefined) return to.node === leader ? 'family' : undefined;
  if (to.node === moveTo && to.score >= from.score) return 'rebalance';
  return to.score > from.score ? 'preferred' : undefined;
}
