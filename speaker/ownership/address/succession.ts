// When an owner forfeits an address, and whose turn it is then. As in VRRP, each candidate gives those ahead of
// it a little time.
import { familyOf } from '../../../shared/net/ip.ts';
import { type Candidate, compareStanding, isFit, rankHash } from '../../../shared/plan/rank.ts';
import { LATECOMERS_MS } from '../../engines.ts';
import { beatIntervalMs } from '../liveness/heartbeats.ts';
import { isAbsent, isGone, isHealthy, verdictOf } from '../liveness/peer.ts';
import { FOREVER, PROXY, TURN } from '../timing.ts';
import { hasLiveLease, type PeerLink } from '../topology/links.ts';
import {
  type Address,
  candidateOf,
  candidatesOf,
  type FailoverCause,
  favoriteOf,
  rankAddressOf,
  type Take,
  type View,
  type Wait,
  wait,
} from './address.ts';

export interface Loss {
  readonly cause: FailoverCause;
  /** In the future while a grace runs. */
  readonly atMs: number;
  readonly firm: boolean;
}

export function lossOf(owner: PeerLink, view: View): Loss | undefined {
  const { kernel, speaker } = view.stateOf(owner);
  const { api, via } = owner;
  if (!owner.heard && kernel.kind !== 'dead') {
    const atMs = speaker.sinceMs + TURN.unheardOwnerMs;
    return hasLiveLease(owner) ? undefined : { cause: 'owner-dead', atMs, firm: false };
  }
  // What our own dead link hides from us is not lost.
  if (!via?.info.up) return undefined;
  if (kernel.kind === 'dead') return { cause: 'owner-dead', atMs: kernel.sinceMs, firm: kernel.certain };
  if (kernel.kind === 'unreachable') {
    // While its beats still arrive, it is this node that is not heard.
    const atMs = Math.max(kernel.sinceMs, speaker.heardMs + 2 * beatIntervalMs(via));
    return { cause: 'owner-unreachable', atMs, firm: false };
  }
  if (speaker.kind !== 'silent') return undefined;
  const firm = view.reachesKernel(owner) && kernel.kind !== 'suspect';
  if (api.bootId !== speaker.bootId) return { cause: 'owner-rebooted', atMs: speaker.sinceMs, firm };
  const { graceMs, restartGraceMs } = view.context.settings;
  const isRestarting = (speaker.farewell !== undefined || api.restarting) && api.nodeReady && owner.listed;
  // The grace is for a node that is known to forward meanwhile.
  const crashGraceMs = view.reachesKernel(owner) ? graceMs : 0;
  const atMs = speaker.sinceMs + (isRestarting ? Math.max(graceMs, restartGraceMs) : crashGraceMs);
  return { cause: 'speaker-dead', atMs, firm };
}

/** Whether it should have the address, provided that its kernel answers. */
export function mayKeep(address: Address, owner: PeerLink, view: View): boolean {
  const candidate = candidateOf(address, owner.node);
  if (candidate === undefined || candidate.lastResort) return false;
  return isGone(view.stateOf(owner)) || view.context.nowMs < (lossOf(owner, view)?.atMs ?? FOREVER);
}

/** The owner, if its speaker is away within its grace and its kernel has answered ever since, so it has not rebooted. */
export function awaitedOwner(address: Address, view: View): PeerLink | undefined {
  const { owner } = address.state;
  if (owner === undefined || owner.own) return undefined;
  const peer = view.stateOf(owner);
  const hasStayed = verdictOf(peer) === 'alive' && peer.kernel.sinceMs < peer.speaker.sinceMs;
  return hasStayed && !isHealthy(peer) && mayKeep(address, owner, view) ? owner : undefined;
}

export function failover(
  address: Address,
  own: Candidate,
  owner: PeerLink,
  loss: Loss,
  view: View,
): Take | Wait {
  const fromMs = Math.max(loss.atMs, address.changedMs, owner.apiChangedMs);
  return (
    awaitTurn(address, own, fromMs, TURN.failoverMs, view) ?? {
      kind: 'take',
      cause: loss.cause,
      firm: loss.firm,
    }
  );
}

export function isFirstInLineForAny(addresses: Iterable<Address>, view: View): boolean {
  for (const address of addresses) {
    const own = address.listing?.own;
    if (own && !awaitTurn(address, own, view.context.nowMs, TURN.failoverMs, view)) return true;
  }
  return false;
}

