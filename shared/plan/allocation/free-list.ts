import type { Pool } from '../../config/model.ts';
import { poolContains } from '../../config/pool.ts';
import { type Family, type Ip, ipFromBigInt, ipToBigInt } from '../../net/ip.ts';
import type { IpRange } from '../../net/prefix.ts';

/**
 * The available addresses of one pool and family, in the pool's order. A frontier passes each address once,
 * and those that become available behind it are listed, so the cost does not depend on the pool's size.
 */
export class FreeList {
  readonly #pool: Pool;
  readonly #ranges: readonly IpRange[];
  readonly #isAvailable: (address: Ip) => boolean;
  #frontier = 0n;
  /** Positions behind the frontier that may be available, highest first. */
  readonly #behind: bigint[] = [];

  constructor(pool: Pool, family: Family, isAvailable: (address: Ip) => boolean) {
    this.#pool = pool;
    this.#ranges = pool.ranges.filter((range) => range.family === family);
    this.#isAvailable = isAvailable;
  }

  /** Counts from 0 through the pool's entries as they are written. */
  positionOf(address: Ip): bigint {
    const value = ipToBigInt(address);
    let skipped = 0n;
    for (const { first, last } of this.#ranges) {
      if (first <= value && value <= last) return skipped + value - first;
      skipped += last - first + 1n;
    }
    return skipped;
  }

  /** The first `count` available addresses. They stay on the list until they stop being available. */
  peek(count: number): Ip[] {
    const found: Ip[] = [];
    for (let index = this.#behind.length - 1; index >= 0 && found.length < count; index--) {
      const address = this.#addressAt(this.#behind[index] ?? 0n);
      if (address && this.#isAvailable(address)) found.push(address);
      else this.#behind.splice(index, 1);
    }
    while (found.length < count) {
      const address = this.#addressAt(this.#frontier);
      if (!address) break;
      if (this.#isAvailable(address) && poolContains(this.#pool, address)) {
        found.push(address);
        this.#behind.unshift(this.#frontier);
      }
      this.#frontier++;
    }
    return found;
  }

  /** To be called when an address of the pool may have become available again. */
  restore(address: Ip): void {
    const position = this.positionOf(address);
    if (position >= this.#frontier) return;
    let low = 0;
    let high = this.#behind.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#behind[middle] ?? 0n) > position) low = middle + 1;
      else high = middle;
    }
    if (this.#behind[low] !== position) this.#behind.splice(low, 0, position);
  }

  #addressAt(position: bigint): Ip | undefined {
    let rest = position;
    for (const { family, first, last } of this.#ranges) {
      if (rest <= last - first) return ipFromBigInt(first + rest, family);
      rest -= last - first + 1n;
    }
    return undefined;
  }
}
