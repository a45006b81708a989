import { expect, test } from 'vitest';
import { leaks, trendOf } from '../../chaos/observer/usage.ts';

test.for([
  ['a sawtooth', 30, (minute) => [70 + (minute % 3) * 4, 30 + (minute % 2) * 5], 'flat'],
  ['a warm-up', 30, (minute) => [60 + Math.min(minute, 10), 30], 'flat'],
  ['half a megabyte a minute', 30, (minute) => [70 + minute / 2, 30], 'growing'],
  ['a descriptor every three minutes', 30, (minute) => [70, 30 + Math.floor(minute / 3)], 'growing'],
  ['five minutes', 5, (minute) => [70 + 9 * minute, 30], 'too short to judge'],
])('judges %s', ([, minutes, usageAt, verdict]) => {
  const samples = Array.from({ length: minutes }, (_, minute) => {
    const [megabytes, descriptors] = usageAt(minute);
    return { atMs: minute * 60_000, rssBytes: megabytes * 2 ** 20, descriptors };
  });
  const trend = trendOf('speaker', samples);
  expect(trend.verdict).toBe(verdict);
  expect(leaks([trend])).toHaveLength(verdict === 'growing' ? 1 : 0);
});
