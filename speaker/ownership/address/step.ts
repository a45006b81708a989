// The state machine of one address. docs/internals/layer2-protocol.md has its diagram.
import type { Ip } from '../../../shared/net/ip.ts';
import { type Candidate, isFit } from '../../../shared/plan/rank.ts';
import type { L2Address, OwnershipChange } from '../../engines.ts';
import { isAbsent, isGone, isHealthy } from '../liveness/peer.ts';
import { CONFLICT, FOREVER, OFFER, TURN } from '../timing.ts';
import type { OwnLink, PeerLink } from '../topology/links.ts';
import { hashOf } from '../wire/digest.ts';
import {
  confirmed,
  type Epoch,
  firmAfter,
  isFirm,
  prevails,
  provisionalAfter,
  recalled,
  replacedBy,
  UNKNOWN_EPOCH,
} from '../wire/epoch.ts';
import {
  type Address,
  type AddressState,
  favoriteOf,
  isOurs,
  type Listing,
  type Owned,
  rankAddressOf,
  type Take,
  type TakeCause,
  type View,
  type Wait,
  wait,
} from './address.ts';
import { chooseSuccessor, takeFromLiveOwner } from './handover.ts';
import { awaitedOwner, failover, lossOf, mayKeep } from './succession.ts';
import { takeVacant } from './vacancy.ts';

export type AddressEvent =
  /** Its wait is over, or something that it depends on has changed. */
  | { readonly kind: 'due' }
  /** `isNews` is false for what the API server said before this speaker began. */
  | { readonly kind: 'listed'; readonly spec: L2Address; readonly isNews: boolean }
  | { readonly kind: 'unlisted' }
  | { readonly kind: 'record'; readonly node: string; readonly peer: PeerLink | undefined }
  | { readonly kind: 'claim' | 'offer'; readonly from: PeerLink; readonly epoch: Epoch }
  | { readonly kind: 'unknown-claim'; readonly epoch: Epoch }
  /** It owns the address, and that is not for us to contest. */
  | { readonly kind: 'seen'; readonly from: PeerLink; readonly epoch: Epoch }
  /** A stand-in has announced that owner's MAC. */
  | { readonly kind: 'defended'; readonly owner: PeerLink }
  | { readonly kind: 'release'; readonly from: PeerLink }
  /** Its inventory lacks the address, or it does not answer for it. */
  | { readonly kind: 'not-owned'; readonly from: PeerLink }
  | { readonly kind: 'reminder'; readonly link: OwnLink; readonly epoch: Epoch }
  /** Clients may have been told of another MAC. */
  | { readonly kind: 'challenged' }
  /** So may they, by a speaker that has missed our claim. */
  | { readonly kind: 'contradicted' }
  | { readonly kind: 'check-passed' | 'foreign-host-changed' | 'probation-over' | 'link-down' };

export type Announcement = 'burst' | 'defend' | 'stand-in' | 'once' | 'stop';

export type Effect =
  | Wait
  | { readonly kind: 'wake' }
  /** It is not to be taken on a view that may be older than this. */
  | { readonly kind: 'released' }
  /** Tell the speakers on the link whether the address is owned there. */
  | { readonly kind: 'tell'; readonly link: OwnLink }
  | { readonly kind: 'announce'; readonly how: Announcement }
  | { readonly kind: 'check'; readonly link: OwnLink }
  | { readonly kind: 'offer'; readonly to: PeerLink }
  /** Or we would take the address straight back, on evidence that is older than its claim. */
  | { readonly kind: 'acquit'; readonly peer: PeerLink }
  | { readonly kind: 'report'; readonly change: OwnershipChange };

export interface Step {
  readonly next: Address;
  readonly effects: readonly Effect[];
}

type Ours = Extract<AddressState, Owned>;
type ReleaseCause = 'taken-over' | 'link-down' | 'removed' | 'conflict';

