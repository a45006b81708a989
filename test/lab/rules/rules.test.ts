// `--host-rules`, judged by what clients get. node3's kube-proxy is in iptables mode.
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Nftables } from '../../../speaker/host/nftables.ts';
import { layoutOf } from '../../../speaker/rules/layout.ts';
import { RulesTable } from '../../../speaker/rules/table.ts';
import { BusyConnections } from '../harness/busy.ts';
import { linkOf, openIn } from '../host/support.ts';
import {
  bgpAdvertisement,
  eventually,
  type Host,
  l2Advertisement,
  NAMESPACE,
  type Node,
  pool,
  ROUTED_POOL,
  service,
  until,
  useLab,
} from '../index.ts';
import { Bird, routerPeer } from '../routers/index.ts';

const lab = useLab({
  kubeProxy: ['node1', 'node2'],
  hailer: 'controller',
  speakerFlags: ['--bgp-drain-delay=0s'],
});
const [a, b, c] = lab.nodes;
const bird = new Bird(lab.router);
const FLAGS = { flags: ['--host-rules'] };
const BOTH = ['IPv4', 'IPv6'] as const;
/** Each has a Local and a Cluster Service in both families. */
const addresses = { lan: [] as string[], routed: [] as string[] };

const drain = (node: Node, on = true) => node.annotate({ 'hailer.dev/drain': on ? 'true' : null });
const tableOn = async (node: Node, family = 'ip') =>
  (await node.tryRun(`nft list table ${family} hailer`)).stdout;
const pings = async (host: Host, address: string) =>
  (await host.tryRun(['ping', '-c1', '-W1', address])).code === 0;

async function busy(host: Host, to: readonly string[], count = 3) {
  const connections = await BusyConnections.open(host, to, count);
  onTestFinished(() => connections.close());
  return connections;
}

/** Takes longer than any stray segment goes unanswered before it is reset. */
async function expectUnbroken(
  connections: BusyConnections,
  before: Awaited<ReturnType<BusyConnections['echoes']>>,
) {
  const seen = (echoes) => echoes.map(({ pod, client }) => [pod, client]);
  expect(before).toHaveLength(connections.connections.length);
  await sleep(1300);
  expect(seen(await connections.echoes())).toEqual(seen(before));
}

function ownedBy(node: Node, owned = addresses.lan) {
  return eventually(`the client sends to ${node.name}`, async () => {
    for (const ip of owned) expect(await node.speaker.metric('metallb_speaker_announced', { ip })).toBe(1);
    for (const ip of owned) await lab.client.http(ip);
    for (const ip of owned) expect(await lab.client.neighbour(ip)).toBe(node.name);
  });
}

async function onlyOn(...nodes: Node[]) {
  await Promise.all(lab.nodes.map((node) => drain(node, !nodes.includes(node))));
  for (const address of addresses.routed) await bird.waitForPaths(address, nodes);
  await eventually('the router forwards so', async () => {
    for (const address of addresses.routed)
      expect(Object.keys(await bird.forwarding(address))).toHaveLength(nodes.length);
  });
  if (nodes.length === 1) await ownedBy(nodes[0]);
}

function rulesInForce() {
  return eventually('each node would ask both others', async () => {
    for (const node of lab.nodes)
      for (const other of lab.nodes.filter((each) => each !== node))
        expect(await tableOn(node, 'ip6')).toContain(`dup to ${other.ipv6}`);
  });
}

function refusal(host: Host, address: string, port: number): Promise<string> {
  const socket = host.tcpSocket(address, port);
  return new Promise<string>((resolve) => {
    socket
      .on('error', (error: NodeJS.ErrnoException) => resolve(error.code))
      .on('connect', () => resolve('connected'));
  }).finally(() => socket.destroy());
}

beforeAll(async () => {
  await Promise.all([
    c.startKubeProxy(['--proxy-mode=iptables']),
    bird.start({ neighbors: lab.nodes.map(({ ipv4 }) => ({ address: ipv4, families: [4, 6] })) }),
  ]);
  await Promise.all([lab.startSpeakers(FLAGS), lab.applyPools(pool(), pool('routed', ROUTED_POOL))]);
  await lab.apply(
    l2Advertisement('l2', { ipAddressPools: ['lan'] }),
    bgpAdvertisement('bgp', { ipAddressPools: ['routed'] }),
    routerPeer(lab.router.ipv4, { dualStackAddressFamily: true }),
  );
  for (const name of ['lan', 'routed'] as const)
    for (const policy of ['Local', 'Cluster'] as const) {
      const spec = service(`${name}-${policy.toLowerCase()}`, { pool: name, policy, families: BOTH });
      addresses[name].push(...(await lab.deploy(spec, lab.nodes)));
    }
  await rulesInForce();
});

