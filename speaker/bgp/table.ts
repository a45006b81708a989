// The routes that this node wants announced, by prefix.
import { formatPrefix } from '../../shared/net/prefix.ts';
import type { Route, RouteAttributes } from '../../shared/plan/route.ts';
import { intern } from '../../shared/runtime/intern.ts';

/** A prefix as text, such as `10.0.0.1/32`. */
export type PrefixKey = string;

/** What one Service asks for one prefix: an entry for each advertisement. Equal claims are mostly one object. */
export type Claim = readonly RouteAttributes[];

/**
 * Most prefixes have one claim. An aggregate counts the Services behind each distinct claim, so that a change
 * costs the same however many they are.
 */
export type Claims = Claim | ReadonlyMap<Claim, number>;

interface Holding {
  readonly key: PrefixKey;
  readonly claim: Claim;
}

export function isSingle(claims: Claims): claims is Claim {
  return Array.isArray(claims);
}

function holdingsOf(routes: readonly Route[]): Holding[] {
  const claims = new Map<PrefixKey, RouteAttributes[]>();
  for (const { prefix, attributes } of routes) {
    const key = formatPrefix(prefix);
    claims.set(key, [...(claims.get(key) ?? []), attributes]);
  }
  return [...claims].map(([key, claim]) => ({ key, claim: intern(claim) }));
}

export class RouteTable {
  readonly #byService = new Map<string, readonly Holding[]>();
  readonly #byPrefix = new Map<PrefixKey, Claim | Map<Claim, number>>();

  /** Returns the prefixes that may have changed. */
  set(serviceKey: string, routes: readonly Route[]): PrefixKey[] {
    const before = this.#byService.get(serviceKey) ?? [];
    const after = holdingsOf(routes);
    for (const holding of before) this.#release(holding);
    for (const holding of after) this.#hold(holding);
    if (after.length === 0) this.#byService.delete(serviceKey);
    else this.#byService.set(serviceKey, after);
    return [...after, ...before].map(({ key }) => key);
  }

  get(key: PrefixKey): Claims | undefined {
    return this.#byPrefix.get(key);
  }

  keys(): Iterable<PrefixKey> {
    return this.#byPrefix.keys();
  }

  #hold({ key, claim }: Holding): void {
    const known = this.#byPrefix.get(key);
    if (known === undefined) {
      this.#byPrefix.set(key, claim);
      return;
    }
    const counts = known instanceof Map ? known : new Map([[known, 1]]);
    this.#byPrefix.set(key, counts.set(claim, (counts.get(claim) ?? 0) + 1));
  }

  #release({ key, claim }: Holding): void {
    const known = this.#byPrefix.get(key);
    if (known instanceof Map) {
      const left = (known.get(claim) ?? 1) - 1;
      if (left > 0) known.set(claim, left);
      else known.delete(claim);
      if (known.size > 0) return;
    }
    this.#byPrefix.delete(key);
  }
}
