// The part of nftables that Hailer uses, as data. Values are bytes, so no text ever becomes a rule.
import type { Family } from '../../shared/net/ip.ts';

/** What a rule can read of a packet. Ports and `tcp-flags` need a match on `l4proto` before them. */
export type Field =
  | 'saddr'
  | 'daddr'
  | 'ttl'
  | 'l4proto'
  | 'sport'
  | 'dport'
  | 'tcp-flags'
  | 'icmp-type'
  /** The Destination Address of an NDP Redirect (RFC 4861 §4.5). */
  | 'redirect-daddr'
  | 'iif'
  | 'iiftype'
  | 'ether-saddr'
  | 'mark'
  | 'ct-state'
  | 'ct-direction'
  | 'ct-mark'
  | 'ct-original-daddr'
  /** The link by which the routing tables reach the source. */
  | 'fib-saddr-oif';

export interface NftSet {
  readonly name: string;
  readonly key: readonly Field[];
  /** Makes it a map to addresses. */
  readonly toAddress?: true;
  readonly timeoutMs?: number;
  /** Set if rules fill it: the most elements that it may hold. */
  readonly size?: number;
}

/** Older kernels, such as 6.1, refuse to test whether a map has a key. */
export type PlainSet = NftSet & { readonly toAddress?: undefined };

/** Matches once more than `burst` packets have come faster than `rate` in `seconds`. */
export interface Excess {
  readonly rate: number;
  readonly seconds: number;
  readonly burst: number;
}

/** A map stands for what it holds for the packet. Without an entry, the rule ends there. */
export type AddressSource = Buffer | NftSet;

export type Statement =
  | {
      readonly kind: 'compare';
      readonly field: Field;
      readonly mask?: number;
      readonly op: '==' | '!=' | '<=' | '>=';
      readonly value: number | Buffer;
    }
  | { readonly kind: 'in' | 'not-in'; readonly set: PlainSet }
  /** `address` is a constant, since `nft list` aborts on one from a map. */
  | { readonly kind: 'add' | 'delete'; readonly set: NftSet; readonly address?: Buffer }
  /** Renews the packet's element, and matches if that element's packets are in excess. */
  | { readonly kind: 'meter'; readonly set: NftSet; readonly over: Excess }
  | { readonly kind: 'limit'; readonly over: Excess }
  | { readonly kind: 'set-ttl'; readonly ttl: number }
  | { readonly kind: 'flip-tcp-dport'; readonly bits: number }
  | {
      readonly kind: 'set-bits';
      readonly field: 'mark' | 'ct-mark';
      readonly mask: number;
      readonly value: number;
    }
  /** Sends a copy, with a TTL that is one less, to that neighbour. */
  | { readonly kind: 'dup'; readonly to: AddressSource }
  | { readonly kind: 'reject'; readonly with: 'tcp-reset' | 'port-unreachable' }
  | { readonly kind: 'jump' | 'goto'; readonly chain: string }
  | { readonly kind: 'accept' | 'drop' | 'redirect' | 'counter' };

export type Rule = readonly Statement[];

export interface Chain {
  readonly name: string;
  readonly base?: {
    readonly type: 'filter' | 'nat' | 'route';
    readonly hook: 'prerouting' | 'input' | 'forward' | 'output' | 'postrouting';
    readonly priority: number;
  };
  readonly rules: readonly Rule[];
}

export interface Element {
  /** One for each field of the set's key. */
  readonly key: readonly (Buffer | number)[];
  readonly address?: Buffer;
}

export interface TableName {
  readonly family: Family;
  readonly name: string;
}

export type Change =
  /** Deleting a table that is not there is no error. */
  | { readonly kind: 'delete-table' }
  | { readonly kind: 'add-table'; readonly sets: readonly NftSet[]; readonly chains: readonly Chain[] }
  | { readonly kind: 'flush'; readonly set: NftSet }
  | { readonly kind: 'add' | 'delete'; readonly set: NftSet; readonly elements: readonly Element[] };

export const CT_STATE = { invalid: 0x1, established: 0x2, new: 0x8 };