/** Undefined once every better candidate has had its turn. */
export function awaitTurn(
  address: Address,
  own: Candidate,
  fromMs: number,
  turnMs: number,
  view: View,
): Wait | undefined {
  const { nowMs } = view.context;
  // A first address that is new joins the second, which would otherwise follow it and lose its connections.
  const follower = address.state.owner ? undefined : view.followersOf(address.ip)[0];
  const sibling = candidateOf(address, follower ? view.ownerOf(follower)?.node : leaderOf(address, view));
  const ahead = aheadOf(address, own, {
    favorite: favoriteOf(address) ?? (sibling && isFit(sibling) ? sibling.node : undefined),
    counts: (other) => isInLine(address, other, view),
    lacksGateway: (candidate) => lacksGateway(address, candidate, view),
    limit: Math.max(0, Math.floor((nowMs - fromMs) / turnMs)) + 2,
  });

  let untilMs = fromMs;
  for (const other of ahead) {
    const peer = view.topology.peerOf(other);
    if (address.state.owner || !other.running) untilMs += turnMs;
    // It may be serving on a segment that we cannot hear. Its Lease will say when it stops.
    else if (!peer?.heard) return wait('never-heard', FOREVER, other.node);
    else if (!view.handsOver(peer)) untilMs += TURN.withoutBeatsMs;
    // One that has only just started may still be awaiting others.
    else untilMs = Math.max(untilMs, view.stateOf(peer).speaker.sinceMs + LATECOMERS_MS) + turnMs;
  }
  // We know of our own proxy's fault before the others do, so they may still be waiting for us.
  if (!own.canForward && ahead.length > 0) untilMs += 2 * turnMs;
  return nowMs < untilMs ? wait('turn', untilMs, ahead[0]?.node) : undefined;
}

/** Undefined if this node can forward, or has waited long enough for one that can. */
export function awaitOwnProxy(
  address: Address,
  own: Candidate,
  fromMs: number,
  view: View,
): Wait | undefined {
  if (own.canForward) return undefined;
  const someoneFit = candidatesOf(address).some((other) => isFit(other) && isInLine(address, other, view));
  const untilMs = fromMs + (someoneFit ? PROXY.someoneFitMs : PROXY.nobodyFitMs);
  return view.context.nowMs < untilMs ? wait('own-proxy', untilMs) : undefined;
}

/** The owner of the Service's first address, if it could serve this one too. */
export function leaderOf(address: Address, view: View): string | undefined {
  const first = rankAddressOf(address);
  return first === address.ip ? undefined : candidateOf(address, view.ownerOf(first)?.node)?.node;
}

export function isInLine(address: Address, candidate: Candidate, view: View): boolean {
  const peer = view.topology.peerOf(candidate);
  return (
    candidate.node !== address.state.owner?.node && !(peer && (peer.replaced || isAbsent(view.stateOf(peer))))
  );
}

function lacksGateway({ ip }: Address, candidate: Candidate, view: View): boolean {
  const { context, topology } = view;
  const link =
    candidate.node === context.node ? topology.links.get(candidate.probeLink) : topology.peerOf(candidate);
  return link !== undefined && view.statusOf(link).gateways[familyOf(ip)] === 'lost';
}

interface Line {
  /** Goes first, whatever its rank. */
  readonly favorite: string | undefined;
  readonly counts: (candidate: Candidate) => boolean;
  /** It comes after every fit one that has its gateway, to which it would have to pass the address on. */
  readonly lacksGateway?: (candidate: Candidate) => boolean;
  /** The search ends at this many, which spares most of the hashing in a large cluster. */
  readonly limit: number;
}

/** The candidates that come before `own`, in no order. */
export function aheadOf(address: Address, own: Candidate, line: Line): Candidate[] {
  const { favorite, counts, lacksGateway = () => false, limit } = line;
  const ownLacks = lacksGateway(own);
  const standingOf = (other: Candidate): number => {
    if (other.node === favorite) return -1;
    const differs = lacksGateway(other) !== ownLacks && isFit(ownLacks ? other : own);
    return differs ? (ownLacks ? -1 : 1) : compareStanding(other, own);
  };
  const ahead: Candidate[] = [];
  if (favorite === own.node) return ahead;
  const rankAddress = rankAddressOf(address);
  let ownHash: string | undefined;
  for (const other of candidatesOf(address)) {
    if (other.node === own.node) continue;
    const standing = standingOf(other);
    if (standing > 0 || !counts(other)) continue;
    ownHash ??= rankHash(own.node, rankAddress);
    if (standing < 0 || rankHash(other.node, rankAddress) < ownHash) ahead.push(other);
    if (ahead.length >= limit) break;
  }
  return ahead;
}
