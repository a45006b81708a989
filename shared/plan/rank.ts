import { hash } from 'node:crypto';
import type { Ip } from '../net/ip.ts';
import { compareText } from '../runtime/words.ts';

/** Why a node serves only if no better one can. Only the wire tells `departing` from `draining`. */
export type LastResort = 'draining' | 'departing' | 'waiver-ended' | 'outside-subnet' | 'not-delivering';

/** What layer 2 and BGP alike know of a node that may announce an address. */
export interface Fitness {
  /** False when its Lease has expired: it keeps what it still answers for, and is given nothing. */
  readonly running: boolean;
  /** False while its service proxy is not healthy. This gates taking, never keeping. */
  readonly canForward: boolean;
  readonly lastResort: LastResort | undefined;
}

/** A node that may answer for an address. */
export interface Candidate extends Fitness {
  readonly node: string;
  /** The sum of its `preferredNodeSelectors` weights. */
  readonly score: number;
  /** The links on which it answers. */
  readonly links: readonly string[];
  /** The one of them on which liveness is judged. */
  readonly probeLink: string;
}

/** Fit to take an address, or to start a route. */
export function isFit({ running, canForward, lastResort }: Fitness): boolean {
  return running && canForward && !lastResort;
}

/** A node that was only asked to leave still serves clients; one outside the subnet may, and one that departs will not for long. */
function severityOf({ lastResort }: Fitness): number {
  if (lastResort === 'not-delivering') return 3;
  if (lastResort === 'outside-subnet' || lastResort === 'departing') return 2;
  return lastResort ? 1 : 0;
}

/** Of two reasons, the graver one stands. */
export function asLastResort<T extends Fitness>(candidate: T, lastResort: LastResort | undefined): T {
  const demoted = { ...candidate, lastResort };
  return severityOf(demoted) > severityOf(candidate) ? demoted : candidate;
}

/** Whether `owner` is a last resort that should hand its address to `other`. */
export function yieldsTo(owner: Fitness, other: Fitness): boolean {
  return other.running && severityOf(other) < severityOf(owner) && (other.canForward || !owner.canForward);
}

function tierOf(candidate: Fitness): number {
  return (candidate.running ? 0 : 8) + 2 * severityOf(candidate) + (candidate.canForward ? 0 : 1);
}

/** Negative if `a` comes first whatever the address, zero if their hashes decide. */
export function compareStanding(a: Candidate, b: Candidate): number {
  return tierOf(a) - tierOf(b) || b.score - a.score;
}

/** The lowest wins. */
export function rankHash(node: string, rankAddress: Ip): string {
  return hash('sha256', `${node}#${rankAddress}`);
}

/** Whether `rankCandidates` would put the node first. Most nodes are seen to lose after a few hashes. */
export function ranksFirst(own: Candidate, rankAddress: Ip, candidates: readonly Candidate[]): boolean {
  let ownHash: string | undefined;
  const beats = (other: Candidate): boolean => {
    const standing = compareStanding(own, other);
    if (standing !== 0) return standing < 0;
    ownHash ??= rankHash(own.node, rankAddress);
    return ownHash < rankHash(other.node, rankAddress);
  };
  return candidates.every((other) => other === own || beats(other));
}

/** Best first. Within a tier this is MetalLB's order, so that a migration moves nothing. */
export function rankCandidates(rankAddress: Ip, candidates: readonly Candidate[]): Candidate[] {
  return candidates
    .map((candidate) => ({ candidate, hash: rankHash(candidate.node, rankAddress) }))
    .sort((a, b) => compareStanding(a.candidate, b.candidate) || compareText(a.hash, b.hash))
    .map(({ candidate }) => candidate);
}
