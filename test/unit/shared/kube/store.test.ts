import { expect, test, vi } from 'vitest';
import { holder, link, node, put, storeOf } from '../../../support/cluster.ts';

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

const DEEP = `${'['.repeat(20_000)}${']'.repeat(20_000)}`;
const REPORT = 'hailer.dev/report';

function leaseWith(edit) {
  const [, lease] = node('a');
  const { annotations } = lease.metadata;
  const text = annotations[REPORT];
  annotations[REPORT] =
    typeof edit === 'function' ? edit(text) : JSON.stringify({ ...JSON.parse(text), ...edit });
  return lease;
}

test.each([
  ['report.links is not a list', { links: 'eth0' }],
  ['report.links[0].mac is not text', { links: [{ name: 'eth0' }] }],
  ['report.links[0].gateways is not a list', { links: [link('eth0', [], { gateways: '10.1.0.1' })] }],
  ['report.links[0].addresses[0] is not a prefix', (text) => text.replace('"length":16', '"length":33')],
  ['report.conflicts[0].address is not an IP address', { conflicts: [{ address: 'x', mac: '' }] }],
  ['report.survey is not a set of fields', { survey: null }],
  ['report.state is not one of running, restarting', { state: 7 }],
  ['report is nested more than 32 levels deep', (text) => text.replace('"version":""', `"version":${DEEP}`)],
  ['report is nested more than 32 levels deep', (text) => text.replace('{', `{"unknown":${DEEP},`)],
  ['report is not JSON', (text) => text.slice(0, 40)],
  ['report is not a set of fields', () => 'null'],
])('a Lease is ignored and named: %s', (fault, edit) => {
  const store = storeOf(leaseWith(edit));
  expect(store.speakers.size).toBe(0);
  expect([...store.damaged.values()].map(({ cause }) => cause)).toEqual([
    expect.stringContaining(`Lease metallb-system/hailer-speaker-a is damaged and is ignored: ${fault}.`),
  ]);
});

test("a later version's fields are dropped, and the rest of its report counts", () => {
  const store = storeOf(leaseWith({ later: { a: 1 }, links: [{ ...link(), later: true }] }));
  expect(store.speakers.get('a').report).toEqual(storeOf(node('a')).speakers.get('a').report);
});

test('damage is told once however often the Lease is renewed, and ends with a sound report', () => {
  const store = storeOf(node('a'));
  store.onDamage = vi.fn();
  const damaged = leaseWith({ links: 'eth0' });
  put(store, damaged, { ...damaged, spec: { renewTime: new Date(0).toISOString() } });
  expect([store.onDamage.mock.calls.length, store.speakers.get('a').alive]).toEqual([1, true]);
  put(store, node('a'));
  expect(store.damaged.size).toBe(0);
});

test.each([
  ['hailer-survey', { addresses: '{"lan":"10.0.0.1"}' }, 'addresses.lan is not a list'],
  ['hailer-survey', { addresses: `{"lan":[${DEEP}]}` }, 'addresses is nested'],
  ['hailer-rebalance', { moves: '{"\\u001b[2J":"a"}' }, 'moves.?[2J is not valid'],
])('a damaged ConfigMap %s is named', (name, data, fault) => {
  const store = storeOf({ kind: 'ConfigMap', metadata: { name, namespace: 'metallb-system' }, data });
  expect([...store.damaged.values()]).toMatchObject([
    { subject: { name }, cause: expect.stringContaining(fault) },
  ]);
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

test.each([
  ['the Service', [{ kind: 'Service', name: 'web', uid: 'web' }], 1],
  ['another Service of its name', [{ kind: 'Service', name: 'web', uid: 'made-again' }], 0],
  ['an Endpoints object that it mirrors', [{ kind: 'Endpoints', name: 'web', uid: 'other' }], 1],
  ['a Service of another name', [{ kind: 'Service', name: 'api', uid: 'api' }], 1],
])('a slice that is owned by %s', (_, ownerReferences, count) => {
  const [service, slice] = holder('web');
  const store = storeOf(service, { ...slice, metadata: { ...slice.metadata, ownerReferences } });
  expect(store.endpointsOf('default/web').usable.size).toBe(count);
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
