// Which of two claims to an address stands. Both claimants must reach the same answer whatever their
// views of the API, so it depends only on what the claims carry.
import type { Ip } from '../../shared/net/ip.ts';
import { rankHash } from '../../shared/plan/rank.ts';

/**
 * Odd weights are firm, and grow with every move. A provisional claim is even and lies just below the firm
 * one that it replaces, so that it loses if the old owner turns out to have been there all along.
 */
export type Weight = number;

export const UNKNOWN_WEIGHT: Weight = 0;

export function isFirm(weight: Weight): boolean {
  return weight % 2 === 1;
}

/** What a provisional claim becomes when it has stood for long enough. */
export function confirmed(provisional: Weight): Weight {
  return provisional + 3;
}

/** A provisional claim may have been confirmed unheard, so its successor outweighs that too. */
export function firmAfter(weight: Weight): Weight {
  return (isFirm(weight) ? weight : confirmed(weight)) + 2;
}

export function provisionalAfter(weight: Weight): Weight {
  return isFirm(weight) ? weight - 1 : weight;
}

export interface Claimant {
  readonly node: string;
  readonly weight: Weight;
}

export function prevails(rankAddress: Ip, claimant: Claimant, rival: Claimant): boolean {
  if (claimant.weight !== rival.weight) return claimant.weight > rival.weight;
  return rankHash(claimant.node, rankAddress) < rankHash(rival.node, rankAddress);
}