const WAKE: Effect = { kind: 'wake' };
const RELEASED: Effect = { kind: 'released' };
const BURST: Effect = { kind: 'announce', how: 'burst' };
const NEW: AddressState = { kind: 'vacant', favorite: undefined, inService: false };
const NO_LINKS: readonly string[] = [];

export function newAddress(ip: Ip): Address {
  return {
    ip,
    hash: hashOf(ip),
    state: NEW,
    epoch: UNKNOWN_EPOCH,
    epochForgotten: false,
    listing: undefined,
    links: NO_LINKS,
    moveTo: undefined,
    formerNode: undefined,
    changedMs: 0,
    listingIsNewer: false,
  };
}

export function step(address: Address, event: AddressEvent, view: View): Step {
  const { state, epoch } = address;
  const { nowMs } = view.context;
  switch (event.kind) {
    case 'due':
      return onDue(address, view);
    case 'listed':
      return onListed(address, event.spec, event.isNews, view);
    case 'unlisted': {
      const unlisted = { ...address, listing: undefined };
      if (isOurs(state)) return release(unlisted, state, 'removed', undefined, view);
      // A live owner will say when it lets go. Any other never would.
      const willSay = state.owner && view.handsOver(state.owner) && !isAbsent(view.stateOf(state.owner));
      return willSay ? result(unlisted) : result(vacate(unlisted, undefined, nowMs));
    }
    case 'record': {
      // So early, only this node can have replaced a peer.
      if (event.peer === undefined || event.peer.replaced)
        return result({
          ...address,
          state: { kind: 'vacant', favorite: event.peer ? view.context.node : event.node, inService: true },
        });
      return result({
        ...move(address, { kind: 'recorded', owner: event.peer }, epoch, nowMs),
        listingIsNewer: true,
      });
    }
    case 'claim':
      return onClaim(address, event.from, event.epoch, view);
    case 'unknown-claim': {
      if (!isOurs(state) || state.kind === 'unannounced' || state.kind === 'disputed' || event.epoch <= epoch)
        return result(address);
      const { owner, claimedMs, unreported } = state;
      return result(
        { ...address, state: { kind: 'disputed', owner, claimedMs, unreported, sinceMs: nowMs } },
        WAKE,
      );
    }
    case 'seen':
      return cede(address, event.from, event.epoch, view);
    case 'defended':
      // Those who had followed the claimant must yield too, or they would take what it releases.
      if (state.owner === event.owner || isFirm(epoch) || !mayKeep(address, event.owner, view))
        return result(address, ...defend(state));
      return cede(address, event.owner, replacedBy(epoch), view);
    case 'offer':
      if (isOurs(state)) return result(address, { kind: 'tell', link: state.owner });
      if (state.owner?.node !== event.from.node) return result(address);
      return result({ ...address, state: { kind: 'offered', owner: state.owner }, epoch: event.epoch }, WAKE);
    case 'release':
      // If it owned the address too, some clients may still be sending there.
      if (state.owner !== event.from)
        return result(address, ...defend(state), ...standIn(address, event.from, view));
      // A claim that was never confirmed may have been given up over a conflict.
      return result(vacate(address, event.from.node, nowMs, epoch !== UNKNOWN_EPOCH), RELEASED);
    case 'not-owned':
      return state.owner === event.from
        ? result(vacate(address, event.from.node, nowMs), RELEASED)
        : result(address);
    case 'reminder':
      if (!address.listing || (state.owner && epoch >= event.epoch)) return result(address);
      if (isOurs(state))
        return result({ ...address, epoch: event.epoch }, { kind: 'tell', link: state.owner });
      return take(address, event.link, event.epoch, 'resumed', view);
    case 'challenged':
      return result(address, ...defend(state));
    case 'contradicted':
      return reassert(address);
    case 'check-passed':
      if (state.kind === 'unannounced')
        return result({ ...address, state: { ...state, checkMs: undefined } }, WAKE);
      if (state.kind !== 'checking') return result(address);
      return result(
        { ...address, state: { kind: 'checked', favorite: state.favorite, inService: state.inService } },
        WAKE,
      );
    case 'foreign-host-changed':
      // Whoever it was may be succeeded by a better candidate, so the turns start over.
      return result(
        state.owner || view.foreignHostAt(address.ip) ? address : { ...address, changedMs: nowMs },
        WAKE,
      );
    case 'probation-over': {
      if (!isOurs(state) || state.kind === 'unannounced') return result(address);
      const late: Effect[] = state.unreported
        ? [{ kind: 'report', change: state.unreported }, ...defend(state)]
        : [];
      const next = { ...address, state: { ...state, unreported: undefined }, epoch: confirmed(epoch) };
      return result(next, { kind: 'tell', link: state.owner }, ...late);
    }
    case 'link-down':
      return isOurs(state) ? release(address, state, 'link-down', view.context.node, view) : result(address);
  }
}

