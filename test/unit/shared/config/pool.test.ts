import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shortestPrefixIn } from '../../../../shared/config/addresses.ts';
import { poolContains, poolOf, poolSize } from '../../../../shared/config/pool.ts';
import { siteProblems } from '../../../../shared/config/site.ts';
import { type Ip, ipFromBigInt } from '../../../../shared/net/ip.ts';
import { pool, rangesOf, resolve, verdicts } from './build.ts';

test.each([
  ['10.0.0.5', '10.0.0.5'],
  ['10.0.0.5/32', '10.0.0.5'],
  ['10.0.0.5-10.0.0.5', '10.0.0.5'],
  ['10.0.0.5 - 10.0.0.5 ', '10.0.0.5'],
  [' 10.0.0.0/024', '10.0.0.0/24'],
  ['FD00:0::020-fd00::02F', 'fd00::20/124'],
  ['::ffff:10.0.0.1-10.0.0.9', '10.0.0.1-10.0.0.9'],
])('reads %j as %s', (entry, canonical) => {
  const config = resolve(pool('lan', [entry]));
  expect([rangesOf(config), config.problems]).toEqual([{ lan: canonical }, []]);
});

test.each([
  ['10.0.0.20-30', 'Write 10.0.0.20-10.0.0.30.'],
  ['fd00::20-2f', 'Write fd00::20-fd00::2f.'],
  ['10.0.0.010', 'Write 10.0.0.10.'],
  ['10.0.0.1-10.0.0.010', 'leading zero'],
  ['10.0.0.9-10.0.0.1', 'Write 10.0.0.1-10.0.0.9.'],
  ['10.0.0.1-fd00::1', 'mixes IPv4 and IPv6'],
  ['10.0.0.0/33', 'from 0 to 32'],
  ['10.0.0.0/255.255.255.0', 'from 0 to 32'],
  ['10.0.0.1-10.0.0.9/24', 'Write 10.0.0.9.'],
  ['10.0.0.1, 10.0.0.2', 'own line'],
  ['10.0.0.1\u201310.0.0.9', 'typographic dash'],
  ['10.0.0.1-', 'not an IP address'],
  ['fe80::1%eth0', 'Write fe80::1.'],
  ['', 'not an IP address'],
])('refuses %j, naming the object, the entry and the fix', (entry, fix) => {
  const config = resolve(pool('good', ['10.9.0.0/24']), pool('lan', ['10.8.0.1', entry]));
  expect(verdicts(config)).toEqual(['error lan InvalidAddress']);
  const [{ message, path }] = config.problems;
  expect(path).toEqual(['spec', 'addresses', 1]);
  for (const part of ['IPAddressPool lan', JSON.stringify(entry), fix]) expect(message).toContain(part);
  expect([Object.keys(rangesOf(config)), config.disabled.map(({ name }) => name)]).toEqual([
    ['good'],
    ['lan'],
  ]);
});

test('drops host bits with a warning', () => {
  const config = resolve(pool('lan', ['10.16.10.0/16']));
  expect([rangesOf(config), verdicts(config)]).toEqual([
    { lan: '10.16.0.0/16' },
    ['warning lan HostBitsSet'],
  ]);
});

test.each([
  ['no addresses', pool('p', []), 'error p NoAddresses'],
  ['an overlap with itself', pool('p', ['10.0.0.0/24', '10.0.1.0/24', '10.0.0.7']), 'error p Overlap'],
  [
    'a repeated namespace',
    pool('p', ['10.0.0.1'], { serviceAllocation: { namespaces: ['a', 'a'] } }),
    'error p Repeated',
  ],
  ['too many entries', pool('p', Array(4097).fill('junk')), 'error p LimitExceeded'],
  ['only buggy addresses', pool('p', ['10.0.0.0/32'], { avoidBuggyIPs: true }), 'warning p NoAddresses'],
  ['multicast addresses', pool('p', ['224.0.0.0/24']), 'warning p UnusableAddresses'],
  [
    'a negative priority',
    pool('p', ['10.0.0.1'], { serviceAllocation: { priority: -1 } }),
    'warning p OutOfRange',
  ],
])('reports a pool with %s', (_name, object, verdict) => {
  expect(verdicts(resolve(object))).toEqual([verdict]);
});

test('keeps entries in the order written, and tells an empty serviceAllocation from none', () => {
  const config = resolve(
    pool('a', ['10.0.1.0/24', '10.0.0.0/24']),
    pool('b', ['10.0.2.1'], { serviceAllocation: {} }),
  );
  expect(rangesOf(config).a).toBe('10.0.1.0/24 10.0.0.0/24');
  expect(config.pools.map(({ allocation }) => allocation?.priority)).toEqual([undefined, 0]);
});

test('avoidBuggyIPs leaves out .0 and .255 of IPv4 only', () => {
  const { pools } = resolve(pool('lan', ['10.0.0.0/23', 'fd00::/64'], { avoidBuggyIPs: true }));
  expect([poolSize(pools[0], 4), poolSize(pools[0], 6)]).toEqual([508n, 2n ** 64n]);
  const found = ['10.0.0.255', '10.0.1.1', 'fd00::ff', '::a00:1'].map((ip) => poolOf(pools, ip as Ip)?.name);
  expect(found).toEqual([undefined, 'lan', 'lan', undefined]);
});

test('sizes and largest blocks agree with counting', () => {
  const property = fc.property(fc.nat(700), fc.nat(700), (first, extent) => {
    const range = { family: 4, first: BigInt(first), last: BigInt(first + extent) } as const;
    const values = Array.from({ length: extent + 1 }, (_, index) => first + index);
    const subject = { ranges: [range], avoidBuggyIps: true };
    const inside = values.filter((value) => poolContains(subject, ipFromBigInt(BigInt(value), 4)));
    expect(poolSize(subject, 4)).toBe(BigInt(inside.length));
    const fits = (bits: number) =>
      values.some((value) => value % 2 ** bits === 0 && value + 2 ** bits - 1 <= first + extent);
    expect(shortestPrefixIn(range)).toBe(32 - [9, 8, 7, 6, 5, 4, 3, 2, 1, 0].find(fits));
  });
  fc.assert(property, { seed: 1 });
});

test("warns of a node's address and of its subnet's edges", () => {
  const links = [{ addresses: [{ address: '10.0.0.130' as Ip, length: 25 }] }];
  const nodes = [{ name: 'node1', addresses: ['10.5.0.1' as Ip], links }];
  const messages = (...objects) => siteProblems(resolve(...objects), nodes).map(({ message }) => message);
  expect(messages(pool('lan', ['10.9.0.1', '10.0.0.0/24']))).toEqual([
    expect.stringContaining('spec.addresses[1]: The pool includes 10.0.0.130 (node node1).'),
    expect.stringContaining(
      '10.0.0.128 (the network address of 10.0.0.128/25) and 10.0.0.255 (the broadcast',
    ),
  ]);
  expect(messages(pool('lan', ['10.0.0.200-10.0.0.255'], { avoidBuggyIPs: true }))).toEqual([]);
});
