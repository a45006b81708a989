import { expect, test } from 'vitest';
import { viewConfigObject } from '../../../../shared/config/object.ts';
import { bgp, community, l2, NAMESPACE, peer, pool, resolve, verdicts } from './build.ts';

const a = pool('a', ['10.0.0.0/24'], {}, { labels: { zone: 'east' } });
const b = pool('b', ['10.0.1.0/24', 'fd00::/64']);
const east = [{ matchLabels: { zone: 'east' } }];
const expression = (operator: string, values?: string[], key = 'zone') => ({
  nodeSelectors: [{ matchExpressions: [{ key, operator, values }] }],
});

test.each([
  [{}, ['a', 'b'], []],
  [{ ipAddressPools: ['b'] }, ['b'], []],
  [{ ipAddressPoolSelectors: east }, ['a'], []],
  [{ ipAddressPools: ['b'], ipAddressPoolSelectors: east }, ['a', 'b'], []],
  [{ ipAddressPools: ['c'] }, [], ['warning l2 UnknownPool']],
  [{ ipAddressPoolSelectors: [{ matchLabels: { zone: 'west' } }] }, [], ['warning l2 UnknownPool']],
  [expression('DoesNotExist', []), ['a', 'b'], []],
  [{ interfaces: ['eth*'] }, ['a', 'b'], ['warning l2 InvalidInterface']],
])('%j covers %j', (spec, pools, expected) => {
  const config = resolve(a, b, l2(spec));
  expect([config.l2Advertisements[0].pools, verdicts(config)]).toEqual([pools, expected]);
});

test('an advertisement needs no spec, and only our annotations are kept', () => {
  const annotations = { 'hailer.dev/allow-control-plane': 'true', 'example.org/note': 'x' };
  const view = viewConfigObject('L2Advertisement', {
    metadata: { name: 'l2', namespace: NAMESPACE, annotations },
  });
  expect(Object.keys(view.annotations)).toEqual(['hailer.dev/allow-control-plane']);
  expect(resolve(a, view)).toMatchObject({
    l2Advertisements: [{ pools: ['a'], allowControlPlane: true }],
    problems: [],
  });
});

test.each([
  [expression('in', ['east']), 'InvalidSelector'],
  [expression('In', []), 'InvalidSelector'],
  [expression('Exists', ['east']), 'InvalidSelector'],
  [expression('Exists', undefined, 'a/b/c'), 'InvalidSelector'],
  [{ nodeSelectors: [{ matchLabels: { zone: 'far east' } }] }, 'InvalidSelector'],
  [expression('In', ['east', 'east']), 'Repeated'],
  [{ nodeSelectors: [{ matchLabels: { x: '1', y: '2' } }, { matchLabels: { y: '2', x: '1' } }] }, 'Repeated'],
  [{ ipAddressPools: ['a', 'a'] }, 'Repeated'],
  [{ peers: ['router', 'router'] }, 'Repeated'],
  [{ communities: ['1:1', '1:1'] }, 'Repeated'],
  [{ communities: ['65536:1'] }, 'InvalidCommunity'],
  [{ communities: ['1:2:3'] }, 'InvalidCommunity'],
  [{ communities: ['large:4294967296:0:0'] }, 'InvalidCommunity'],
  [{ communities: ['constructor'] }, 'UnknownCommunity'],
  [{ aggregationLength: 33 }, 'OutOfRange'],
  [{ aggregationLength: 23 }, 'AggregationTooShort'],
  [{ aggregationLengthV6: 63 }, 'AggregationTooShort'],
  [{ aggregationLength: 24, serviceSelectors: east }, 'AggregationWithSelectors'],
  [{ localPref: -1 }, 'OutOfRange'],
  [{ nodeSelectors: Array(257).fill({}) }, 'LimitExceeded'],
  [{ communities: Array(257).fill('1:1') }, 'LimitExceeded'],
  [{ peers: Array(4097).fill('router') }, 'LimitExceeded'],
])('refuses faulty advertisement %#', (spec, reason) => {
  const config = resolve(a, b, bgp('x', spec));
  expect([verdicts(config), config.bgpAdvertisements, config.pools.length]).toEqual([
    [`error x ${reason}`],
    [],
    2,
  ]);
});

