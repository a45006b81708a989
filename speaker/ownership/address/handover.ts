// Planned moves. An owner never lets go by itself: it offers the address, and stops when it hears the claim.
import { familyOf } from '../../../shared/net/ip.ts';
import {
  asLastResort,
  type Candidate,
  isFit,
  type LastResort,
  rankCandidates,
  yieldsTo,
} from '../../../shared/plan/rank.ts';
import { isHealthy, stableAtMs, verdictOf } from '../liveness/peer.ts';
import { FOREVER, OFFER, TURN } from '../timing.ts';
import type { Owner, OwnLink, PeerLink } from '../topology/links.ts';
import type { Reach } from '../wire/packets.ts';
import {
  type Address,
  candidateOf,
  type Listing,
  type PlannedCause,
  type Take,
  type View,
  type Wait,
  wait,
} from './address.ts';
import { awaitOwnProxy, awaitTurn, leaderOf } from './succession.ts';

export interface Move {
  /** Undefined if the owner is no longer a candidate. */
  readonly from: Candidate | undefined;
  readonly to: Candidate;
  /** The owner of the Service's first address, if it could serve this one too. */
  readonly leader: string | undefined;
  readonly moveTo: string | undefined;
  /** What each knows of its gateway for the address's family. */
  readonly gateways: { readonly from: Reach; readonly to: Reach };
}

const LAST_RESORT_CAUSES: Readonly<Record<LastResort, PlannedCause>> = {
  draining: 'drain',
  departing: 'drain',
  'waiver-ended': 'drain',
  'outside-subnet': 'owner-ineligible',
  'not-delivering': 'not-delivering',
};

/** Every move breaks connections, so there are only these reasons for one. */
export function causeOfMove({ from, to, leader, moveTo, gateways }: Move): PlannedCause | undefined {
  if (!to.running) return undefined;
  if (from === undefined) return 'owner-ineligible';
  // Routed clients would lose what they still have.
  if (gateways.to === 'lost' && gateways.from !== 'lost' && from.lastResort !== 'not-delivering')
    return undefined;
  if (from.lastResort) return yieldsTo(from, to) ? LAST_RESORT_CAUSES[from.lastResort] : undefined;
  if (!isFit(to)) return undefined;
  if (gateways.from === 'lost' && gateways.to === 'reached') return 'gateway-lost';
  if (leader !== undefined) return to.node === leader ? 'family' : undefined;
  if (to.node === moveTo && to.score >= from.score) return 'rebalance';
  return to.score > from.score ? 'preferred' : undefined;
}

/** The two sides of a move: what the API server says of them, and what the wire adds. */
function moveOf(
  address: Address,
  from: Candidate | undefined,
  to: Candidate,
  toLink: Owner | undefined,
  view: View,
): Pick<Move, 'from' | 'to' | 'gateways'> {
  const family = familyOf(address.ip);
  const [owner, successor] = [address.state.owner, toLink].map((link) => link && view.statusOf(link));
  return {
    from: from && owner?.departing ? asLastResort(from, 'departing') : from,
    to: successor?.departing ? asLastResort(to, 'departing') : to,
    gateways: { from: owner?.gateways[family] ?? 'unknown', to: successor?.gateways[family] ?? 'unknown' },
  };
}

/** The owner's side: whom to offer the address to, after `offers` that were not taken up. */
export function chooseSuccessor(
  address: Address,
  listing: Listing,
  offers: number,
  view: View,
): PeerLink | Wait | undefined {
  const { node, nowMs, settings } = view.context;
  const { moveTo } = address;
  const leader = leaderOf(address, view);
  const ready = new Map<Candidate, PeerLink>();
  let soonest: Wait | undefined;
  for (const to of listing.spec.candidates) {
    const peer = view.topology.peerOf(to);
    const cause =
      to.node !== node && causeOfMove({ ...moveOf(address, listing.own, to, peer, view), leader, moveTo });
    if (!cause) continue;
    soonest ??= wait('successor', FOREVER, to.node);
    if (!peer || !isHealthy(view.stateOf(peer)) || !view.handsOver(peer)) continue;
    const readyMs =
      cause === 'preferred'
        ? Math.max(listing.preferredAtMs, stableAtMs(view.stateOf(peer), settings.stableMs))
        : 0;
    if (readyMs <= nowMs) ready.set(to, peer);
    else if (readyMs < soonest.untilMs) soonest = wait('hold-down', readyMs, to.node);
  }
  if (ready.size === 0) return soonest;
  const ranked = rankCandidates(listing.spec.rankAddress, [...ready.keys()]);
  const first = ranked.filter((to) => to.node === (leader ?? moveTo) && isFit(to));
  const line = [...new Set([...first, ...ranked])];
  const successor = line[Math.floor(offers / OFFER.perSuccessor) % line.length];
  return successor && ready.get(successor);
}

/** The successor's side: whether to take the address from its live owner. */
export function takeFromLiveOwner(
  address: Address,
  listing: Listing,
  { own, link, owner }: { own: Candidate; link: OwnLink; owner: PeerLink },
  view: View,
): Take | Wait | undefined {
  const take = (cause: PlannedCause): Take => ({ kind: 'take', cause, firm: true });
  const takeIfCurrent = (cause: PlannedCause): Take | Wait =>
    view.freshness.isCurrentAt(address.changedMs) ? take(cause) : wait('api-server', FOREVER);
  const move = {
    ...moveOf(address, candidateOf(address, owner.node), own, link, view),
    leader: leaderOf(address, view),
  };
  // Both views must agree on an offer, or two nodes could pass an address back and forth.
  const agreed = address.state.kind === 'offered' && causeOfMove({ ...move, moveTo: listing.spec.moveTo });
  if (agreed) return awaitOwnProxy(address, own, address.changedMs, view) ?? take(agreed);

  // No offer comes from an owner that is cut off from the API server, has no speaker, or cannot be heard. But
  // the stale view may be ours, so we act only on what the API server has said since its claim.
  const peer = view.stateOf(owner);
  if (!address.listingIsNewer || !owner.listed || verdictOf(peer) !== 'alive') return undefined;
  const cause = causeOfMove({ ...move, moveTo: address.moveTo });
  const isNeeded = move.from === undefined || move.from.lastResort !== undefined;
  if (cause === undefined || (view.handsOver(owner) && !isNeeded)) return undefined;
  if (cause === 'rebalance') return takeIfCurrent(cause);

  const mayOffer = view.handsOver(owner) && peer.speaker.kind !== 'silent';
  const offerMs = address.changedMs + (mayOffer ? TURN.plannedMs : 0);
  const stableMs =
    cause === 'preferred'
      ? Math.max(listing.preferredAtMs, link.listening.untilMs + view.context.settings.stableMs)
      : 0;
  const fromMs = Math.max(offerMs, stableMs);
  const waiting =
    awaitOwnProxy(address, own, fromMs, view) ?? awaitTurn(address, own, fromMs, TURN.plannedMs, view);
  if (waiting === undefined) return takeIfCurrent(cause);
  if (view.context.nowMs >= fromMs) return waiting;
  return stableMs > offerMs
    ? wait('hold-down', waiting.untilMs, own.node)
    : wait('offer', waiting.untilMs, owner.node);
}
