import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Ip, ipFromBigInt } from '../../../../shared/net/ip.ts';
import { assemble } from '../../../../speaker/host/bpf.ts';
import { AddressBlocks, resolutionFilter } from '../../../../speaker/layer2/filters.ts';

test('the filter changes only with the first and the last address of a block, and joins blocks that touch', () => {
  const blocks = new AddressBlocks();
  const count = (address: string, change: 1 | -1) => blocks.count(address as Ip, change);
  expect([count('10.1.1.1', 1), count('10.1.1.2', 1), count('10.1.2.1', 1), count('10.1.9.1', 1)]).toEqual([
    true,
    false,
    true,
    true,
  ]);
  expect(blocks.ranges(4)).toEqual([
    [0x0a010100, 0x0a0102ff],
    [0x0a010900, 0x0a0109ff],
  ]);
  expect([count('10.1.1.1', -1), count('10.1.1.2', -1)]).toEqual([false, true]);
  expect(blocks.ranges(6)).toEqual([]);
});

test('however scattered the addresses, the filter assembles and covers them all', () => {
  const words = fc.array(fc.integer({ min: 0, max: 0xffff_ffff }), {
    minLength: 1,
    maxLength: 300,
    size: 'max',
  });
  fc.assert(
    fc.property(words, (values) => {
      const blocks = new AddressBlocks();
      for (const value of values) {
        blocks.count(ipFromBigInt(BigInt(value), 4), 1);
        blocks.count(ipFromBigInt((0xfdn << 120n) + BigInt(value), 6), 1);
      }
      expect(() => assemble(resolutionFilter(blocks))).not.toThrow();
      for (const ranges of [blocks.ranges(4), blocks.ranges(6)]) {
        expect(
          values.filter((value) => !ranges.some(([first, last]) => first <= value && value <= last)),
        ).toEqual([]);
      }
    }),
    { seed: 1, numRuns: 40 },
  );
});
