// What this node should do about one address, now. Pure: it reads the machine's state and changes none.
import { type Candidate, rankCandidates } from '../../shared/plan/rank.ts';
import { type Decision, FOR_NEWS, REST, type View, type Wait, wait } from './decision.ts';
import type { Entry } from './ledger.ts';
import { lossOf } from './loss.ts';
import type { Neighbor } from './neighbor.ts';
import type { Segment } from './segment.ts';
import { causeOfMove, isFit, type PlannedCause } from './succession.ts';
import { awaitFitness, awaitSlowProxies, awaitTurn, leaderOf, TURN_MS } from './turns.ts';

/** A check that the rate cap holds back longer than this finishes after the claim. */
export const CHECK_DEADLINE_MS = 280;
/** How long a claim waits for inventories that are on their way. */
const SYNC_MS = 3000;
const OFFERS_PER_SUCCESSOR = 4;

export function decide(entry: Entry, view: View): Decision {
  const { holder, own, spec } = entry;
  if (spec === undefined) return REST;
  if (holder?.local) return aboutOurs(entry, view);
  const segment = own && view.directory.segments.get(own.probeLink);
  if (own === undefined || !segment?.link.up) return REST;
  if (holder === undefined) return aboutVacant(entry, own, segment, view);
  if (view.station.nowMs < segment.settledMs) return wait(segment.settledMs);
  return aboutTheirs(entry, own, segment, holder, view);
}

/** An owner never lets go by itself. It offers the address, and stops when it hears the claim. */
function aboutOurs(entry: Entry, view: View): Decision {
  const { node, nowMs, settings } = view.station;
  const leader = leaderOf(entry, view);
  const ready = new Map<Candidate, Neighbor>();
  let decision = REST;
  let soonestMs = FOR_NEWS;
  for (const to of entry.spec?.candidates ?? []) {
    const cause =
      to.node === node ? undefined : causeOfMove({ from: entry.own, to, leader, moveTo: entry.moveTo });
    if (cause === undefined) continue;
    const neighbor = view.directory.neighborOf(to);
    if (neighbor?.healthy && neighbor.speaks) {
      const readyMs =
        cause === 'preferred' ? Math.max(entry.preferredAtMs, neighbor.stableAtMs(settings.stableMs)) : 0;
      if (readyMs <= nowMs) ready.set(to, neighbor);
      else soonestMs = Math.min(soonestMs, readyMs);
    }
    decision = wait(soonestMs);
  }
  if (ready.size === 0) return decision;
  const ranked = rankCandidates(entry.rankAddress, [...ready.keys()]);
  const first = ranked.filter((to) => to.node === (leader ?? entry.moveTo) && isFit(to));
  const line = [...new Set([...first, ...ranked])];
  const successor = line[Math.floor(entry.offersMade / OFFERS_PER_SUCCESSOR) % line.length];
  const to = successor && ready.get(successor);
  return to === undefined ? decision : { kind: 'offer', to };
}

function aboutTheirs(entry: Entry, own: Candidate, segment: Segment, owner: Neighbor, view: View): Decision {
  const loss = lossOf(owner, view.station);
  if (loss !== undefined && loss.atMs <= view.station.nowMs) {
    const fromMs = Math.max(loss.atMs, entry.changedMs, owner.peerChangedMs);
    const { cause, firm } = loss;
    return awaitTurn(entry, own, fromMs, TURN_MS.failover, view) ?? { kind: 'take', segment, cause, firm };
  }

  const planned = plannedMove(entry, own, segment, owner, view);
  if (typeof planned === 'string') return { kind: 'take', segment, cause: planned, firm: true };
  const untilMs = Math.min(loss?.atMs ?? FOR_NEWS, planned?.untilMs ?? FOR_NEWS);
  if (!owner.heard) return { ...wait(untilMs), neverHeard: entry.candidate(owner.node) };
  return loss === undefined && planned === undefined ? REST : wait(untilMs);
}

