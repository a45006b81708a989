// Candidates take turns at an address, as in VRRP: each gives those ahead of it a little time.
import { type Candidate, rankCandidates } from '../../shared/plan/rank.ts';
import { LATECOMERS_MS } from '../engines.ts';
import { FOR_NEWS, type View, type Wait, wait } from './decision.ts';
import type { Entry } from './ledger.ts';
import { aheadOf, isFit } from './succession.ts';

export const TURN_MS = { failover: 300, unhurried: 1000, notYetSpeaking: 3000, otherSpeaker: 5000 };

/**
 * How long a node that cannot forward holds back. A proxy usually needs only moments, and a fit node will claim
 * by itself. The second limit matters only if our view of that node is stale.
 */
const UNFIT_MS = { nobodyFit: 2000, someoneFit: 30_000 };

const SLOW_PROXY_MS = 1500;

/** Undefined once every better candidate has had its turn. */
export function awaitTurn(
  entry: Entry,
  own: Candidate,
  fromMs: number,
  turnMs: number,
  view: View,
): Wait | undefined {
  const { directory, station } = view;
  const isVacant = entry.holder === undefined;
  const leader = entry.candidate(leaderOf(entry, view) ?? '');
  const ahead = aheadOf(entry, own, {
    favorite: entry.recordedNode ?? (leader !== undefined && isFit(leader) ? leader.node : undefined),
    counts: (other) => isInLine(entry, other, view),
    limit: Math.max(0, Math.floor((station.nowMs - fromMs) / turnMs)) + 2,
  });

  let untilMs = fromMs;
  for (const other of ahead) {
    const neighbor = directory.neighborOf(other);
    const mayClaim = isVacant && other.running;
    // It may be serving on a segment that we cannot hear. Its Lease will say when it stops.
    if (mayClaim && !neighbor?.heard) return { ...wait(FOR_NEWS), neverHeard: other };
    // One that has only just started may still be awaiting others.
    if (mayClaim && neighbor?.speaks) untilMs = Math.max(untilMs, neighbor.speakerSinceMs + LATECOMERS_MS);
    untilMs += mayClaim && !neighbor?.speaks ? TURN_MS.notYetSpeaking : turnMs;
  }
  // We know of our own proxy's trouble before the others do, so they may still be waiting for us.
  if (!own.canForward && ahead.length > 0) untilMs += 2 * turnMs;
  return station.nowMs < untilMs ? wait(untilMs) : undefined;
}

/** Undefined if this node can forward, or has waited long enough for one that can. */
export function awaitFitness(entry: Entry, own: Candidate, fromMs: number, view: View): Wait | undefined {
  if (own.canForward) return undefined;
  const someoneFit = entry.spec?.candidates.some((other) => isFit(other) && isInLine(entry, other, view));
  const untilMs = fromMs + UNFIT_MS[someoneFit ? 'someoneFit' : 'nobodyFit'];
  return view.station.nowMs < untilMs ? wait(untilMs) : undefined;
}

/** A new address would otherwise go to whichever proxy loads its rules first, whatever the ranking. */
export function awaitSlowProxies(entry: Entry, own: Candidate, view: View): Wait | undefined {
  const untilMs = entry.listedMs + SLOW_PROXY_MS;
  if (entry.inService || view.station.nowMs >= untilMs) return undefined;
  const slow =
    entry.spec?.candidates.filter((other) => !other.canForward && isInLine(entry, other, view)) ?? [];
  if (slow.length === 0) return undefined;
  const [first] = rankCandidates(
    entry.rankAddress,
    [own, ...slow].map((each) => ({ ...each, canForward: true })),
  );
  return first?.node === own.node ? undefined : wait(untilMs);
}

/** The owner of the Service's first address, if it could serve this one too. */
export function leaderOf(entry: Entry, { ledger }: View): string | undefined {
  if (entry.rankAddress === entry.address) return undefined;
  const holder = ledger.get(entry.rankAddress)?.holder;
  return holder !== undefined && entry.candidate(holder.node) !== undefined ? holder.node : undefined;
}

function isInLine(entry: Entry, candidate: Candidate, { directory }: View): boolean {
  return candidate.node !== entry.holder?.node && directory.neighborOf(candidate)?.absent !== true;
}
