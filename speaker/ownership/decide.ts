// What this node should do about one address, now. Pure: it reads the machine's state and changes none.
import { type Candidate, rankCandidates } from '../../shared/plan/rank.ts';
import type { Directory } from './directory.ts';
import type { Entry, Ledger } from './ledger.ts';
import type { Neighbor } from './neighbor.ts';
import { beatIntervalMs } from './presence.ts';
import type { Segment } from './segment.ts';
import type { Station } from './station.ts';
import { aheadOf, causeOfMove, isFit, type PlannedCause } from './succession.ts';

export type TakeCause =
  | PlannedCause
  | 'assigned'
  | 'resumed'
  | 'unowned'
  | 'owner-dead'
  | 'owner-unreachable'
  | 'owner-rebooted'
  | 'speaker-dead';

export type Decision =
  | { readonly kind: 'rest' }
  /** Until then, or until there is news of a neighbor. */
  | { readonly kind: 'wait'; readonly untilMs: number; readonly neverHeard?: Candidate }
  | { readonly kind: 'check'; readonly segment: Segment }
  | { readonly kind: 'take'; readonly segment: Segment; readonly cause: TakeCause; readonly firm: boolean }
  | { readonly kind: 'offer'; readonly to: Neighbor };

export interface View {
  readonly station: Station;
  readonly directory: Directory;
  readonly ledger: Ledger;
  /** Whether a foreign host answers for the address, or may. */
  hasStranger(entry: Entry): boolean;
}

/** How long each better candidate is given. */
const TURN_MS = { failover: 300, unhurried: 1000, notYetSpeaking: 3000, otherSpeaker: 5000 };
/** A check that the rate cap holds back longer than this finishes after the claim. */
export const CHECK_DEADLINE_MS = 280;
/** How long a claim waits for inventories that are on their way. */
const SYNC_MS = 3000;
const UNHEARD_OWNER_MS = 1000;
const OFFERS_PER_SUCCESSOR = 4;

const REST: Decision = { kind: 'rest' };
const FOR_NEWS = Number.POSITIVE_INFINITY;

const wait = (untilMs: number): Decision => ({ kind: 'wait', untilMs });

export function decide(entry: Entry, view: View): Decision {
  const { holder, own, spec } = entry;
  if (spec === undefined) return REST;
  if (holder?.local) return aboutOurs(entry, view);
  const segment = own && view.directory.segments.get(own.probeLink);
  if (own === undefined || !segment?.link.up) return REST;
  if (view.station.nowMs < segment.settledMs) return wait(segment.settledMs);
  return holder === undefined
    ? aboutVacant(entry, own, segment, view)
    : aboutTheirs(entry, own, segment, holder, view);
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
  const { nowMs, settings } = view.station;
  const move = { from: entry.candidate(owner.node), to: own, leader: leaderOf(entry, view) };
  const agreed = entry.offered ? causeOfMove({ ...move, moveTo: entry.spec?.moveTo }) : undefined;
  if (agreed !== undefined) return { kind: 'take', segment, cause: agreed, firm: true };

  const loss = lossOf(owner, view.station);
  if (loss !== undefined && loss.atMs <= nowMs) {
    const take: Decision = { kind: 'take', segment, cause: loss.cause, firm: loss.firm };
    return (
      awaitTurn(
        entry,
        own,
        Math.max(loss.atMs, entry.changedMs, owner.peerChangedMs),
        TURN_MS.failover,
        view,
      ) ?? take
    );
  }

  // No offer comes from an owner that is cut off from the API server, has no speaker, or cannot be heard. But
  // the stale view may be ours, so we act only on what we have learnt since its claim.
  const canOffer = owner.speaks && owner.speaker !== 'silent';
  const cause =
    entry.specIsNewer && !owner.departed ? causeOfMove({ ...move, moveTo: entry.moveTo }) : undefined;
  const isNeeded = cause === 'owner-ineligible' || cause === 'drain';
  let untilMs = loss?.atMs;
  if (cause !== undefined && (isNeeded || !owner.speaks) && owner.detector.verdict === 'alive') {
    const stableMs =
      cause === 'preferred' ? Math.max(entry.preferredAtMs, segment.settledMs + settings.stableMs) : 0;
    const fromMs = Math.max(stableMs, entry.changedMs + (canOffer ? TURN_MS.unhurried : 0));
    const turn = cause === 'rebalance' ? undefined : awaitTurn(entry, own, fromMs, TURN_MS.unhurried, view);
    if (turn?.kind !== 'wait') return { kind: 'take', segment, cause, firm: true };
    untilMs = Math.min(untilMs ?? FOR_NEWS, turn.untilMs);
  }
  if (!owner.heard) return { kind: 'wait', untilMs: untilMs ?? FOR_NEWS, neverHeard: move.from };
  return untilMs === undefined ? REST : wait(untilMs);
}