test('a range may be aggregated up to its largest block', () => {
  const range = pool('a', ['10.0.0.100-10.0.0.200']);
  expect(verdicts(resolve(range, bgp('x', { aggregationLength: 26, aggregationLengthV6: 0 })))).toEqual([]);
  expect(verdicts(resolve(range, bgp('x', { aggregationLength: 25 })))).toEqual([
    'error x AggregationTooShort',
  ]);
});

test('aliases are looked up first, and equal values merge', () => {
  const aliases = community('names', { quiet: '65535:65281', '1:1': 'large:1:2:4294967295' });
  expect(resolve(aliases, bgp('x', { communities: ['quiet', '1:1', '65535:65281'] }))).toMatchObject({
    bgpAdvertisements: [{ communities: [0xffffff01], largeCommunities: [[1, 2, 4294967295]] }],
    problems: [],
  });
});

test.each([
  ['the same routes', { localPref: 200 }, {}, true],
  ['a common peer', { localPref: 200, peers: ['r1', 'r2'] }, { peers: ['r2'] }, true],
  [
    'a length that differs in one of two families',
    { localPref: 200, ipAddressPools: ['b'] },
    { aggregationLength: 27 },
    true,
  ],
  ['lengths that differ', { localPref: 200, ipAddressPools: ['a'] }, { aggregationLength: 27 }, false],
  ['unset and 100', { localPref: 100 }, {}, false],
  ['different peers', { localPref: 200, peers: ['r1'] }, { peers: ['r2'] }, false],
  ['different pools', { localPref: 200, ipAddressPools: ['a'] }, { ipAddressPools: ['b'] }, false],
  ['node selectors', { localPref: 200, nodeSelectors: east }, {}, false],
  ['Service selectors', { localPref: 200, serviceSelectors: east }, {}, false],
])('localPref with %s', (_name, first, second, conflict) => {
  const peers = [peer({}, 'r1'), peer({ peerAddress: '10.0.0.2' }, 'r2')];
  const config = resolve(a, b, ...peers, bgp('x', first), bgp('y', second));
  expect(verdicts(config)).toEqual(conflict ? ['error y LocalPrefConflict'] : []);
});

test('reads the options in annotations', () => {
  const annotations = {
    'hailer.dev/med': '0',
    'hailer.dev/as-path-prepend': '3',
    'hailer.dev/weighted-ecmp': 'true',
  };
  expect(resolve(bgp('x', {}, { annotations })).bgpAdvertisements).toMatchObject([
    { med: 0, prepend: 3, weighted: true },
  ]);
});

test.each([
  [bgp('x', {}, { annotations: { 'hailer.dev/as-path-prepend': '17' } }), 'error', 'from 0 to 16'],
  [
    bgp('x', {}, { annotations: { 'hailer.dev/weighted_ecmp': 'true' } }),
    'warning',
    'mean "hailer.dev/weighted-ecmp"',
  ],
  [l2({}, { annotations: { 'hailer.dev/allow-control-plane': 'yes' } }), 'warning', 'counts as "false"'],
  [l2({}, { annotations: { 'hailer.dev/med': '5' } }), 'warning', 'on BGPAdvertisement objects'],
  [bgp('x', { peers: ['ruoter'] }), 'warning', 'Did you mean "router"?'],
  [bgp('x', { communities: ['no-export'] }), 'error', 'write 65535:65281'],
  [l2({}, { namespace: 'default' }), 'warning', 'Create it in metallb-system'],
])('names the fix for slip %#', (object, severity, fix) => {
  expect(resolve(peer(), object).problems).toMatchObject([
    { severity, message: expect.stringContaining(fix) },
  ]);
});