afterEach(() => lab.heal());

describe('open connections survive', () => {
  test('two drains in a row, and drain counts and awaits them', async () => {
    await onlyOn(a);
    const onA = await busy(lab.client, addresses.lan);
    const routed = await busy(lab.remote, addresses.routed);
    const [fromA, fromRouter] = [await onA.echoes(), await routed.echoes()];
    expect(fromA[0]).toMatchObject({ node: a.name, client: lab.client.ipv4 });
    await onlyOn(c);
    const onC = await busy(lab.remote, addresses.lan);
    const fromC = await onC.echoes();
    await onlyOn(b);
    expect((await lab.client.http(addresses.lan[0])).node).toBe(b.name);
    await Promise.all([
      expectUnbroken(onA, fromA),
      expectUnbroken(onC, fromC),
      expectUnbroken(routed, fromRouter),
    ]);

    expect(JSON.parse((await lab.hailer(['drain', a.name, '-o', 'json'])).stdout).connections).toBe(24);
    await eventually('the count is in', async () =>
      expect((await lab.report(c)).hostRules.connections).toBe(12),
    );
    const impatient = await lab.hailer(['drain', c.name, '--wait', '--timeout=1s']);
    expect(impatient).toMatchObject({ code: 1, stdout: expect.stringContaining('12 connections') });
    const waiting = lab.hailer(['drain', c.name, '--wait', '-o', 'json']);
    onC.close();
    expect(JSON.parse((await waiting).stdout)).toMatchObject({ ending: 'done', connections: 0 });
  });

  test('a Local pod that terminates but still serves, and a rebalance', async () => {
    const local = addresses.lan.slice(0, 2);
    await onlyOn(a);
    await Promise.all([b, c].map((node) => drain(node, false)));
    const connections = await busy(lab.client, addresses.lan);
    const before = await connections.echoes();
    await lab.placePods('lan-local', [{ node: a, state: 'serving' }, b]);
    await ownedBy(b, local);
    expect((await lab.client.http(local[1])).node).toBe(b.name);
    await lab.placePods('lan-local', lab.nodes);

    const moves = Object.fromEntries(addresses.lan.map((address) => [address, c.name]));
    await lab.apply({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'hailer-rebalance', namespace: NAMESPACE },
      data: { moves: JSON.stringify(moves) },
    });
    onTestFinished(async () => void (await lab.api.delete('ConfigMap', `${NAMESPACE}/hailer-rebalance`)));
    await ownedBy(c);
    await expectUnbroken(connections, before);
  });

  test('a third BGP path, while its peer restarts', async () => {
    await onlyOn(a, c);
    const connections = await busy(lab.remote, addresses.routed, 10);
    const before = await connections.echoes();
    await onlyOn(a, b, c);
    await a.speaker.stop('SIGKILL');
    onTestFinished(() => lab.startSpeakers(FLAGS));
    await expectUnbroken(connections, before);
    await a.speaker.start(FLAGS);
    await expectUnbroken(connections, before);
  });

  test('an owner that is silent for a second and returns', async () => {
    await onlyOn(a);
    await Promise.all([b, c].map((node) => drain(node, false)));
    const connections = await busy(lab.client, addresses.lan);
    const before = await connections.echoes();
    await a.link.stall(1000);
    await until(
      'the address has moved',
      async () => (await lab.client.neighbour(addresses.lan[0])) !== a.name,
    );
    expect(await connections.broken()).toBe(0);
    await expectUnbroken(connections, before);
  });
});

test("a dead owner's connections are reset, while a former owner's go on", async () => {
  await onlyOn(a);
  const onA = await busy(lab.client, addresses.lan.slice(0, 2));
  const before = await onA.echoes();
  await onlyOn(b);
  await drain(c, false);
  const onB = await busy(lab.client, addresses.lan);
  await b.link.cut();
  for (const reason of await onB.ended()) expect(reason).toMatch(/ECONNRESET|EPIPE/);
  await expectUnbroken(onA, before);
});

test('a node that routes a segment back onto the link redirects no client to a stale MAC', async () => {
  await onlyOn(b);
  const address = addresses.lan.find((each) => each.includes(':')) as string;
  const connections = await busy(lab.client, [address], 1);
  const seen = await lab.client.capture('icmp6 and ip6[40] = 137');
  await b.ip(`neighbour replace ${address} dev eth0 lladdr 02:00:00:00:de:ad nud permanent`);
  // Segments that no NAT has touched, like those that conntrack calls invalid.
  await b.nft(
    `add table ip6 test; add chain ip6 test raw { type filter hook prerouting priority raw; }; add rule ip6 test raw ip6 daddr ${address} notrack counter`,
  );
  onTestFinished(() => b.ip(`neighbour delete ${address} dev eth0`).then(() => undefined));
  await until('two have come', async () =>
    /packets ([2-9]|\d\d)/.test((await b.tryRun('nft list table ip6 test')).stdout),
  );
  await b.nft('delete table ip6 test');
  expect(await lab.client.neighbour(address)).toBe(b.name);
  expect(await seen.stop()).toEqual([]);
  connections.close();
});

