import type { LargeCommunity } from '../config/model.ts';
import type { Prefix } from '../net/prefix.ts';

/** What one advertisement asks one node to announce for one address. */
export interface Route {
  /** Host bits are cleared. */
  readonly prefix: Prefix;
  /** Shared between the routes that have the same ones. */
  readonly attributes: RouteAttributes;
}

export interface RouteAttributes {
  /** BGPPeer names; empty means all. */
  readonly peers: readonly string[];
  readonly localPref: number | undefined;
  readonly communities: readonly number[];
  readonly largeCommunities: readonly LargeCommunity[];
  readonly med: number | undefined;
  readonly prepend: number;
  /** This node's share for weighted ECMP, at least 1; undefined when the advertisement is not weighted. */
  readonly weight: number | undefined;
  /** The node is draining and another has the route: tag it for graceful shutdown (RFC 8326). */
  readonly draining: boolean;
}
