export interface BackoffPolicy {
  readonly firstMs: number;
  readonly maxMs: number;
}

/** The wait after `failures` failures in a row. `jitter` in [0, 1] spreads it over its upper half. */
export function backoffMs({ firstMs, maxMs }: BackoffPolicy, failures: number, jitter: number): number {
  const ceilingMs = Math.min(maxMs, firstMs * 2 ** Math.max(0, failures - 1));
  return (ceilingMs * (1 + jitter)) / 2;
}
