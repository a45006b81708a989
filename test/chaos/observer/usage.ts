// Whether a process's memory and descriptors are flat.
import type { Violation } from './cluster.ts';

export interface UsageSample {
  readonly atMs: number;
  readonly rssBytes: number;
  readonly descriptors: number;
}

export interface Trend {
  readonly name: string;
  readonly minutes: number;
  readonly first: UsageSample;
  readonly last: UsageSample;
  /** The medians of each third of its life. */
  readonly rssMb: readonly number[];
  readonly descriptors: readonly number[];
  readonly verdict: 'flat' | 'growing' | 'too short to judge';
}

const LEAST = { minutes: 10, samples: 15 };
const MOST_GROWTH = { rssShare: 0.05, descriptors: 2 };

const median = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;

/** The first third is for the heap and the compiler to warm up. The last is compared with the second. */
export function trendOf(name: string, samples: readonly UsageSample[]): Trend | undefined {
  const [first, last] = [samples[0], samples.at(-1)];
  if (!first || !last) return undefined;
  const edge = (third: number): number => (samples.length * third) / 3;
  const thirds = [0, 1, 2].map((third) => samples.slice(Math.floor(edge(third)), Math.ceil(edge(third + 1))));
  const rssMb = thirds.map((third) => median(third.map(({ rssBytes }) => rssBytes / 2 ** 20)));
  const descriptors = thirds.map((third) => median(third.map((sample) => sample.descriptors)));
  const growth = ([, middle = 0, end = 0]: readonly number[]): number => end - middle;
  const grows =
    growth(rssMb) > MOST_GROWTH.rssShare * (rssMb[1] ?? 0) || growth(descriptors) > MOST_GROWTH.descriptors;
  const minutes = (last.atMs - first.atMs) / 60_000;
  const isLongEnough = minutes >= LEAST.minutes && samples.length >= LEAST.samples;
  const verdict = grows ? 'growing' : 'flat';
  return {
    name,
    minutes,
    first,
    last,
    rssMb,
    descriptors,
    verdict: isLongEnough ? verdict : 'too short to judge',
  };
}

export function describeTrend({ name, minutes, first, last, rssMb, descriptors, verdict }: Trend): string {
  const mb = ({ rssBytes }: UsageSample): string => (rssBytes / 2 ** 20).toFixed(1);
  return (
    `${name}, ${minutes.toFixed(1)} min: ${verdict}. ` +
    `RSS ${mb(first)} to ${mb(last)} MB (thirds: ${rssMb.map((each) => each.toFixed(1)).join(', ')}); ` +
    `descriptors ${first.descriptors} to ${last.descriptors} (thirds: ${descriptors.join(', ')})`
  );
}

export function leaks(trends: readonly Trend[]): Violation[] {
  return trends
    .filter(({ verdict }) => verdict === 'growing')
    .map((trend) => ({ promise: 'no leak', message: describeTrend(trend) }));
}