/** The cause for which to take the address from its live owner now, or how long to wait for that. */
function plannedMove(
  entry: Entry,
  own: Candidate,
  segment: Segment,
  owner: Neighbor,
  view: View,
): PlannedCause | Wait | undefined {
  const move = { from: entry.candidate(owner.node), to: own, leader: leaderOf(entry, view) };
  // Both views must agree on an offer, or two nodes could pass an address back and forth.
  const agreed = entry.offered ? causeOfMove({ ...move, moveTo: entry.spec?.moveTo }) : undefined;
  if (agreed !== undefined) return awaitFitness(entry, own, entry.changedMs, view) ?? agreed;

  // No offer comes from an owner that is cut off from the API server, has no speaker, or cannot be heard. But
  // the stale view may be ours, so we act only on what we have learnt since its claim.
  if (!entry.specIsNewer || owner.departed || owner.detector.verdict !== 'alive') return undefined;
  const cause = causeOfMove({ ...move, moveTo: entry.moveTo });
  const isNeeded = cause === 'owner-ineligible' || cause === 'drain';
  if (cause === undefined || (owner.speaks && !isNeeded)) return undefined;
  if (cause === 'rebalance') return cause;

  const canOffer = owner.speaks && owner.speaker !== 'silent';
  const stableMs = Math.max(entry.preferredAtMs, segment.settledMs + view.station.settings.stableMs);
  const fromMs = Math.max(
    cause === 'preferred' ? stableMs : 0,
    entry.changedMs + (canOffer ? TURN_MS.unhurried : 0),
  );
  return (
    awaitFitness(entry, own, fromMs, view) ?? awaitTurn(entry, own, fromMs, TURN_MS.unhurried, view) ?? cause
  );
}

function aboutVacant(entry: Entry, own: Candidate, segment: Segment, view: View): Decision {
  const { node, nowMs, gatheredMs } = view.station;
  const { recordedNode, inService, check } = entry;
  // The check runs in the last part of a starting speaker's wait.
  const checkableMs = Math.max(entry.changedMs, segment.settledMs - CHECK_DEADLINE_MS);
  const fromMs = recordedNode === node ? checkableMs : Math.max(checkableMs, gatheredMs);
  if (nowMs < fromMs) return wait(fromMs);
  if (nowMs < fromMs + SYNC_MS && isCatchingUp(segment)) return wait(fromMs + SYNC_MS);

  const elsewhere = isServedElsewhere(entry, view);
  if ((elsewhere || !inService) && view.hasStranger(entry)) return wait(FOR_NEWS);
  const turn =
    (recordedNode === node ? undefined : awaitFitness(entry, own, fromMs, view)) ??
    awaitSlowProxies(entry, own, view) ??
    awaitTurn(entry, own, fromMs + (elsewhere ? TURN_MS.otherSpeaker : 0), TURN_MS.unhurried, view);
  if (turn !== undefined) return turn;

  if (check === 'none') return { kind: 'check', segment };
  const deadlineMs = elsewhere ? FOR_NEWS : entry.checkStartedMs + CHECK_DEADLINE_MS;
  if (check !== 'passed' && nowMs < deadlineMs) return wait(deadlineMs);
  if (nowMs < segment.settledMs) return wait(segment.settledMs);
  const cause = recordedNode === node ? 'resumed' : inService ? 'unowned' : 'assigned';
  return { kind: 'take', segment, cause, firm: false };
}

/** Its recorded owner runs no Hailer speaker: it is MetalLB's, in the middle of a migration. */
export function isServedElsewhere({ recordedNode }: Entry, { station, directory }: View): boolean {
  return (
    recordedNode !== undefined &&
    recordedNode !== station.node &&
    directory.linksOf(recordedNode).length === 0
  );
}

function isCatchingUp({ neighbors }: Segment): boolean {
  for (const neighbor of neighbors) if (neighbor.awaitedDigest !== undefined && neighbor.healthy) return true;
  return false;
}
