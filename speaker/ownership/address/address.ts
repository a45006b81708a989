// What a speaker knows of one address, and what its decisions may look at. Only step.ts makes a new one.

import type { Ip } from '../../../shared/net/ip.ts';
import type { Candidate } from '../../../shared/plan/rank.ts';
import type { WaitReason } from '../../../shared/plan/waits.ts';
import type { L2Address, OwnershipChange } from '../../engines.ts';
import type { Context } from '../context.ts';
import type { PeerState } from '../liveness/peer.ts';
import type { Owner, OwnLink, PeerLink } from '../topology/links.ts';
import type { Topology } from '../topology/topology.ts';
import type { Epoch } from '../wire/epoch.ts';
import type { LinkStatus } from '../wire/packets.ts';
import type { Freshness } from './freshness.ts';

export interface Unowned {
  readonly owner?: undefined;
  /** Probably owned it last, and so has the first turn. */
  readonly favorite: string | undefined;
  /** Some node has announced it. A foreign host then no longer holds it back. */
  readonly inService: boolean;
}

export interface Owned {
  readonly owner: OwnLink;
  readonly claimedMs: number;
  /** An isolated node keeps its claim from the cluster, since it will probably have to take it back. */
  readonly unreported: OwnershipChange | undefined;
}

export type AddressState =
  | (Unowned & { readonly kind: 'vacant' })
  /** It is our turn, and we ask whether a foreign host has it. */
  | (Unowned & { readonly kind: 'checking'; readonly checkMs: number })
  | (Unowned & { readonly kind: 'checked' })
  /** Answered for ahead of a check that the rate cap holds back. `checkMs` is gone once that has passed. */
  | (Owned & {
      readonly kind: 'unannounced';
      readonly checkMs: number | undefined;
      readonly inService: boolean;
    })
  | (Owned & { readonly kind: 'ours' })
  | (Owned & { readonly kind: 'offering'; readonly offers: number })
  /** A speaker that we do not know has claimed it: one of another cluster, or of a node that our view lacks. */
  | (Owned & { readonly kind: 'disputed'; readonly sinceMs: number })
  /** A ServiceL2Status says so, and the wire has yet to. */
  | { readonly kind: 'recorded'; readonly owner: PeerLink }
  | { readonly kind: 'theirs'; readonly owner: PeerLink }
  | { readonly kind: 'offered'; readonly owner: PeerLink };

/** What the API server says of an address. */
export interface Listing {
  readonly spec: L2Address;
  /** This node among the candidates. */
  readonly own: Candidate | undefined;
  readonly sinceMs: number;
  /** Before this, a preferred node has not been fit for long enough. */
  readonly preferredAtMs: number;
}

export interface Address {
  readonly ip: Ip;
  readonly hash: number;
  readonly state: AddressState;
  readonly epoch: Epoch;
  /** It was in service when this node took it, at an epoch that nobody in reach remembered. */
  readonly epochForgotten: boolean;
  /** Undefined while only a peer knows of the address. */
  readonly listing: Listing | undefined;
  /** Where this node answers. They outlast its candidacy, until a successor announces. */
  readonly links: readonly string[];
  /** A rebalancing request that has not been acted on. */
  readonly moveTo: string | undefined;
  /** The owner before this one. */
  readonly formerNode: string | undefined;
  /** When the listing or the owner last changed. Candidates take their turns from then. */
  readonly changedMs: number;
  /** Whether the listing is newer than the owner's claim. If not, the owner may know better than we do. */
  readonly listingIsNewer: boolean;
}

export interface View {
  readonly context: Pick<Context, 'node' | 'nowMs' | 'settings'>;
  readonly topology: Pick<Topology, 'links' | 'peerOf' | 'linksOf'>;
  readonly freshness: Pick<Freshness, 'isCurrentAt' | 'predatesRelease'>;
  /** Since when no more speakers are awaited. */
  gatheredMs(): number;
  ownerOf(ip: Ip): Owner | undefined;
  /** The second address of the Service whose first this is. */
  followersOf(ip: Ip): readonly Ip[];
  stateOf(peer: PeerLink): PeerState;
  statusOf(link: Owner): LinkStatus;
  reachesKernel(peer: PeerLink): boolean;
  /** Whether it offers, accepts and releases addresses. If not, whoever wants one takes it. */
  handsOver(peer: PeerLink): boolean;
  wouldStandIn(owner: PeerLink, rival: PeerLink): boolean;
  isIsolated(link: OwnLink): boolean;
  /** Whether an inventory is on its way. */
  isCatchingUp(link: OwnLink): boolean;
  /** `testing`: something answers for it, and may yet turn out to be a proxy. */
  foreignHostAt(ip: Ip): 'testing' | 'found' | undefined;
}

export type PlannedCause =
  'owner-ineligible' | 'drain' | 'gateway-lost' | 'not-delivering' | 'family' | 'rebalance' | 'preferred';
export type FailoverCause = 'owner-dead' | 'owner-unreachable' | 'owner-rebooted' | 'speaker-dead';
export type TakeCause = PlannedCause | FailoverCause | 'assigned' | 'resumed' | 'unowned';

export interface Take {
  readonly kind: 'take';
  readonly cause: TakeCause;
  readonly firm: boolean;
}

/** Until then, or until there is news of a peer. */
export interface Wait {
  readonly kind: 'wait';
  readonly reason: WaitReason;
  readonly untilMs: number;
  readonly node: string | undefined;
}

export function wait(reason: WaitReason, untilMs: number, node?: string): Wait {
  return { kind: 'wait', reason, untilMs, node };
}

export function rankAddressOf({ ip, listing }: Address): Ip {
  return listing?.spec.rankAddress ?? ip;
}

export function candidatesOf({ listing }: Address): readonly Candidate[] {
  return listing?.spec.candidates ?? [];
}

export function candidateOf(address: Address, node: string | undefined): Candidate | undefined {
  return candidatesOf(address).find((candidate) => candidate.node === node);
}

export function isOurs(state: AddressState): state is Extract<AddressState, Owned> {
  return state.owner?.own === true;
}

export function favoriteOf({ state }: Address): string | undefined {
  return state.owner ? undefined : state.favorite;
}

/** When the check that is under way began. */
export function checkMsOf({ state }: Address): number | undefined {
  return 'checkMs' in state ? state.checkMs : undefined;
}
