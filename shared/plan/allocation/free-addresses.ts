import type { Pool } from '../../config/model.ts';
import { offeredNodeAddresses, poolOf } from '../../config/pool.ts';
import { type Family, familyOf, type Ip } from '../../net/ip.ts';
import type { AllocationInputs } from './decision.ts';
import { FreeList } from './free-list.ts';
import type { Ledger } from './ledger.ts';

/** How long a freed address rests, so that DNS records and caches that name it do not reach another Service. */
export const REST_MS = 10 * 60_000;
const MAX_REMEMBERED = 20_000;

interface PoolIndex {
  readonly free: FreeList;
  /** Longest at rest first. */
  readonly resting: Set<Ip>;
  held: number;
}

/** Drops entries from the front of a map that is in order of expiry. */
function expire<Key>(
  entries: Map<Key, { readonly untilMs: number }>,
  nowMs: number,
  dropped?: (key: Key) => void,
): void {
  for (const [key, { untilMs }] of entries) {
    if (untilMs > nowMs && entries.size <= MAX_REMEMBERED) return;
    entries.delete(key);
    dropped?.(key);
  }
}

/** The addresses that nobody holds: which come next, which rest, and who had them. */
export class FreeAddresses {
  readonly #ledger: Ledger;
  #inputs: AllocationInputs;
  #indexes = new Map<string, PoolIndex>();
  #offeredNodeAddresses: ReadonlySet<Ip>;
  /** For a list of pools, how many at its start are known to be full. Forgotten when any address comes back. */
  #full = new WeakMap<readonly Pool[], Record<Family, number>>();
  readonly #resting = new Map<Ip, { readonly untilMs: number }>();
  readonly #former = new Map<string, { readonly untilMs: number; readonly addresses: readonly Ip[] }>();

  constructor(ledger: Ledger, inputs: AllocationInputs) {
    this.#ledger = ledger;
    this.#inputs = inputs;
    this.#offeredNodeAddresses = offeredNodeAddresses(inputs.config.pools, inputs.nodeAddresses.keys());
  }

  configure(inputs: AllocationInputs): void {
    const before = this.#inputs;
    this.#full = new WeakMap();
    this.#inputs = inputs;
    this.#offeredNodeAddresses = offeredNodeAddresses(inputs.config.pools, inputs.nodeAddresses.keys());
    if (inputs.config.pools === before.config.pools) {
      for (const address of [
        ...before.nodeAddresses.keys(),
        ...before.foreignAddresses.keys(),
        ...before.apiAddresses,
      ])
        this.recheck(address);
      return;
    }
    this.#indexes = new Map();
    for (const address of this.#resting.keys()) this.#indexOf(address)?.resting.add(address);
    for (const address of this.#ledger.heldAddresses()) this.#count(address, 1);
  }

  /** Whether something else uses the address, so that it is given only on request. */
  isOccupied(address: Ip): boolean {
    const { nodeAddresses, foreignAddresses, apiAddresses } = this.#inputs;
    if (apiAddresses.has(address)) return true;
    if (nodeAddresses.has(address) && !this.#offeredNodeAddresses.has(address)) return true;
    return foreignAddresses.has(address) || this.#ledger.externalUsersOf(address).length > 0;
  }

  /** Something that occupied the address may have let go of it. */
  recheck(address: Ip): void {
    this.#full = new WeakMap();
    this.#indexOf(address)?.free.restore(address);
  }

  /** An address got its first holder. */
  take(address: Ip): void {
    this.#count(address, 1);
    if (this.#resting.delete(address)) this.#indexOf(address)?.resting.delete(address);
  }

  /** An address lost its last holder. One that was never published needs no rest. */
  putBack(address: Ip, published: boolean, nowMs: number): void {
    this.#full = new WeakMap();
    this.#count(address, -1);
    const index = this.#indexOf(address);
    if (published && index) {
      this.#resting.set(address, { untilMs: nowMs + REST_MS });
      index.resting.add(address);
    } else {
      index?.free.restore(address);
    }
  }

  remember(key: string, addresses: readonly Ip[], nowMs: number): void {
    this.#former.delete(key);
    this.#former.set(key, { untilMs: nowMs + REST_MS, addresses });
  }

  /** What a Service of this name gave up lately. */
  formerAddresses(key: string): readonly Ip[] {
    return this.#former.get(key)?.addresses ?? [];
  }

  advanceTo(nowMs: number): void {
    expire(this.#former, nowMs);
    expire(this.#resting, nowMs, (address) => {
      const index = this.#indexOf(address);
      index?.resting.delete(address);
      index?.free.restore(address);
    });
  }

  /** The next `count` addresses to give out. Resting ones come last. */
  upcoming(pool: Pool, family: Family, count: number): Ip[] {
    if (!pool.ranges.some((range) => range.family === family)) return [];
    const { free, resting } = this.#index(pool, family);
    const found = free.peek(count);
    if (found.length === count) return found;
    for (const address of resting) {
      if (!this.isOccupied(address) && found.push(address) === count) break;
    }
    return found;
  }

  /** How many pools at the start of the list have no address of this family to give. */
  countFull(pools: readonly Pool[], family: Family): number {
    const full = this.#full.get(pools) ?? { 4: 0, 6: 0 };
    this.#full.set(pools, full);
    const isFull = (pool?: Pool): boolean =>
      pool !== undefined && this.upcoming(pool, family, 1).length === 0;
    while (isFull(pools[full[family]])) full[family]++;
    return full[family];
  }

  isResting(address: Ip): boolean {
    return this.#resting.has(address);
  }

  positionOf(pool: Pool, address: Ip): bigint {
    return this.#index(pool, familyOf(address)).free.positionOf(address);
  }

  heldCount(pool: Pool, family: Family): number {
    return this.#index(pool, family).held;
  }

  #count(address: Ip, step: number): void {
    const index = this.#indexOf(address);
    if (index) index.held += step;
  }

  #indexOf(address: Ip): PoolIndex | undefined {
    const pool = poolOf(this.#inputs.config.pools, address);
    return pool && this.#index(pool, familyOf(address));
  }

  #index(pool: Pool, family: Family): PoolIndex {
    const name = `${family}${pool.name}`;
    let index = this.#indexes.get(name);
    if (!index) {
      const isAvailable = (address: Ip): boolean =>
        this.#ledger.holdersOf(address).length === 0 && !this.isResting(address) && !this.isOccupied(address);
      index = { free: new FreeList(pool, family, isAvailable), resting: new Set(), held: 0 };
      this.#indexes.set(name, index);
    }
    return index;
  }
}
