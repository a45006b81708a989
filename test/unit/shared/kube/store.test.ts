import { expect, test, vi } from 'vitest';
import { holder, node, put, storeOf } from '../../../support/cluster.ts';

test('a Lease expires by the time watched, and an outage gives it its time back', () => {
  const store = storeOf(node('a'));
  store.ageLeases(39_000);
  store.excuseLeases();
  store.ageLeases(39_000);
  expect(store.speakers.get('a').alive).toBe(true);
  store.ageLeases(1000);
  store.excuseLeases();
  expect(store.speakers.get('a').alive).toBe(false);
});

test('a renewal revives a speaker whatever its clock says', () => {
  const [, lease] = node('a', { expired: true });
  const store = storeOf(lease);
  expect(store.speakers.get('a').alive).toBe(false);
  put(store, { ...lease, spec: { ...lease.spec, renewTime: new Date(10_000).toISOString() } });
  expect(store.speakers.get('a').alive).toBe(true);
});

test.each([
  ['no list of links', { links: 7 }],
  ['a link without addresses', { links: [{ name: 'eth0' }] }],
  ['a conflict that is not an address', { conflicts: [{ address: 'x', mac: '' }] }],
  ['no survey', { survey: null }],
])('a report with %s is ignored', (_, report) => {
  expect(storeOf(node('a', { report })).speakers.size).toBe(0);
});

test('an identical object is no change', () => {
  const store = storeOf(holder('web'));
  store.listener = { onService: vi.fn(), onEndpoints: vi.fn() };
  put(store, holder('web', { pods: ['b'] }));
  expect(store.listener.onService).not.toHaveBeenCalled();
  expect(store.listener.onEndpoints.mock.calls).toEqual([['default/web']]);
});

test('a Service that is no LoadBalancer is not kept', () => {
  const store = storeOf(holder('web'));
  put(store, {
    kind: 'Service',
    metadata: { name: 'web', namespace: 'default' },
    spec: { type: 'NodePort' },
  });
  expect([store.services.size, [...store.addresses()]]).toEqual([0, []]);
});

test('slices of one family add up, and a dual-stack pod counts once', () => {
  const [, slice] = holder('web', { pods: ['a', 'a'] });
  const named = (name, addressType) => ({ ...slice, addressType, metadata: { ...slice.metadata, name } });
  const store = storeOf(slice, named('more', 'IPv4'), named('v6', 'IPv6'));
  expect(store.endpointsOf('default/web').usable).toEqual(new Map([['a', 4]]));
});

test('an endpoint without conditions is ready, and one without an address is not', () => {
  const [, slice] = holder('web');
  const endpoints = [
    { nodeName: 'a', addresses: ['10.244.0.1'] },
    { nodeName: 'b', addresses: [] },
  ];
  expect([
    ...storeOf({ ...slice, endpoints })
      .endpointsOf('default/web')
      .usable.keys(),
  ]).toEqual(['a']);
});

test.each([
  [{ ready: false, terminating: true }, 1],
  [{ ready: false, terminating: true, serving: false }, 0],
  [{ ready: false }, 0],
  [{ ready: false, serving: true }, 0],
  [{ ready: true, serving: false, terminating: true }, 1],
])('an endpoint with conditions %j counts as %i', (conditions, count) => {
  const [, slice] = holder('web');
  const endpoints = [{ nodeName: 'a', addresses: ['10.244.0.1'], conditions }];
  expect(storeOf({ ...slice, endpoints }).endpointsOf('default/web').usable.size).toBe(count);
});

test('a slice of DNS names gives no endpoints, as no service proxy forwards to them', () => {
  const [, slice] = holder('web');
  const named = { ...slice, addressType: 'FQDN', endpoints: [{ addresses: ['db.example.test'] }] };
  expect(storeOf(named).endpointsOf('default/web').usable.size).toBe(0);
});
