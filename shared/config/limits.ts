/** The longest lists that one object may hold. A longer one is refused before any of it is read. */
export const LIMITS = {
  poolEntries: 4096,
  /** In one list of selectors or of preferences. */
  selectors: 256,
  /** Labels, and expressions, in one selector. */
  selectorTerms: 64,
  /** Pools, peers, namespaces, interfaces, aliases or an expression's values. */
  names: 4096,
  /** As large communities, this many still leave room for routes in a 4,096-byte UPDATE. */
  communities: 256,
} as const;
