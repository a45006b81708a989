import { expect, test } from 'vitest';
import { parseDurationMs } from '../../../../shared/runtime/duration.ts';

test.each([
  ['1m30s', 90_000],
  ['1.5h', 5_400_000],
  ['80ms', 80],
  ['0', 0],
  ['90', undefined],
  ['-1s', undefined],
  ['1s ', undefined],
  ['', undefined],
])('"%s" is %s ms', (text, ms) => expect(parseDurationMs(text)).toBe(ms));
