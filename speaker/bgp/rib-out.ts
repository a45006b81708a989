// What one established session has been told, and what it is still owed (Adj-RIB-Out, RFC 4271 §3.2).
// It queues prefixes, never messages: a slow peer gets the latest state, and the queue is bounded by the table.
import { FAMILIES, type Family, type Ip } from '../../shared/net/ip.ts';
import type { Prefix } from '../../shared/net/prefix.ts';
import type { PathAttributes } from './codec/attributes.ts';
import { encodeAnnouncements, encodeEndOfRib, encodeWithdrawals, type NextHop } from './codec/update.ts';
import type { Terms } from './negotiate.ts';
import { pathFor } from './path.ts';
import { type Claim, type Claims, isSingle, type PrefixKey, type RouteTable } from './table.ts';

/** A family without one is not carried. */
export type NextHops = Readonly<Partial<Record<Family, NextHop>>>;

interface Path {
  /** Equal for equal attributes. */
  readonly id: string;
  readonly attributes: PathAttributes;
}

interface Group {
  readonly family: Family;
  readonly nextHop: NextHop;
  readonly path: Path;
  readonly keys: PrefixKey[];
}

/** Equals no path's id, so that the prefix is sent again. */
const OUTDATED = '';

function familyOfKey(key: PrefixKey): Family {
  return key.includes(':') ? 6 : 4;
}

function prefixOfKey(key: PrefixKey): Prefix {
  const slash = key.indexOf('/');
  return { address: key.slice(0, slash) as Ip, length: Number(key.slice(slash + 1)) };
}

export class RibOut {
  readonly #table: RouteTable;
  readonly #peerName: string;
  readonly #terms: Terms;
  /** The id of each prefix's path. */
  readonly #sent = new Map<PrefixKey, string>();
  readonly #pending = new Set<PrefixKey>();
  readonly #oversized = new Set<PrefixKey>();
  readonly #toRefresh = new Set<Family>();
  readonly #paths = new WeakMap<Claim, Path | undefined>();
  #nextHops: NextHops;
  #owesEndOfRib = true;

  constructor(table: RouteTable, peerName: string, terms: Terms, nextHops: NextHops) {
    this.#table = table;
    this.#peerName = peerName;
    this.#terms = terms;
    this.#nextHops = nextHops;
    for (const key of table.keys()) this.touch(key);
  }

  get announcedCount(): number {
    return this.#sent.size;
  }

  get pendingCount(): number {
    return this.#pending.size;
  }

  get hasWork(): boolean {
    return this.#pending.size > 0 || this.#toRefresh.size > 0 || this.#owesEndOfRib;
  }

  /** The families that were agreed and have a next hop. */
  get families(): Family[] {
    return this.#terms.families.filter((family) => this.#nextHops[family] !== undefined);
  }

  /** Prefixes whose attributes do not fit in a message, and which are therefore not announced. */
  get oversized(): ReadonlySet<PrefixKey> {
    return this.#oversized;
  }

  /** The table's entry for this prefix may have changed. */
  touch(key: PrefixKey): void {
    if (!this.#terms.families.includes(familyOfKey(key))) return;
    const isWanted = this.#table.get(key) !== undefined;
    // A withdrawal goes to the back of the queue, behind the prefixes that replace this one.
    if (!isWanted) this.#pending.delete(key);
    if (isWanted || this.#sent.has(key) || this.#oversized.has(key)) this.#pending.add(key);
  }

  /** Sends the whole family again (RFC 2918). Requests that come together cost one walk of the table. */
  refresh(family: Family): void {
    this.#toRefresh.add(family);
  }

  /** Returns whether any has changed. */
  setNextHops(nextHops: NextHops): boolean {
    const changed = this.#terms.families.filter(
      (family) => JSON.stringify(this.#nextHops[family]) !== JSON.stringify(nextHops[family]),
    );
    this.#nextHops = nextHops;
    for (const family of changed) this.refresh(family);
    return changed.length > 0;
  }

  /** The UPDATEs for up to `limit` pending prefixes, which count as sent from here on. */
  take(limit: number): Buffer[] {
    if (this.#toRefresh.size > 0) this.#queueRefreshes();
    const groups = new Map<string, Group>();
    const unwanted: PrefixKey[] = [];
    let taken = 0;
    for (const key of this.#pending) {
      if (taken++ === limit) break;
      this.#pending.delete(key);
      this.#oversized.delete(key);
      const family = familyOfKey(key);
      const nextHop = this.#nextHops[family];
      const path = this.#pathOf(this.#table.get(key));
      if (nextHop === undefined || path === undefined) unwanted.push(key);
      else if (path.id !== this.#sent.get(key)) {
        const group = groups.get(family + path.id) ?? { family, nextHop, path, keys: [] };
        groups.set(family + path.id, group);
        group.keys.push(key);
      }
    }
    // Announcements go first, so that a prefix that replaces another is there before the other goes.
    const messages = [...groups.values()].flatMap((group) => this.#announce(group));
    messages.push(...this.#withdraw(unwanted));
    if (this.#pending.size === 0 && this.#owesEndOfRib) {
      this.#owesEndOfRib = false;
      messages.push(...this.#terms.families.map(encodeEndOfRib));
    }
    return messages;
  }

  #queueRefreshes(): void {
    for (const key of this.#table.keys()) {
      if (!this.#toRefresh.has(familyOfKey(key))) continue;
      if (this.#sent.has(key)) this.#sent.set(key, OUTDATED);
      this.touch(key);
    }
    this.#toRefresh.clear();
  }

  #announce({ family, nextHop, path, keys }: Group): Buffer[] {
    const what = { family, nextHop, attributes: path.attributes, fourByteAs: this.#terms.fourByteAs };
    const messages = encodeAnnouncements(what, keys.map(prefixOfKey));
    if (messages === undefined) {
      // RFC 4271 §9.2. Cutting the list short could drop a community such as no-export.
      for (const key of keys) this.#oversized.add(key);
      return this.#withdraw(keys);
    }
    for (const key of keys) this.#sent.set(key, path.id);
    return messages;
  }

  #withdraw(keys: readonly PrefixKey[]): Buffer[] {
    const told = keys.filter((key) => this.#sent.delete(key));
    return FAMILIES.flatMap((family) =>
      encodeWithdrawals(family, told.filter((key) => familyOfKey(key) === family).map(prefixOfKey)),
    );
  }

  #pathOf(claims: Claims | undefined): Path | undefined {
    if (claims === undefined) return undefined;
    if (isSingle(claims) && this.#paths.has(claims)) return this.#paths.get(claims);
    const attributes = pathFor(claims, this.#peerName, this.#terms);
    const path = attributes && { id: JSON.stringify(attributes), attributes };
    if (isSingle(claims)) this.#paths.set(claims, path);
    return path;
  }
}
