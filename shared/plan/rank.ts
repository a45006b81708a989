import { hash } from 'node:crypto';
import type { Ip } from '../net/ip.ts';
import { compareText } from '../runtime/words.ts';

/** A node that may answer for an address. */
export interface Candidate {
  readonly node: string;
  /** The sum of its `preferredNodeSelectors` weights. */
  readonly score: number;
  /** The links on which it answers. */
  readonly links: readonly string[];
  /** The one of them on which liveness is judged. */
  readonly probeLink: string;
  /** False when its Lease has expired: it keeps what it still answers for, and is given nothing. */
  readonly running: boolean;
  /** False while its service proxy is not healthy. This gates taking, never keeping. */
  readonly canForward: boolean;
  /** Draining, or excluded and announcing under a waiver that has ended: it serves only if no other can. */
  readonly lastResort: boolean;
}

function tierOf({ running, lastResort, canForward }: Candidate): number {
  return (running ? 0 : 4) + (lastResort ? 2 : 0) + (canForward ? 0 : 1);
}

/** Negative if `a` comes first whatever the address, zero if their hashes decide. */
export function compareStanding(a: Candidate, b: Candidate): number {
  return tierOf(a) - tierOf(b) || b.score - a.score;
}

/** The lowest wins. */
export function rankHash(node: string, rankAddress: Ip): string {
  return hash('sha256', `${node}#${rankAddress}`);
}

/** Best first. Within a tier this is MetalLB's order, so that a migration moves nothing. */
export function rankCandidates(rankAddress: Ip, candidates: readonly Candidate[]): Candidate[] {
  return candidates
    .map((candidate) => ({ candidate, hash: rankHash(candidate.node, rankAddress) }))
    .sort((a, b) => compareStanding(a.candidate, b.candidate) || compareText(a.hash, b.hash))
    .map(({ candidate }) => candidate);
}