interface Loss {
  readonly cause: TakeCause;
  readonly atMs: number;
  readonly firm: boolean;
}

/** When the owner forfeits its addresses if nothing changes. */
function lossOf(owner: Neighbor, { settings }: Station): Loss | undefined {
  const { detector, peer, via, speakerSinceMs } = owner;
  if (!owner.heard) {
    const atMs = speakerSinceMs + UNHEARD_OWNER_MS;
    return owner.leaseAlive ? undefined : { cause: 'owner-dead', atMs, firm: false };
  }
  // What our own dead link hides from us is not lost.
  if (!via?.link.up) return undefined;
  if (detector.verdict === 'dead')
    return { cause: 'owner-dead', atMs: detector.verdictMs, firm: owner.deathIsCertain };
  if (detector.verdict === 'unreachable') {
    // While its beats still arrive, it is this node that is not heard.
    const atMs = Math.max(detector.verdictMs, owner.speakerHeardMs + 2 * beatIntervalMs(via));
    return { cause: 'owner-unreachable', atMs, firm: false };
  }
  if (owner.speaker !== 'silent') return undefined;
  const firm = detector.reachesKernel && detector.misses === 0;
  if (peer.bootId !== owner.bootId) return { cause: 'owner-rebooted', atMs: speakerSinceMs, firm };
  const isRestarting = (owner.saidRestarting || peer.restarting) && peer.nodeReady && !owner.departed;
  const graceMs = Math.max(settings.graceMs, isRestarting ? settings.restartGraceMs : 0);
  return { cause: 'speaker-dead', atMs: speakerSinceMs + graceMs, firm };
}

function aboutVacant(entry: Entry, own: Candidate, segment: Segment, view: View): Decision {
  const { node, nowMs } = view.station;
  const { recordedNode, inService, check } = entry;
  const fromMs = Math.max(entry.changedMs, segment.settledMs);
  if (nowMs < fromMs + SYNC_MS && isCatchingUp(segment)) return wait(fromMs + SYNC_MS);

  const elsewhere = isServedElsewhere(entry, view);
  if ((elsewhere || !inService) && view.hasStranger(entry)) return wait(FOR_NEWS);
  const turn = awaitTurn(
    entry,
    own,
    fromMs + (elsewhere ? TURN_MS.otherSpeaker : 0),
    TURN_MS.unhurried,
    view,
  );
  if (turn !== undefined) return turn;

  if (check === 'none') return { kind: 'check', segment };
  const deadlineMs = elsewhere ? FOR_NEWS : entry.checkStartedMs + CHECK_DEADLINE_MS;
  if (check !== 'passed' && nowMs < deadlineMs) return wait(deadlineMs);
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

/** Undefined once every better candidate has had its turn, as in VRRP. */
function awaitTurn(
  entry: Entry,
  own: Candidate,
  fromMs: number,
  turnMs: number,
  view: View,
): Decision | undefined {
  const { directory, station } = view;
  const isVacant = entry.holder === undefined;
  const counts = (other: Candidate): boolean =>
    other.node !== entry.holder?.node && directory.neighborOf(other)?.absent !== true;
  const leader = entry.candidate(leaderOf(entry, view) ?? '');
  const ahead = aheadOf(entry, own, {
    favorite: entry.recordedNode ?? (leader !== undefined && isFit(leader) ? leader.node : undefined),
    counts,
    limit: Math.max(0, Math.floor((station.nowMs - fromMs) / turnMs)) + 2,
  });

  let untilMs = fromMs;
  for (const other of ahead) {
    const neighbor = directory.neighborOf(other);
    // It may be serving on a segment that we cannot hear. Its Lease will say when it stops.
    if (isVacant && other.running && !neighbor?.heard)
      return { kind: 'wait', untilMs: FOR_NEWS, neverHeard: other };
    untilMs += isVacant && other.running && !neighbor?.speaks ? TURN_MS.notYetSpeaking : turnMs;
  }
  // We know of our own proxy's trouble before the others do, so they may still be waiting for us.
  if (!own.canForward && ahead.length > 0) untilMs += turnMs;
  return station.nowMs < untilMs ? wait(untilMs) : undefined;
}

function leaderOf(entry: Entry, { ledger }: View): string | undefined {
  if (entry.rankAddress === entry.address) return undefined;
  const holder = ledger.get(entry.rankAddress)?.holder;
  return holder !== undefined && entry.candidate(holder.node) !== undefined ? holder.node : undefined;
}