function onDue(address: Address, view: View): Step {
  const { state, listing } = address;
  if (listing === undefined) return result(declineOffer(address));
  if (isOurs(state)) return onOursDue(address, state, listing, view);
  const { own } = listing;
  const link = own && view.topology.links.get(own.probeLink);
  if (own === undefined || !link?.info.up) return result(declineOffer(address));

  const decision = state.owner
    ? asStandby(address, listing, { own, link, owner: state.owner }, view)
    : takeVacant(address, listing, { own, link, state }, view);
  if (decision === undefined) return result(declineOffer(address));
  if (decision === 'check') {
    const { nowMs } = view.context;
    const next = state.owner
      ? address
      : { ...address, state: { ...state, kind: 'checking', checkMs: nowMs } as const };
    return result(next, { kind: 'check', link }, wait('check', nowMs + CONFLICT.deadlineMs));
  }
  if (decision.kind === 'wait') return result(declineOffer(address), decision);
  return take(
    address,
    link,
    (decision.firm ? firmAfter : provisionalAfter)(address.epoch),
    decision.cause,
    view,
  );
}

function asStandby(
  address: Address,
  listing: Listing,
  sides: { own: Candidate; link: OwnLink; owner: PeerLink },
  view: View,
): Take | Wait | undefined {
  const { own, link, owner } = sides;
  const { nowMs } = view.context;
  if (nowMs < link.listening.untilMs) return wait('listening', link.listening.untilMs);
  const loss = lossOf(owner, view);
  if (loss && loss.atMs <= nowMs) return failover(address, own, owner, loss, view);

  const planned = takeFromLiveOwner(address, listing, sides, view);
  if (planned && (planned.kind === 'take' || planned.untilMs <= (loss?.atMs ?? FOREVER))) return planned;
  if (!owner.heard) return wait('never-heard', loss?.atMs ?? FOREVER, owner.node);
  return loss && wait(loss.cause === 'speaker-dead' ? 'grace' : 'owner-beats', loss.atMs, owner.node);
}

function onOursDue(address: Address, state: Ours, listing: Listing, view: View): Step {
  const { owner, claimedMs, unreported } = state;
  const { nowMs } = view.context;
  if (state.kind === 'unannounced') {
    const foreignHost = view.foreignHostAt(address.ip);
    if (foreignHost === 'found' && !state.inService)
      return release(address, state, 'conflict', undefined, view);
    if (foreignHost === 'testing' || state.checkMs !== undefined) return result(address);
    return result({ ...address, state: { kind: 'ours', owner, claimedMs, unreported } }, BURST, WAKE);
  }
  if (state.kind === 'disputed') {
    if (view.freshness.isCurrentAt(state.sinceMs))
      return result({ ...address, state: { kind: 'ours', owner, claimedMs, unreported } }, WAKE);
    const untilMs = state.sinceMs + TURN.plannedMs;
    if (nowMs < untilMs) return result(address, wait('api-server', untilMs));
    const { next, effects } = release(address, state, 'taken-over', undefined, view);
    return result(next, ...effects, RELEASED);
  }
  const made = state.kind === 'offering' ? state.offers : 0;
  const successor = chooseSuccessor(address, listing, made, view);
  if (successor === undefined || 'reason' in successor) {
    const next =
      made > 0 ? { ...address, state: { kind: 'ours', owner, claimedMs, unreported } as const } : address;
    return successor ? result(next, successor) : result(next);
  }
  const offers = made + 1;
  const againMs = nowMs + (offers < OFFER.early ? OFFER.earlyMs : OFFER.lateMs);
  const next = { ...address, state: { kind: 'offering', owner, claimedMs, unreported, offers } as const };
  return result(next, { kind: 'offer', to: successor }, wait('acceptance', againMs, successor.node));
}

