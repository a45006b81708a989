// Who holds each address, as far as this speaker knows.
import type { Ip } from '../../shared/net/ip.ts';
import type { Candidate } from '../../shared/plan/rank.ts';
import type { L2Address } from '../engines.ts';
import type { Neighbor } from './neighbor.ts';
import type { Segment } from './segment.ts';
import { isFirm, UNKNOWN_WEIGHT, type Weight } from './weight.ts';

/** An address is held on one link: this node's or a neighbor's. */
export type Holder = Segment | Neighbor;

const NO_LINKS: readonly string[] = [];
/** Peers may know of an address before the API server tells us, but cannot fill our memory with them. */
const MAX_UNLISTED = 20_000;

export class Entry {
  readonly address: Ip;
  readonly hash: number;
  /** Undefined while only a neighbor knows of the address. */
  spec: L2Address | undefined;
  /** This node among the candidates. */
  own: Candidate | undefined;
  /** Where this node answers. They outlast its candidacy, until a successor announces. */
  links = NO_LINKS;
  holder: Holder | undefined;
  weight = UNKNOWN_WEIGHT;
  claimedMs = 0;
  listedMs = 0;
  /** When the spec or the holder last changed. Candidates take their turns from then. */
  changedMs = 0;
  /** Whether the spec is newer than the holder's claim. If not, the holder may know better than we do. */
  specIsNewer = false;
  /** The holder before this one. */
  formerNode: string | undefined;
  /** Probably held it last, and so has the first turn while nobody does. */
  recordedNode: string | undefined;
  /** The holder is taken from ServiceL2Status, and has not answered for the address. */
  hearsay = false;
  /** Has been announced by some node. A conflict then no longer holds it back. */
  inService = false;
  /** The check for foreign hosts. `overdue`: held back by the rate cap, so it finishes after the claim. */
  check: 'none' | 'running' | 'overdue' | 'passed' = 'none';
  checkStartedMs = 0;
  /** A rebalancing request that has not been acted on. */
  moveTo: string | undefined;
  /** Before this, a preferred node has not been able to forward for long enough. */
  preferredAtMs = 0;
  offersMade = 0;
  offered = false;

  constructor(address: Ip) {
    this.address = address;
    this.hash = hashOf(address);
  }

  get rankAddress(): Ip {
    return this.spec?.rankAddress ?? this.address;
  }

  candidate(node: string): Candidate | undefined {
    return this.spec?.candidates.find((candidate) => candidate.node === node);
  }
}

export class Ledger {
  readonly #entries = new Map<Ip, Entry>();
  /** A Service's first address to the others, which go where it goes. */
  readonly #followers = new Map<Ip, Entry[]>();
  #listed = 0;

  get(address: Ip): Entry | undefined {
    return this.#entries.get(address);
  }

  all(): Iterable<Entry> {
    return this.#entries.values();
  }

  followersOf(leader: Entry): readonly Entry[] {
    return this.#followers.get(leader.address) ?? [];
  }

  /** For an address that a neighbor names. */
  admit(address: Ip): Entry | undefined {
    return (
      this.get(address) ?? (this.#entries.size - this.#listed < MAX_UNLISTED ? this.#add(address) : undefined)
    );
  }

  list(spec: L2Address, own: Candidate | undefined): Entry {
    const entry = this.get(spec.address) ?? this.#add(spec.address);
    this.#dropSpec(entry);
    this.#listed++;
    entry.spec = spec;
    entry.own = own;
    if (spec.rankAddress !== spec.address) {
      this.#followers.set(spec.rankAddress, [...(this.#followers.get(spec.rankAddress) ?? []), entry]);
    }
    return entry;
  }

  unlist(entry: Entry): void {
    this.#dropSpec(entry);
    if (entry.holder === undefined) this.#entries.delete(entry.address);
  }

  assign(entry: Entry, holder: Holder | undefined, weight: Weight, nowMs: number): void {
    const former = entry.holder;
    if (former !== undefined) {
      former.entries.delete(entry);
      former.digest ^= digestOf(entry);
    }
    entry.holder = holder;
    entry.weight = weight;
    if (former?.node !== holder?.node) noteMove(entry, former, nowMs);
    if (holder !== undefined) {
      holder.entries.add(entry);
      holder.digest ^= digestOf(entry);
    } else if (entry.spec === undefined) this.#entries.delete(entry.address);
  }

  #add(address: Ip): Entry {
    const entry = new Entry(address);
    this.#entries.set(address, entry);
    return entry;
  }

  #dropSpec(entry: Entry): void {
    if (entry.spec === undefined) return;
    const others = this.#followers.get(entry.rankAddress)?.filter((follower) => follower !== entry) ?? [];
    if (others.length > 0) this.#followers.set(entry.rankAddress, others);
    else this.#followers.delete(entry.rankAddress);
    this.#listed--;
    entry.spec = undefined;
    entry.own = undefined;
  }
}

function noteMove(entry: Entry, former: Holder | undefined, nowMs: number): void {
  // Learning of a long-standing owner is no move.
  if (former !== undefined || !isFirm(entry.weight)) entry.specIsNewer = false;
  entry.changedMs = nowMs;
  entry.formerNode = former?.node ?? entry.formerNode;
  entry.recordedNode = undefined;
  entry.hearsay = false;
  entry.moveTo = undefined;
  entry.offersMade = 0;
  entry.offered = false;
  entry.check = 'none';
  entry.inService = true;
}

/** FNV-1a of the canonical text, mixed, in 30 bits. Part of the wire format. */
function hashOf(address: Ip): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < address.length; index++)
    hash = Math.imul(hash ^ address.charCodeAt(index), 0x01000193);
  return mix(hash);
}

function digestOf({ hash, weight }: Entry): number {
  return mix(hash + Math.imul(weight, 0x9e3779b1));
}

/** MurmurHash3's finaliser, less its two low bits. */
function mix(value: number): number {
  let mixed = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return (mixed ^ (mixed >>> 16)) >>> 2;
}
