import { expect, test } from 'vitest';
import { renderExplanation } from '../../../cli/explain/render.ts';
import { explain } from '../../../cli/explain/report.ts';
import { targetOf } from '../../../cli/explain/target.ts';
import { parseServiceName } from '../../../cli/service-name.ts';
import { rankCandidates } from '../../../shared/plan/rank.ts';
import { node } from '../../support/cluster.ts';
import { bgp, l2, lan, leader, service, session, situationOf, tooWide, words, workload } from './support.ts';

async function explained(...objects) {
  const situation = await situationOf([leader(), objects]);
  const explanation = explain(targetOf(situation, situation.services.get('default/web')));
  const lines = renderExplanation(explanation);
  expect(tooWide(lines)).toEqual([]);
  // JSON would drop a member that is undefined, and with it the shape that scripts rely on.
  expect(JSON.parse(JSON.stringify(explanation))).toStrictEqual(explanation);
  return { ...explanation, text: words(lines) };
}

const nodes = ['a', 'b', 'c'].map((name) => node(name));
const [first, second, third] = rankCandidates(
  '10.1.1.0',
  ['a', 'b', 'c'].map((name) => ({ node: name, score: 0, running: true, canForward: true })),
).map((each) => each.node);
const rolesIn = ({ announcements }) => announcements[0].nodes.map(({ node, role }) => `${node} ${role}`);

test.each([
  [['web'], undefined],
  [['svc/web'], undefined],
  [['service', 'web'], undefined],
  [['shop/web'], 'shop'],
  [['svc/shop/web'], 'shop'],
])('%j names a Service', (args, namespace) =>
  expect(parseServiceName(args)).toEqual({ namespace, name: 'web' }),
);

test.each([[['web', 'db']], [['a/b/web']], [['svc/']], [['../web']], [['Web']]])('%j does not', (args) => {
  expect(() => parseServiceName(args)).toThrow('does not name one Service');
});

test('an owner that does not rank first keeps the address, and the best other is next', async () => {
  const explanation = await explained(nodes, lan(), l2(), service('web', { owner: third }));
  expect(rolesIn(explanation)).toEqual([`${third} announcing`, `${first} next`, `${second} standby`]);
  expect(explanation.text).toContain('already has the address');
});

test('a drained node goes to the back of the line, and a stopped one out of it', async () => {
  const changed = [
    node(first, { annotations: { 'hailer.dev/drain': 'true' } }),
    node(second),
    node(third),
    node('z', { expired: true }),
  ];
  const explanation = await explained(changed, lan(), l2(), service('web', { owner: second }));
  expect(rolesIn(explanation)).toEqual([
    `${second} announcing`,
    `${third} next`,
    `${first} standby`,
    'z excluded',
  ]);
  expect(explanation.text).toContain('drained, so a last resort');
});

test('a large cluster takes a few rows', async () => {
  const many = Array.from({ length: 200 }, (_, index) => node(`n${index}`));
  const { text } = await explained(
    many,
    lan(),
    l2(),
    service('web', { local: true, pods: ['n1'], owner: 'n1' }),
  );
  expect(text).toContain('n0, n10 and 197 more 0 cannot no usable pod there');
});

test('two families share one path and one table', async () => {
  const dual = service('web', { addresses: ['10.1.1.0', 'fd00:1::1:0'], owner: first });
  const { text, announcements } = await explained(nodes, lan(['10.1.1.0/24', 'fd00:1::1:0/120']), l2(), dual);
  expect(announcements).toHaveLength(2);
  expect(text).toContain(`answers ARP and NDP for it on ${first}`);
  expect(text).toContain('Who announces 10.1.1.0 and fd00:1::1:0');
  expect(text).toContain('[fd00:1::1:0]:80');
});

test('both protocols get a path, and a session that is down is named at its node', async () => {
  const speakers = [
    node('a', { report: { sessions: [session()] } }),
    node('b', { report: { sessions: [session({ state: 'Active' })] } }),
  ];
  const { paths, text, served } = await explained(
    speakers,
    lan(),
    l2(),
    bgp({ aggregationLength: 24 }),
    service('web', { owner: 'b', routes: ['a', 'b'] }),
  );
  expect([served, paths.map(({ via }) => via)]).toEqual([true, ['layer2', 'bgp']]);
  expect(text).toContain('announces 10.1.1.0/24 from 1 node');
  expect(text).toContain('b 0 waits no session carries it to tor');
});

test('says why each other pool was passed over', async () => {
  const pools = [
    lan(undefined, { serviceAllocation: { priority: 5, namespaces: ['default'] } }),
    lan(['10.1.2.0/24'], {}, 'general'),
    lan(['10.1.3.0/24'], { serviceAllocation: { namespaces: ['shop'] } }, 'shop'),
    lan(['fd00:1::1:0/120'], {}, 'six'),
    lan(['10.1.4.0/24'], { serviceAllocation: { priority: 1, namespaces: ['default'] } }, 'newer'),
  ];
  const { addresses, otherPools } = await explained(nodes, pools, l2(), service('web', { owner: 'a' }));
  expect(addresses[0].why).toContain('with priority 5');
  expect(Object.fromEntries(otherPools.map(({ name, why }) => [name, why]))).toEqual({
    general: 'it ranks below pool lan',
    newer: 'it could serve, but a Service is not renumbered for a better pool',
    shop: 'pool "shop" does not admit namespace default',
    six: 'it has no IPv4 range',
  });
});

