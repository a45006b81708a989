import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hasMoved, planRebalance } from '../../../cli/rebalance/plan.ts';
import { spread } from '../../../cli/rebalance/spread.ts';
import { node, put, statusObject, storeOf } from '../../support/cluster.ts';
import { l2, lan, service } from './support.ts';

const NODES = ['a', 'b', 'c', 'd'];

/** The sum of squared loads is least when they are most even; moves only break ties. */
function costOf(items, places) {
  const unevenness = NODES.reduce(
    (sum, name) => sum + places.filter((place) => place === name).length ** 2,
    0,
  );
  return unevenness * 100 + items.filter(({ home }, index) => home !== places[index]).length;
}

function* everyAssignment([item, ...rest]) {
  if (!item) return yield [];
  for (const tail of everyAssignment(rest))
    for (const place of new Set([item.home, ...item.allowed])) yield [place, ...tail];
}

test('no assignment is more even, or as even with fewer moves', () => {
  const item = fc.record({
    home: fc.constantFrom('a', 'a', 'a', 'b', 'b', 'c'),
    allowed: fc.subarray(NODES, { maxLength: 3 }),
  });
  fc.assert(
    fc.property(fc.array(item, { maxLength: 8, size: 'max' }), (items) => {
      const places = spread(items);
      expect(items.filter(({ home, allowed }, index) => ![home, ...allowed].includes(places[index]))).toEqual(
        [],
      );
      let best = Number.POSITIVE_INFINITY;
      for (const assignment of everyAssignment(items)) best = Math.min(best, costOf(items, assignment));
      expect(costOf(items, places)).toBe(best);
    }),
    { seed: 6, numRuns: 400 },
  );
});

test('a third node takes one and passes one on, when no direct move helps', () => {
  const items = [
    { home: 'a', allowed: [] },
    { home: 'a', allowed: ['b'] },
    { home: 'b', allowed: ['c'] },
  ];
  expect(spread(items)).toEqual(['a', 'b', 'c']);
});

const onA = (count, options = {}) =>
  Array.from({ length: count }, (_, index) =>
    service(`s${index}`, { addresses: [`10.1.1.${index}`], owner: 'a', ...options }),
  );
const loadsOf = (...objects) =>
  Object.fromEntries(planRebalance(storeOf(lan(), objects)).loads.map((load) => [load.node, load.after]));

test.each([
  ['a drained node', { annotations: { 'hailer.dev/drain': 'true' } }],
  ['a stopped speaker', { expired: true }],
  ['a restarting speaker', { report: { state: 'restarting' } }],
  ['a node that cannot forward', { report: { forwarding: { ready: false } } }],
])('%s is given nothing', (_, options) => {
  expect(loadsOf(l2(), node('a'), node('b'), node('c', options), onA(6))).toEqual({ a: 3, b: 3 });
});

test('only the best-preferred nodes are given addresses', () => {
  const preferredNodeSelectors = [{ weight: 10, preference: { matchLabels: { edge: 'yes' } } }];
  const edge = { labels: { edge: 'yes' } };
  expect(
    loadsOf(l2({ preferredNodeSelectors }), node('a', edge), node('b'), node('c', edge), onA(4)),
  ).toEqual({ a: 2, c: 2 });
});

test('a Local address goes only where its pods are', () => {
  expect(
    loadsOf(
      l2(),
      ['a', 'b', 'c'].map((name) => node(name)),
      onA(4, { local: true, pods: ['a', 'c'] }),
    ),
  ).toEqual({ a: 2, c: 2 });
});

test('two families and their sharers move as one, and are done when the status follows', () => {
  const store = storeOf(
    lan(['10.1.1.0/24', 'fd00:1::1:0/120']),
    l2(),
    node('a'),
    node('b'),
    service('pinned', { addresses: ['10.1.1.9'], local: true, owner: 'a' }),
    service('dual', { addresses: ['10.1.1.0', 'fd00:1::1:0'], owner: 'a' }),
    service('sharer', { owner: 'a' }),
  );
  const { moves } = planRebalance(store);
  expect(moves).toEqual([
    {
      addresses: ['10.1.1.0', 'fd00:1::1:0'],
      services: ['default/dual', 'default/sharer'],
      from: 'a',
      to: 'b',
    },
  ]);
  const confirm = (name) =>
    put(store, { ...statusObject('ServiceL2Status', name, 'a'), status: { node: 'b' } });
  confirm('dual');
  expect(hasMoved(store, moves[0])).toBe(false);
  confirm('sharer');
  expect(hasMoved(store, moves[0])).toBe(true);
});
