// Which of two claims to an address stands. Both claimants must reach the same answer whatever their
// views of the API, so it depends only on what the claims carry.
import type { Ip } from '../../../shared/net/ip.ts';
import { rankHash } from '../../../shared/plan/rank.ts';

/**
 * Odd epochs are firm, and grow with every move. A provisional claim is even and lies just below the firm
 * one that it replaces, so that it loses if the old owner turns out to have been there all along.
 */
export type Epoch = number;

export const UNKNOWN_EPOCH: Epoch = 0;
/**
 * Only a damaged or forged claim gets this far. Reader and writer stop here alike, or two owners could each take
 * their own epoch for the later. Release 0.1.0 reads up to one more.
 */
export const LAST_EPOCH: Epoch = 0xfffe_ffff;

export function isFirm(epoch: Epoch): boolean {
  return epoch % 2 === 1;
}

/** What a provisional claim becomes when it has stood for long enough. */
export function confirmed(provisional: Epoch): Epoch {
  return Math.min(provisional + 3, LAST_EPOCH);
}

/** A provisional claim may have been confirmed unheard, so its successor passes that too. */
export function firmAfter(epoch: Epoch): Epoch {
  return Math.min((isFirm(epoch) ? epoch : confirmed(epoch)) + 2, LAST_EPOCH);
}

export function provisionalAfter(epoch: Epoch): Epoch {
  return isFirm(epoch) ? epoch - 1 : epoch;
}

export function replacedBy(provisional: Epoch): Epoch {
  return provisional === UNKNOWN_EPOCH ? provisional : provisional + 1;
}

/**
 * The count starts anew when every speaker in reach has restarted. A provisional claim from beyond them then shows
 * the owner which firm epoch it had.
 */
export function recalled(own: Epoch, rival: Epoch): Epoch {
  return own === confirmed(UNKNOWN_EPOCH) && !isFirm(rival) ? Math.max(own, replacedBy(rival)) : own;
}

export interface Claimant {
  readonly node: string;
  readonly epoch: Epoch;
}

export function prevails(rankAddress: Ip, claimant: Claimant, rival: Claimant): boolean {
  if (claimant.epoch !== rival.epoch) return claimant.epoch > rival.epoch;
  return rankHash(claimant.node, rankAddress) < rankHash(rival.node, rankAddress);
}