test('ping is answered, other ports are refused, and nothing loops', async () => {
  await onlyOn(b);
  b.listen(createServer(), '::', 2222);
  const all = [...addresses.lan, ...addresses.routed];
  const capture = await b.capture('outbound and (dst port 81 or dst port 2222)');
  for (const address of all) {
    expect(await pings(lab.remote, address)).toBe(true);
    for (const port of [81, 2222]) expect(await refusal(lab.remote, address, port)).toBe('ECONNREFUSED');
  }
  for (const address of addresses.routed.slice(0, 2))
    await expect(lab.remote.udp(address, 81)).rejects.toThrow('ECONNREFUSED');
  expect(await capture.stop()).toEqual([]);
});

test('delivery probes are answered through the rules', async () => {
  const answered = () => a.speaker.metric('hailer_delivery_probes_total', { outcome: 'answered' });
  const before = await answered();
  await until('one more is answered', async () => (await answered()) > before);
});

test("an ICMP error for path MTU reaches the connection's pod, also after a move", async () => {
  await onlyOn(a);
  const far = await lab.addHost('far', lab.wan);
  const local = addresses.lan.slice(0, 2);
  const sockets = await Promise.all(local.map((address) => far.connect(address)));
  await lab.router.ip(
    `route add ${far.ipv4} dev eth1 mtu lock 1300`,
    `route add ${far.ipv6} dev eth1 mtu lock 1300`,
  );
  await onlyOn(b);
  for (const socket of sockets) expect((await socket.ping('x'.repeat(5000))).node).toBe(a.name);
  for (const address of [far.ipv4, far.ipv6])
    expect(
      await a.podHost.ip(
        `route get ${address} from ${(await a.pod())[address === far.ipv4 ? 'IPv4' : 'IPv6']}`,
      ),
    ).toContain('mtu 1300');
});

test("a pool address that is a node's own is left alone, and one that is no longer announced leaves the rules", async () => {
  await lab.applyPools(pool('own', [`${b.ipv4}/32`], { autoAssign: false }));
  await lab.apply(l2Advertisement('own', { ipAddressPools: ['own'] }));
  await lab.deploy(service('own', { addresses: [b.ipv4] }), [b]);
  const [brief] = await lab.deploy(service('brief', { pool: 'routed' }), [b]);
  await until('the address answers ping', () => pings(lab.remote, brief));
  await until('the Service answers', () => lab.client.http(b.ipv4));
  b.listen(createServer(), b.ipv4, 2223);
  expect(await refusal(lab.client, b.ipv4, 2223)).toBe('connected');
  await lab.api.delete('Service', 'own');
  await lab.placePods('brief', []);
  await eventually('it has left', async () =>
    expect(await b.run('nft list set ip hailer addresses')).not.toContain(brief),
  );
});

test('replies leave by the link that the client came by, under strict rp_filter', async () => {
  const dmz = await lab.addSegment('dmz');
  const gateway = await lab.addHost('gateway', dmz);
  const outside = await lab.addSegment('outside');
  const visitor = await lab.addHost('visitor', outside);
  gateway.sysctl({ 'net.ipv4.ip_forward': 1, 'net.ipv6.conf.all.forwarding': 1 });
  await visitor.routeVia(await gateway.addLink(outside));
  await b.addLink(dmz);
  b.sysctl({ 'net.ipv4.conf.all.rp_filter': 1 });
  await b.ip(
    `route add default via ${gateway.ipv4} metric 2000`,
    `route add ::/0 via ${gateway.ipv6} metric 2000`,
  );
  await lab.applyPools(pool('dmz', ['10.3.1.0/24', 'fd00:3::1:0/120'], { autoAssign: false }));
  await lab.apply(l2Advertisement('dmz', { ipAddressPools: ['dmz'] }));
  for (const [policy, pod] of [
    ['Local', b],
    ['Cluster', a],
  ] as const) {
    const spec = service(`dmz-${policy.toLowerCase()}`, { pool: 'dmz', policy, families: BOTH });
    for (const address of await lab.deploy(spec, [pod])) {
      expect((await until(`${address} answers`, () => visitor.http(address, 80, 500))).node).toBe(pod.name);
      expect(await pings(visitor, address)).toBe(true);
      expect(await refusal(visitor, address, 81)).toBe('ECONNREFUSED');
    }
  }

  // The kernel keeps its default route on a link without carrier.
  await b.link.dropCarrier();
  await eventually('the rules have followed', async () =>
    expect(await b.run('ip rule')).not.toContain(`iif ${b.link.name}`),
  );
  for (const address of await lab.addresses('dmz-local'))
    expect((await visitor.http(address)).node).toBe(b.name);
  await b.link.restore();
});

