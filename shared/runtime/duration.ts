const UNIT_MS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;

/** Milliseconds in a non-negative Go duration such as `1m30s`, or undefined if the text is not one. */
export function parseDurationMs(text: string): number | undefined {
  const unsigned = text.replace(/^\+/, '');
  if (unsigned === '0') return 0;
  let totalMs = 0;
  let consumed = 0;
  for (const [term, amount, unit] of unsigned.matchAll(TERM)) {
    totalMs += Number(amount) * (UNIT_MS[unit ?? ''] ?? Number.NaN);
    consumed += term.length;
  }
  return consumed > 0 && consumed === unsigned.length ? totalMs : undefined;
}