test('names the Services that share the address', async () => {
  const annotations = { 'metallb.io/allow-shared-ip': 'edge' };
  const other = service('other', { owner: 'a', annotations, spec: { ports: [{ port: 443 }] } });
  const { text } = await explained(nodes, lan(), l2(), service('web', { owner: 'a', annotations }), other);
  expect(text).toContain('It shares the address with default/other under the key "edge".');
});

test.each([
  ['no address', [service('web', { addresses: [] })], 'NoPool', 'Hailer controller'],
  ['no pod', [lan(), l2(), service('web', { pods: [] })], 'NoEndpoints', 'Hailer speaker'],
  [
    'no such interface',
    [lan(), l2({ interfaces: ['eth9'] }), service('web')],
    'NoInterface',
    'Hailer speaker',
  ],
  ['no session', [lan(), bgp(), service('web')], 'BGPSessionDown', 'Hailer speaker'],
  [
    'a NodePort without pods',
    [service('web', { addresses: [], pods: [], spec: { type: 'NodePort' } })],
    'NoEndpoints',
    'kube-proxy',
  ],
])('with %s, the cause comes first and the path ends where it breaks', async (_, objects, reason, by) => {
  const { served, findings, paths, text } = await explained(nodes, objects);
  expect([served, findings[0].reason]).toEqual([false, reason]);
  expect(findings[0].commands).not.toEqual([]);
  expect(paths[0].steps.at(-1)).toMatchObject({ by, works: false });
  expect(text.indexOf('Cause')).toBeLessThan(text.indexOf('Path of a packet'));
});

test('terminating pods are the destination only when no other is ready', async () => {
  const usable = async (options) =>
    (await explained(nodes, lan(), l2(), service('web', options))).pods.map((pod) => pod.usable);
  expect(await usable({ pods: ['a'], dying: ['b'] })).toEqual([true, false]);
  expect(await usable({ pods: [], dying: ['b'] })).toEqual([true]);
});

test('pods are judged as the speakers judge them, and listed once', async () => {
  const [web, slice] = service('web');
  const endpoints = [
    { nodeName: 'a', addresses: ['10.244.0.1'], conditions: { ready: false, terminating: true } },
  ];
  const slices = ['old', 'new'].map((name) => ({
    ...slice,
    metadata: { ...slice.metadata, name },
    endpoints,
  }));
  const { pods } = await explained(nodes, lan(), l2(), web, slices);
  expect(pods).toMatchObject([{ address: '10.244.0.1', state: 'terminating', usable: true }]);
});

test('the pods of an earlier Service of that name are not listed', async () => {
  const [web, slice] = service('web');
  const ownerReferences = [{ kind: 'Service', name: 'web', uid: 'earlier' }];
  const left = { ...slice, metadata: { ...slice.metadata, ownerReferences } };
  expect((await explained(nodes, lan(), l2(), web, left)).pods).toEqual([]);
});

test('names the proxy that a Service asks for in place of kube-proxy', async () => {
  const labels = { 'service.kubernetes.io/service-proxy-name': 'other' };
  const unhealthy = node('a', { report: { forwarding: { proxy: 'unhealthy' } } });
  const { paths } = await explained(unhealthy, lan(), l2(), service('web', { owner: 'a', labels }));
  expect(paths[0].steps.at(-1)).toMatchObject({
    by: 'another proxy',
    works: true,
    action: expect.stringContaining('service-proxy-name=other'),
  });
});

test.each([
  [{ spec: { loadBalancerSourceRanges: ['10.7.0.0/16', ' 10.8.0.0/16'] } }],
  [{ annotations: { 'service.beta.kubernetes.io/load-balancer-source-ranges': '10.7.0.0/16, 10.8.0.0/16' } }],
])('says which clients %j lets in', async (options) => {
  const { text } = await explained(nodes, lan(), l2(), service('web', { owner: 'a', ...options }));
  expect(text).toContain('It drops clients outside 10.7.0.0/16 and 10.8.0.0/16');
});

test("a masquerading CNI takes the client's address even under Local", async () => {
  const weave = workload('DaemonSet', 'weave', { image: 'x.test/weave-kube:2.6.0' });
  const { clientAddress } = await explained(
    nodes,
    lan(),
    l2(),
    weave,
    service('web', { local: true, owner: 'a' }),
  );
  expect(clientAddress).toMatchObject({
    preserved: false,
    message: expect.stringContaining('NO_MASQ_LOCAL'),
  });
});

test.each([
  [{ type: 'NodePort' }, 'On every node. ClusterIP 10.96.0.9:80 For pods and nodes only.'],
  [{ type: 'ClusterIP', clusterIPs: ['None'] }, 'Create a second Service'],
  [{ type: 'ExternalName', clusterIPs: undefined, externalName: 'db.test' }, 'a DNS alias for db.test'],
  [{ loadBalancerClass: 'other' }, 'a LoadBalancer of class other'],
])('has no part in %j', async (spec, phrase) => {
  const { managed, text } = await explained(nodes, service('web', { addresses: [], spec }));
  expect(managed).toBe(false);
  expect(text).toContain('Hailer has no part in it.');
  expect(text).toContain(phrase);
});