function onListed(address: Address, spec: L2Address, isNews: boolean, view: View): Step {
  const { node, nowMs, settings } = view.context;
  const { state, listing: before } = address;
  // Or a stale view would pass for a new one whenever the reconciler went over it again.
  if (before && isSame(before.spec, spec)) return result(address);
  const own = spec.candidates.find((candidate) => candidate.node === node);
  const recovered = before && preferredNodeRecovered(before.spec, spec);
  const preferredAtMs = recovered ? nowMs + settings.stableMs : (before?.preferredAtMs ?? 0);
  const request = spec.moveTo === state.owner?.node ? undefined : spec.moveTo;
  const next: Address = {
    ...address,
    listing: { spec, own, sinceMs: before?.sinceMs ?? nowMs, preferredAtMs },
    links: own?.links ?? address.links,
    moveTo: isNews && spec.moveTo !== before?.spec.moveTo ? request : address.moveTo,
    changedMs: nowMs,
    listingIsNewer: true,
  };
  if (own === undefined || !isOurs(state)) return result(next, WAKE);

  const gained = own.links.some((name) => !address.links.includes(name)) ? [BURST] : [];
  const link = view.topology.links.get(own.probeLink);
  if (!link?.info.up || link === state.owner) return result(next, WAKE, ...gained);
  const moved = { ...next, state: { ...state, owner: link, claimedMs: nowMs } };
  return result(moved, { kind: 'tell', link: state.owner }, { kind: 'tell', link }, ...gained);
}

function onClaim(address: Address, from: PeerLink, epoch: Epoch, view: View): Step {
  const { state } = address;
  const { owner } = state;
  const standing = isOurs(state) && address.epochForgotten ? recalled(address.epoch, epoch) : address.epoch;
  const isContested =
    owner &&
    owner.node !== from.node &&
    (owner.own || isHealthy(view.stateOf(owner)) || (!isFirm(epoch) && awaitedOwner(address, view)));
  if (
    !isContested ||
    prevails(rankAddressOf(address), { node: from.node, epoch }, { node: owner.node, epoch: standing })
  )
    return cede(address, from, epoch, view);
  return isOurs(state)
    ? reassert({ ...address, epoch: standing })
    : result(address, ...standIn(address, from, view));
}

function reassert(address: Address): Step {
  const { state } = address;
  return isOurs(state)
    ? result(address, { kind: 'tell', link: state.owner }, ...defend(state))
    : result(address);
}

function take(address: Address, owner: OwnLink, epoch: Epoch, cause: TakeCause, view: View): Step {
  const { node, nowMs } = view.context;
  const { ip, state } = address;
  const formerNode = state.owner?.node ?? favoriteOf(address) ?? address.formerNode;
  const former = state.owner?.own === false ? view.stateOf(state.owner) : undefined;
  const change: OwnershipChange = {
    address: ip,
    owned: true,
    cause,
    otherNode: cause === 'resumed' || formerNode === node ? undefined : formerNode,
    silenceMs: former && isGone(former) ? nowMs - former.answeredMs : undefined,
  };
  const unreported = !isFirm(epoch) && view.isIsolated(owner) ? change : undefined;
  const owned = { owner, claimedMs: nowMs, unreported };
  const effects: Effect[] = [{ kind: 'tell', link: owner }];
  if (!unreported) effects.push({ kind: 'report', change });
  // Clients of an address that never left this node need no burst.
  if (state.kind !== 'checking')
    effects.push(cause === 'resumed' && isFirm(epoch) ? { kind: 'announce', how: 'once' } : BURST);

  const ours: Ours =
    state.kind === 'checking'
      ? { kind: 'unannounced', ...owned, checkMs: state.checkMs, inService: state.inService }
      : { kind: 'ours', ...owned };
  const links = address.listing?.own ? address.links : [owner.name];
  const epochForgotten = epoch === UNKNOWN_EPOCH && cause !== 'assigned';
  return { next: { ...move(address, ours, epoch, nowMs), links, epochForgotten }, effects };
}

