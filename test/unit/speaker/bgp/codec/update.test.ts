import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readIp } from '../../../../../shared/net/ip.ts';
import { formatPrefix, networkOf } from '../../../../../shared/net/prefix.ts';
import { MAX_COMMUNITY_BYTES } from '../../../../../shared/plan/routes.ts';
import { readFrame } from '../../../../../speaker/bgp/codec/frame.ts';
import {
  encodeAnnouncements,
  encodeEndOfRib,
  encodeWithdrawals,
} from '../../../../../speaker/bgp/codec/update.ts';
import { checkUpdate } from '../../../../../speaker/bgp/codec/update-check.ts';
import { hex, nthPrefix, readUpdate, route } from '../../../../support/bgp.ts';

const PLAIN = { asPath: [64512], communities: [], largeCommunities: [] };
const ONE = [route('10.200.0.1/32').prefix];

function announce(attributes = {}, fields = {}, prefixes = ONE) {
  const nextHop = { address: '10.1.0.11' };
  return encodeAnnouncements(
    { family: 4, nextHop, fourByteAs: true, attributes: { ...PLAIN, ...attributes }, ...fields },
    prefixes,
  );
}

function bodyOf(message: Buffer): Buffer {
  const { value } = readFrame(message);
  expect([value.type, value.body.length + 19]).toEqual(['update', message.length]);
  return value.body;
}

test('every attribute has its flags and its place', () => {
  const [message] = announce({
    med: 7,
    localPref: 200,
    communities: [0xffff0000],
    largeCommunities: [[1, 2, 3]],
    linkBandwidth: { asn: 64512, bytesPerSecond: 125_000 },
  });
  expect(bodyOf(message)).toEqual(
    hex(`0000 0043 400101 00  400206 0201 0000fc00  400304 0a01000b  800404 00000007  400504 000000c8
      c00804 ffff0000  c01008 0004 fc00 47f42400  c0200c 000000010000000200000003  20 0ac80001`),
  );
});

test.each([
  ['no AS4_PATH for a small AS', [64512], [64512], undefined],
  ['AS_TRANS and an AS4_PATH for a large one', [70000, 70000], [23456, 23456], [70000, 70000]],
])('a two-byte peer gets %s', (_, asPath, shown, as4Path) => {
  const { path } = readUpdate(bodyOf(announce({ asPath }, { fourByteAs: false })[0]), false);
  expect([path.asPath, path.as4Path]).toEqual([shown, as4Path]);
});

test('the most communities that the planner allows fit beside the largest other attributes', () => {
  const attributes = {
    asPath: Array(17).fill(70_000),
    med: 1,
    localPref: 1,
    linkBandwidth: { asn: 1, bytesPerSecond: 1 },
    // One more than allowed, for that of a drain.
    communities: Array(MAX_COMMUNITY_BYTES / 2 / 4 + 1).fill(1),
    largeCommunities: Array(MAX_COMMUNITY_BYTES / 2 / 12).fill([1, 2, 3]),
  };
  const fields = { family: 6, nextHop: { address: 'fd00::1', linkLocal: 'fe80::1' }, fourByteAs: false };
  expect(announce(attributes, fields, [route('fd00:200::1/128').prefix])).toHaveLength(1);
});

test('an IPv4 route with an IPv6 next hop travels in MP_REACH_NLRI, which comes first', () => {
  const seen = readUpdate(bodyOf(announce({}, { nextHop: { address: 'fd00::1', linkLocal: 'fe80::1' } })[0]));
  expect(seen).toMatchObject({
    attributeTypes: [14, 1, 2],
    announced: ['10.200.0.1/32'],
    path: { nextHops: ['fd00::1', 'fe80::1'] },
  });
});

test('End-of-RIB', () => {
  expect([4, 6].map(encodeEndOfRib).map(bodyOf)).toEqual([hex('0000 0000'), hex('0000 0006 800f03 000201')]);
});

test('10,000 prefixes take 13 messages', () => {
  const prefixes = Array.from({ length: 10_000 }, (_, index) => route(nthPrefix(index)).prefix);
  expect([announce({}, {}, prefixes).length, encodeWithdrawals(4, prefixes).length]).toEqual([13, 13]);
});

test.each([
  [1010, 1],
  [1011, undefined],
  [20_000, undefined],
])('%i communities make %s message', (length, count) => {
  expect(announce({ communities: Array.from({ length }, (_, index) => index) })?.map(bodyOf).length).toBe(
    count,
  );
});

const uint32 = fc.integer({ min: 1, max: 2 ** 32 - 1 });
const optional = fc.option(uint32, { nil: undefined });
const anyAttributes = fc.record({
  asPath: fc.array(uint32, { maxLength: 17 }),
  med: optional,
  localPref: optional,
  communities: fc.array(uint32, { maxLength: 700, size: 'max' }),
  largeCommunities: fc.array(fc.tuple(uint32, uint32, uint32), { maxLength: 30, size: 'max' }),
});
const seeds = fc.array(fc.tuple(fc.uint8Array({ minLength: 16, maxLength: 16 }), fc.nat(128)), {
  minLength: 1,
  maxLength: 400,
  size: 'max',
});

test('any routes survive a round trip, and pass the check for received ones', () => {
  const property = fc.property(
    fc.constantFrom(4, 6),
    anyAttributes,
    fc.boolean(),
    seeds,
    (family, attributes, fourByteAs, raw) => {
      const prefixes = raw.map(([bytes, bits]) =>
        networkOf({ address: readIp(bytes, 0, family), length: family === 4 ? bits % 33 : bits }),
      );
      const nextHop = { address: family === 4 ? '10.1.0.11' : 'fd00::11' };
      const announcing = announce(attributes, { family, nextHop, fourByteAs }, prefixes).map(bodyOf);
      const withdrawing = encodeWithdrawals(family, prefixes).map(bodyOf);
      const seen = announcing.map((body) => readUpdate(body, fourByteAs));
      expect(seen.flatMap(({ announced }) => announced)).toEqual(prefixes.map(formatPrefix));
      expect(withdrawing.flatMap((body) => readUpdate(body).withdrawn)).toEqual(prefixes.map(formatPrefix));
      for (const {
        path: { as4Path, ...path },
      } of seen)
        expect({ ...path, asPath: as4Path ?? path.asPath }).toEqual({
          ...attributes,
          nextHops: [nextHop.address],
        });
      for (const body of [...announcing, ...withdrawing]) {
        const { announced, withdrawn } = readUpdate(body, fourByteAs);
        expect(checkUpdate(body, { fourByteAs, internal: true })).toEqual({
          announced: announced.length,
          withdrawn: withdrawn.length,
        });
      }
    },
  );
  fc.assert(property, { seed: 4760, numRuns: 60 });
});
