// Merges everything that is asked for one prefix into the attributes that one peer gets.
import { DEFAULT_LOCAL_PREF, type LargeCommunity } from '../../shared/config/model.ts';
import type { RouteAttributes } from '../../shared/plan/route.ts';
import type { PathAttributes } from './codec/attributes.ts';
import type { Terms } from './negotiate.ts';
import { type Claims, isSingle } from './table.ts';

/** RFC 8326: 65535:0. */
export const GRACEFUL_SHUTDOWN = 0xffff_0000;
/** Routers only compare bandwidths with each other. One megabit a second for each pod reads well in their tables. */
const BYTES_PER_SECOND_PER_WEIGHT = 125_000;

function pick(
  choose: (...values: number[]) => number,
  values: readonly (number | undefined)[],
): number | undefined {
  const set = values.filter((value) => value !== undefined);
  return set.length === 0 ? undefined : choose(...set);
}

function sortedLarge(communities: readonly LargeCommunity[]): LargeCommunity[] {
  const distinct = new Map(communities.map((community) => [community.join(), community]));
  return [...distinct.values()].sort((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2]);
}

/**
 * Communities unite, and a value that is set beats one that is not. Of several, the highest localPref, the lowest
 * MED and the longest prepend win. Weights add up across Services. Undefined if nothing is meant for this peer.
 */
export function pathFor(
  claims: Claims,
  peerName: string,
  { internal, localAsn }: Pick<Terms, 'internal' | 'localAsn'>,
): PathAttributes | undefined {
  const asked: RouteAttributes[] = [];
  let weight = 0;
  for (const [claim, services] of isSingle(claims) ? [[claims, 1] as const] : claims) {
    const forPeer = claim.filter(({ peers }) => peers.length === 0 || peers.includes(peerName));
    asked.push(...forPeer);
    weight += services * Math.max(0, ...forPeer.map((each) => each.weight ?? 0));
  }
  if (asked.length === 0) return undefined;

  // An aggregate keeps its standing while any Service under it has nowhere else to go.
  const draining = asked.every((each) => each.draining);
  const communities = new Set(asked.flatMap((each) => each.communities));
  if (draining) communities.add(GRACEFUL_SHUTDOWN);
  // RFC 8326 §4: inside the AS no router applies the community for us.
  const localPref = draining
    ? 0
    : pick(
        Math.max,
        asked.map((each) => each.localPref),
      );
  const prepend = Math.max(...asked.map((each) => each.prepend));
  return {
    asPath: internal ? [] : new Array<number>(1 + prepend).fill(localAsn),
    med: pick(
      Math.min,
      asked.map((each) => each.med),
    ),
    localPref: internal ? (localPref ?? DEFAULT_LOCAL_PREF) : undefined,
    communities: [...communities].sort((a, b) => a - b),
    largeCommunities: sortedLarge(asked.flatMap((each) => each.largeCommunities)),
    linkBandwidth:
      weight === 0 ? undefined : { asn: localAsn, bytesPerSecond: weight * BYTES_PER_SECOND_PER_WEIGHT },
  };
}