test('10,000 addresses go into the kernel in one transaction', async () => {
  const host = await lab.addHost('crowded');
  const table = new RulesTable(
    6,
    openIn(host, () => new Nftables()),
  );
  for (let index = 1; index <= 10_000; index++)
    table.set(`fd00:9::${index.toString(16)}`, [{ protocol: 'TCP', port: 443 }]);
  await table.write(layoutOf(6, { links: [linkOf(host)], peers: [], routers: [] }), []);
  expect((await host.run('nft list set ip6 hailer ports')).match(/tcp \. 443/g)).toHaveLength(10_000);
});

test('the rules return after a flush, and nft can load what it lists', async () => {
  const listed = await tableOn(b);
  await b.nft('delete table ip hailer\nflush table ip6 hailer');
  await rulesInForce();
  expect(await tableOn(b)).toContain(addresses.lan[0]);
  await (await lab.addHost('restorer')).nft(
    listed.replace(/"(eth1|mgmt0)"/g, '"lo"').replace(/elements = {[^}]*}/g, ''),
  );
});

test('the rules outlive a restart, and go with the DaemonSet or the flag', async () => {
  const traces = async (node: Node) =>
    [
      await node.run(
        'nft list tables; ip rule; ip -6 rule; ip route show table all; grep -h . /proc/sys/net/ipv?/neigh/eth0/retrans_time_ms',
      ),
    ]
      .join()
      .match(/hailer|proto 72|table 72\d\d|^180$/gm) ?? [];
  const labels = { app: 'speaker' };
  const containers = [{ name: 'speaker', image: 'hailer', args: ['speaker', '--host-rules'] }];
  const metadata = { name: 'speaker', namespace: NAMESPACE };
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata };
  await lab.apply(
    {
      apiVersion: 'apps/v1',
      kind: 'DaemonSet',
      metadata,
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
    },
    { ...rbac, kind: 'Role', rules: [{ apiGroups: ['apps'], resources: ['daemonsets'], verbs: ['get'] }] },
    {
      ...rbac,
      kind: 'RoleBinding',
      roleRef: { kind: 'Role', name: 'speaker' },
      subjects: [{ kind: 'Group', name: 'system:serviceaccounts' }],
    },
  );
  const managed = { flags: ['--host-rules', '--daemon-set=speaker'] };
  await b.speaker.restart('SIGTERM', managed);
  await b.speaker.stop();
  expect(new Set(await traces(b))).toEqual(
    new Set(['hailer', 'proto 72', 'table 7249', 'table 7248', '180']),
  );
  await b.speaker.start(managed);
  await lab.api.delete('DaemonSet', `${NAMESPACE}/speaker`);
  await Promise.all([
    b.speaker.stop(),
    a.speaker.restart('SIGKILL', { capabilities: ['net_raw', 'net_admin'] }),
  ]);
  expect([await traces(a), await traces(b)]).toEqual([[], []]);
  expect(await b.run('nft list tables')).toContain('kube-proxy');
  await eventually('nobody asks a node without rules', async () =>
    expect(await tableOn(c)).not.toContain('dup to 10.'),
  );
});

test('without the capability the speaker says so, and where kube-proxy never ran it changes nothing', async () => {
  await b.speaker.start({ ...FLAGS, capabilities: ['net_raw'], wait: false });
  expect(await b.speaker.process.exited).toMatchObject({ code: 2 });
  expect(b.speaker.process.lines.join()).toContain('--host-rules needs the NET_ADMIN capability');

  const node = await lab.addNode({ kubeProxy: false });
  await node.speaker.start(FLAGS);
  await eventually('it reports why', async () =>
    expect((await lab.report(node)).hostRules).toMatchObject({
      inForce: false,
      fault: { reason: 'HostRulesBypassed' },
    }),
  );
  expect(await node.run('nft list ruleset')).toBe('');

  // As it would be had kube-proxy run there, and died over 30 s ago.
  await node.speaker.stop();
  const report = await lab.report(node);
  report.forwarding.proxyFault = 'closed';
  const annotations = { 'hailer.dev/report': JSON.stringify(report) };
  await lab.api.patch('Lease', `hailer-speaker-${node.name}`, { metadata: { annotations } });
  await node.speaker.start(FLAGS);
  await eventually('its connections would survive a move', async () =>
    expect(await lab.report(node)).toMatchObject({
      forwarding: { proxy: 'absent' },
      hostRules: { inForce: true },
    }),
  );
});