function cede(address: Address, to: PeerLink, epoch: Epoch, view: View): Step {
  const { state } = address;
  const kind = state.kind === 'offered' && state.owner.node === to.node ? 'offered' : 'theirs';
  const next = move(address, { kind, owner: to }, epoch, view.context.nowMs);
  if (state.owner === to) return result(next);
  const stop = isOurs(state) ? stopAnswering(address.ip, state, 'taken-over', to.node) : [];
  return result(next, { kind: 'acquit', peer: to }, ...stop);
}

function release(
  address: Address,
  state: Ours,
  cause: ReleaseCause,
  favorite: string | undefined,
  view: View,
): Step {
  const next = vacate(address, favorite, view.context.nowMs, cause !== 'conflict');
  return { next, effects: stopAnswering(address.ip, state, cause, undefined) };
}

function stopAnswering(
  address: Ip,
  state: Ours,
  cause: ReleaseCause,
  otherNode: string | undefined,
): Effect[] {
  const effects: Effect[] = [
    { kind: 'announce', how: 'stop' },
    { kind: 'tell', link: state.owner },
  ];
  return state.unreported
    ? effects
    : [...effects, { kind: 'report', change: { address, owned: false, cause, otherNode } }];
}

/** The last owner keeps the first turn: it may be about to resume, or have seen a deletion before we have. */
function vacate(address: Address, favorite: string | undefined, nowMs: number, inService = true): Address {
  return move(address, { kind: 'vacant', favorite, inService }, address.epoch, nowMs);
}

function move(address: Address, state: AddressState, epoch: Epoch, nowMs: number): Address {
  const former = address.state.owner;
  if (former?.node === state.owner?.node) return { ...address, state, epoch };
  return {
    ...address,
    state,
    epoch,
    moveTo: undefined,
    formerNode: former?.node ?? address.formerNode,
    changedMs: nowMs,
    // Learning of a long-standing owner is no move.
    listingIsNewer: address.listingIsNewer && former === undefined && isFirm(epoch),
  };
}

/** Announces again, unless the first announcement is still to come. */
function defend(state: AddressState): Effect[] {
  return isOurs(state) && state.kind !== 'unannounced' ? [{ kind: 'announce', how: 'defend' }] : [];
}

/** Defends the address for an owner whose speaker is away. */
function standIn(address: Address, rival: PeerLink, view: View): Effect[] {
  const owner = awaitedOwner(address, view);
  return owner && view.wouldStandIn(owner, rival) ? [{ kind: 'announce', how: 'stand-in' }] : [];
}

function declineOffer(address: Address): Address {
  const { state } = address;
  return state.kind === 'offered' ? { ...address, state: { kind: 'theirs', owner: state.owner } } : address;
}

function result(next: Address, ...effects: Effect[]): Step {
  return { next, effects };
}

function preferredNodeRecovered(before: L2Address, after: L2Address): boolean {
  const unfit = before.candidates.filter((candidate) => candidate.score > 0 && !isFit(candidate));
  return unfit.some(({ node }) =>
    after.candidates.some((candidate) => candidate.node === node && isFit(candidate)),
  );
}

/** The driver interns candidates, so that equal ones are identical. */
function isSame(a: L2Address, b: L2Address): boolean {
  return (
    a.rankAddress === b.rankAddress &&
    a.moveTo === b.moveTo &&
    a.candidates.length === b.candidates.length &&
    a.candidates.every((candidate, index) => candidate === b.candidates[index])
  );
}
