// From MetalLB's YAML to the routers' tables, and on to the pods. FRR is the gateway; BIRD peers by iBGP.
import { createServer } from 'node:http';
import { afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import {
  bgpAdvertisement,
  eventually,
  l2Advertisement,
  metallb,
  NAMESPACE,
  type Node,
  pool,
  ROUTED_POOL,
  service,
  until,
  useLab,
} from '../index.ts';
import { Bird, CLUSTER_ASN, Frr, GoBgp, routerPeer } from '../routers/index.ts';
import { watchKernelRoutes } from './kernel-routes.ts';

const lab = useLab({ speakerFlags: ['--bgp-drain-delay=2s', '--bgp-restart-time=5m', '--log-level=debug'] });
const [a, b, c] = lab.nodes;
const frr = new Frr(lab.router);
const bird = new Bird(lab.client);
let gobgp: GoBgp;

const BOTH = ['IPv4', 'IPv6'] as const;
const SESSIONS = 4;
const on = ({ name }: Node) => ({ nodeSelectors: [{ matchLabels: { 'kubernetes.io/hostname': name } }] });
const annotated = (annotations) => ({ annotations });
const frrPeer = (spec = {}) => routerPeer(lab.router.ipv4, { enableGracefulRestart: true, ...spec }, 'frr');
const everywhere = (value) => [value, value, value];

function startGoBgp(neighbor = {}) {
  return gobgp.start({ neighbors: [{ address: a.ipv4, ...neighbor }] });
}

function goBgpPeer(spec = {}) {
  return routerPeer(gobgp.host.ipv4, { ...on(a), ...spec }, 'gobgp');
}

function allUp() {
  return eventually('every session is up', async () => {
    const counts = await Promise.all(
      lab.nodes.map(({ speaker }) => speaker.metric('metallb_bgp_session_up')),
    );
    expect(counts).toEqual([SESSIONS, SESSIONS - 1, SESSIONS - 1]);
  });
}

function sessionCondition(node: Node, peer: string, reason: string) {
  return until(`${node.name} reports ${reason} for ${peer}`, async () => {
    const { status } = await lab.api.get('ConfigurationState', `speaker-${node.name}`);
    const condition = status.conditions.find(({ type }) => type === `bgp.hailer.dev/${peer}`);
    if (condition?.reason !== reason) throw new Error(JSON.stringify(condition));
    return condition;
  });
}

function announced(name: string, reason: string) {
  return until(`${name} is ${reason}`, async () => {
    const condition = await lab.condition(name, 'Announced');
    if (condition?.reason !== reason) throw new Error(JSON.stringify(condition));
    return condition;
  });
}

/** Polls until a hundred new connections from behind the router reach just these nodes. */
function reaches(address: string, nodes: readonly Node[]) {
  return eventually(`${address} reaches ${nodes.map(({ name }) => name)}`, async () => {
    const answers = [];
    while (answers.length < 100) answers.push(await lab.remote.http(address));
    expect(new Set(answers.map(({ node }) => node))).toEqual(new Set(nodes.map(({ name }) => name)));
    expect(new Set(answers.map(({ client }) => client))).toEqual(
      new Set([address.includes(':') ? lab.remote.ipv6 : lab.remote.ipv4]),
    );
  });
}

beforeAll(async () => {
  gobgp = new GoBgp(await lab.addHost('gobgp'));
  await Promise.all([
    frr.start({ neighbors: lab.nodes.flatMap((node) => [node, { address: node.ipv6 }]) }),
    bird.start({
      asn: CLUSTER_ASN,
      neighbors: lab.nodes.map(({ ipv4 }) => ({ address: ipv4, families: [4, 6] })),
    }),
    startGoBgp(),
  ]);
  await lab.apply(
    pool('routed', ROUTED_POOL),
    frrPeer(),
    routerPeer(lab.router.ipv6, { enableGracefulRestart: true }, 'frr6'),
    routerPeer(
      lab.client.ipv4,
      { peerASN: undefined, dynamicASN: 'internal', dualStackAddressFamily: true },
      'bird',
    ),
    goBgpPeer(),
  );
  await allUp();
});

afterEach(async () => {
  for (const kind of ['Service', 'EndpointSlice'])
    await lab.api.deleteAll(kind, { fieldSelector: 'metadata.name!=kubernetes' });
  await lab.api.deleteAll('BGPAdvertisement');
  for (const router of [frr, bird])
    await eventually('every route is withdrawn', async () => expect(await router.prefixes()).toEqual([]));
});

test('every node announces a Cluster Service to its peers, and status and metrics say so', async () => {
  await lab.apply(bgpAdvertisement());
  const addresses = await lab.deploy(service('web', { families: BOTH }), [b]);
  for (const address of addresses) {
    expect(await frr.waitForPaths(address, lab.nodes)).toMatchObject(everywhere({ asPath: [CLUSTER_ASN] }));
    expect(await bird.waitForPaths(address, lab.nodes)).toMatchObject(
      everywhere({ asPath: [], localPref: 100 }),
    );
    await until(`${address} answers`, async () => (await lab.remote.http(address)).node === b.name);
  }
  await gobgp.waitForPaths(addresses[0], [a]);
  expect(await gobgp.prefixes()).toHaveLength(1);

  await announced('web', 'Announced');
  await eventually('each node has a status', async () => {
    const statuses = await lab.api.list('ServiceBGPStatus', { labelSelector: 'metallb.io/service-name=web' });
    expect(Object.fromEntries(statuses.map(({ status }) => [status.node, status.peers]))).toEqual({
      node1: ['bird', 'frr', 'frr6', 'gobgp'],
      node2: ['bird', 'frr', 'frr6'],
      node3: ['bird', 'frr', 'frr6'],
    });
  });
  expect(await sessionCondition(a, 'frr', 'Established')).toMatchObject({ status: 'True' });

  const samples = (await b.speaker.metrics()).filter(
    ({ name, labels }) => name.startsWith('metallb_bgp_') && labels.peer === `${lab.client.ipv4}:179`,
  );
  expect(samples[0].labels.vrf).toBe('default');
  const some = expect.toSatisfy((value) => value > 0);
  expect(
    Object.fromEntries(samples.map(({ name, value }) => [name.replace('metallb_bgp_', ''), value])),
  ).toEqual({
    session_up: 1,
    announced_prefixes_total: 2,
    pending_prefixes_total: 0,
    received_prefixes_total: 0,
    updates_total: some,
    updates_total_received: some,
    opens_sent: some,
    opens_received: some,
    notifications_sent: 0,
    keepalives_sent: some,
    keepalives_received: some,
    route_refresh_sent: 0,
    total_sent: some,
    total_received: some,
  });
  expect(
    await b.speaker.metric('metallb_speaker_announced', { protocol: 'bgp', service: 'default/web' }),
  ).toBe(2);

  await lab.api.delete('Service', 'web');
  await until('the statuses go', async () => (await lab.api.list('ServiceBGPStatus')).length === 0);
});

test('under Local, a client reaches the pods over ECMP with its own address, and routes follow the pods', async () => {
  await lab.apply(bgpAdvertisement());
  const addresses = await lab.deploy(service('web', { policy: 'Local', families: BOTH }), [a, b]);
  for (const address of addresses) {
    await frr.waitForPaths(address, [a, b]);
    await reaches(address, [a, b]);
  }
  await lab.placePods('web', [{ node: a, state: 'unready' }, { node: b, state: 'serving' }, c]);
  await frr.waitForPaths(addresses[0], [c]);
  await reaches(addresses[0], [c]);
  // kube-proxy's health check port says 503 for these, and a has to start its route.
  await lab.placePods(
    'web',
    [a, c].map((node) => ({ node, state: 'serving' })),
  );
  await frr.waitForPaths(addresses[0], [a, c]);
  await reaches(addresses[0], [a, c]);
  await lab.placePods('web', []);
  await frr.waitForPaths(addresses[0], []);
});

test("weighted ECMP gives each node its pods' share in the router's kernel", async () => {
  await lab.apply(bgpAdvertisement('bgp', {}, annotated({ 'hailer.dev/weighted-ecmp': 'true' })));
  const [address] = await lab.deploy(service('web', { policy: 'Local' }), [a, a, a, b]);
  const hasRatio = (ratio: number) =>
    eventually(`the weights are ${ratio} to 1`, async () => {
      const weights = await frr.forwarding(address);
      expect(weights[a.ipv4] / weights[b.ipv4]).toBeCloseTo(ratio, 1);
    });
  await hasRatio(3);
  await lab.placePods('web', [a, b, b, b, b]);
  await hasRatio(1 / 4);
});

describe('advertisements', () => {
  test('communities unite, aliases resolve, and the annotations prepend and set MED, all live', async () => {
    await lab.apply(
      metallb('Community', 'names', {
        communities: [
          { name: 'gold', value: '64512:7' },
          { name: 'big', value: 'large:64512:1:2' },
        ],
      }),
      bgpAdvertisement('one', { communities: ['gold', 'big'] }),
      bgpAdvertisement('two', { communities: ['64512:8'] }),
    );
    const [address] = await lab.deploy(service('web', { policy: 'Local' }), [a]);
    const shows = (routers, path) =>
      eventually('the path arrives', async () => {
        for (const router of routers) expect(await router.paths(address)).toMatchObject([path]);
      });
    await shows([frr, bird, gobgp], { communities: ['64512:7', '64512:8'], largeCommunities: ['64512:1:2'] });
    await lab.apply(
      bgpAdvertisement('two', {}, annotated({ 'hailer.dev/med': '40', 'hailer.dev/as-path-prepend': '2' })),
    );
    await shows([frr, gobgp], { communities: ['64512:7'], med: 40, asPath: everywhere(CLUSTER_ASN) });
    await shows([bird], { med: 40, asPath: [] });
  });

  test('a /32 with localPref and a /27 without are both sent, and the aggregate lasts as long as any Service', async () => {
    await lab.apply(
      bgpAdvertisement('host', { localPref: 300 }),
      bgpAdvertisement('block', { aggregationLength: 27, aggregationLengthV6: 120 }),
    );
    await lab.deploy(service('one', { addresses: ['10.200.0.33'], policy: 'Local' }), [a]);
    await lab.deploy(
      service('two', { addresses: ['10.200.0.34', 'fd00:200::34'], families: BOTH, policy: 'Local' }),
      [a],
    );
    expect(await bird.waitForPaths('10.200.0.33', [a])).toMatchObject([{ localPref: 300 }]);
    expect(await bird.waitForPaths('10.200.0.32/27', [a])).toMatchObject([{ localPref: 100 }]);
    await bird.waitForPaths('fd00:200::/120', [a]);
    await lab.api.delete('Service', 'two');
    await eventually('only its routes go', async () =>
      expect(await bird.prefixes()).toEqual(['10.200.0.32/27', '10.200.0.33/32']),
    );
  });

  test('select peers, nodes and Services', async () => {
    const tier = (name: string) => ({ serviceSelectors: [{ matchLabels: { tier: name } }] });
    await lab.apply(
      bgpAdvertisement('public', { peers: ['frr'], ...tier('public'), ...on(b) }),
      bgpAdvertisement('inner', { peers: ['bird'], ...tier('inner') }),
    );
    const [outer] = await lab.deploy(service('outer', { labels: { tier: 'public' } }), [a]);
    const [inner] = await lab.deploy(service('inner', { labels: { tier: 'inner' } }), [a]);
    await Promise.all([frr.waitForPaths(outer, [b]), bird.waitForPaths(inner, lab.nodes)]);
    expect([await frr.prefixes(), await bird.prefixes()]).toEqual([[`${outer}/32`], [`${inner}/32`]]);
    await lab.api.patch('Service', 'outer', { metadata: { labels: { tier: 'inner' } } });
    await Promise.all([frr.waitForPaths(outer, []), bird.waitForPaths(outer, lab.nodes)]);
  });

  test('one address can be announced by BGP and by ARP', async () => {
    await lab.apply(
      pool('lan', undefined, { autoAssign: false }),
      bgpAdvertisement(),
      l2Advertisement('l2', { ipAddressPools: ['lan'], ...on(c) }),
    );
    const [address] = await lab.deploy(service('web', { pool: 'lan' }), [a]);
    await frr.waitForPaths(address, lab.nodes);
    expect(await lab.owner(address)).toBe(c);
  });
});

describe('nodes', () => {
  test('an excluded or unreachable node withdraws its routes and keeps its sessions', async () => {
    const EXCLUDE = 'node.kubernetes.io/exclude-from-external-load-balancers';
    await lab.apply(bgpAdvertisement());
    const [address] = await lab.deploy(service('web'), [c]);
    await Promise.all([a.label({ [EXCLUDE]: '' }), b.setCondition('NetworkUnavailable', true)]);
    await frr.waitForPaths(address, [c]);
    expect(await frr.established()).toHaveLength(6);
    await lab.apply(bgpAdvertisement('bgp', {}, annotated({ 'hailer.dev/allow-control-plane': 'true' })));
    await frr.waitForPaths(address, [a, c]);
    await Promise.all([a.label({ [EXCLUDE]: null }), b.setCondition('NetworkUnavailable', false)]);
    await frr.waitForPaths(address, lab.nodes);
  });

  test('a drained node tags its routes 65535:0, then withdraws them', async () => {
    await lab.apply(bgpAdvertisement());
    const [address] = await lab.deploy(service('web', { policy: 'Local' }), [a, b]);
    await frr.waitForPaths(address, [a, b]);
    await reaches(address, [a, b]);
    const capture = await lab.router.capture(`src ${a.ipv4} and dst ${lab.router.ipv4} and tcp port 179`);
    await a.annotate({ 'hailer.dev/drain': 'true' });
    await eventually('the router avoids the tagged route', async () => {
      expect(await frr.forwarding(address)).toEqual({ [b.ipv4]: 1 });
    });
    await frr.waitForPaths(address, [b]);
    await capture.stop();
    const fields = [
      'bgp.nlri_prefix',
      'bgp.update.path_attribute.community_wellknown',
      'bgp.withdrawn_prefix',
    ];
    expect(await capture.tshark('bgp.type == 2', fields)).toEqual([
      `${address}\t0xffff0000\t`,
      `\t\t${address}`,
    ]);
    await a.annotate({ 'hailer.dev/drain': null });
    expect(await frr.waitForPaths(address, [a, b])).toMatchObject([{ communities: [] }, {}]);
  });

  test('a speaker that restarts withdraws nothing under graceful restart, and says goodbye without it', async () => {
    await lab.apply(bgpAdvertisement());
    const [address] = await lab.deploy(service('web', { policy: 'Local' }), [b]);
    await Promise.all([
      frr.waitForPaths(address, [b]),
      bird.waitForPaths(address, [b]),
      reaches(address, [b]),
    ]);
    const stream = await lab.remote.stream(address);
    const notifications = async () => (await frr.neighbor(b.ipv4)).messageStats.notificationsRecv;
    const before = await notifications();
    const monitor = await watchKernelRoutes(lab.router);
    expect((await frr.neighbor(b.ipv4)).gracefulRestartInfo.timers.receivedRestartTimer).toBe(300);

    await b.speaker.stop();
    await bird.waitForPaths(address, []);
    expect(await bird.birdc('show protocols all neighbor1')).toContain('Hailer is stopping on node2');
    await until('FRR holds the route as stale', async () => (await frr.paths(address))[0].stale);

    const proxy = lab.faultProxy();
    const held = proxy.hold(/^GET \/api\/v1\/services/);
    await b.speaker.start({ via: proxy, wait: false });
    await held.waitFor();
    await stream.waitForAnswers(200);
    expect(await frr.paths(address)).toMatchObject([{ stale: true }]);
    held.release();
    await until('the route is fresh', async () => !(await frr.paths(address))[0].stale);
    await allUp();

    await b.speaker.restart('SIGKILL');
    await allUp();
    await until('the route is fresh again', async () => !(await frr.paths(address))[0].stale);
    await stream.stop();
    expect(await notifications()).toBe(before);
    expect(await monitor.deleted()).not.toContain(address);
  });
});

describe('a departure', () => {
  const cordon = (unschedulable: boolean) => lab.api.patch('Node', b.name, { spec: { unschedulable } });

  /**
   * One new flow after another. The result ends that, and rejects if any of them failed. Each is one datagram and
   * its answer, since without host rules a move resets the TCP connection that is open at that instant.
   */
  function keepAsking(addresses: readonly string[]) {
    let ended = false;
    const running = (async () => {
      while (!ended) for (const address of addresses) await lab.remote.udp(address, 80, 10_000);
    })();
    running.catch(() => {});
    return () => {
      ended = true;
      return running;
    };
  }

  afterEach(async () => {
    await b.restore();
    await cordon(false);
    await lab.startSpeakers();
    await allUp();
  });

  test('of a cordoned node loses no new flow, and keeps a route that only this node has', async () => {
    await lab.apply(
      pool('lan', ['10.1.1.1/32'], { autoAssign: false }),
      l2Advertisement('lan', { ipAddressPools: ['lan'], ...on(b) }),
      bgpAdvertisement('bgp', { ipAddressPools: ['routed'] }),
    );
    onTestFinished(async () => {
      await lab.api.delete('L2Advertisement', 'lan');
      await lab.api.delete('IPAddressPool', 'lan');
    });
    const [shared] = await lab.deploy(service('shared'), [c]);
    const [sole] = await lab.deploy(service('sole', { policy: 'Local' }), [b]);
    const [onLan] = await lab.deploy(service('lan', { pool: 'lan' }), [c]);
    expect(await lab.owner(onLan)).toBe(b);
    await lab.apply(l2Advertisement('lan', { ipAddressPools: ['lan'], nodeSelectors: [] }));
    await cordon(true);
    await Promise.all([frr.waitForPaths(shared, lab.nodes), frr.waitForPaths(sole, [b]), reaches(sole, [b])]);
    expect(await lab.owner(onLan)).toBe(b);
    for (const node of lab.nodes) await until(`${node.name} forwards`, () => node.http(onLan));
    const stopAsking = keepAsking([shared, onLan]);

    await b.speaker.stop();
    await b.cut();
    expect((await frr.paths(shared)).map(({ nextHop }) => nextHop)).toEqual([a.ipv4, c.ipv4]);
    expect(await lab.router.neighbour(onLan)).not.toBe(b.name);
    expect(await frr.paths(sole)).toHaveLength(1);
    expect(await lab.owner(onLan)).not.toBe(b);
    await stopAsking();
    expect(await lab.report(b)).toMatchObject({ state: 'restarting', departure: 'cordoned' });
  });

  test('is told from a restart by the kubelet, and then leaves no route behind', async () => {
    let questions = 0;
    const kubelet = createServer((_, response) => response.end(`ok ${questions++}`));
    b.listen(kubelet, '127.0.0.1', 10_248);
    await lab.apply(bgpAdvertisement());
    const [address] = await lab.deploy(service('web', { policy: 'Local' }), [b]);
    await Promise.all([frr.waitForPaths(address, [b]), until('the kubelet is asked', () => questions)]);
    await b.speaker.stop();
    await until('FRR holds the route as stale', async () => (await frr.paths(address))[0].stale);
    expect(await lab.report(b)).not.toHaveProperty('departure');

    questions = 0;
    await b.speaker.start();
    await until('the route is fresh', async () => !(await frr.paths(address))[0].stale);
    await until('the kubelet is asked again', () => questions);
    // As under systemd, the kubelet ends just after the speaker was told to.
    kubelet.once('request', () => kubelet.close());
    await b.speaker.stop();
    expect(await frr.paths(address)).toEqual([]);
    expect(await lab.report(b)).toMatchObject({ departure: 'kubelet-stopped', sessions: [] });
  });
});

describe('peers', () => {
  test('an edit restarts the session only when it must', async () => {
    const neighbor = () => frr.neighbor(a.ipv4);
    const { connectionsEstablished, messageStats } = await neighbor();
    await lab.apply(
      frrPeer({
        connectTime: '1s',
        ebgpMultiHop: true,
        nodeSelectors: [{ matchLabels: { 'kubernetes.io/os': 'linux' } }],
      }),
      bgpAdvertisement(),
    );
    const [address] = await lab.deploy(service('web', { policy: 'Local' }), [a]);
    await frr.waitForPaths(address, [a]);
    expect(await neighbor()).toMatchObject({
      connectionsEstablished,
      messageStats: { opensRecv: messageStats.opensRecv },
    });

    await lab.apply(frrPeer({ holdTime: '1m', keepaliveTime: '5s' }));
    await eventually('the new timers hold', async () =>
      expect(await neighbor()).toMatchObject({ bgpState: 'Established', bgpTimerHoldTimeMsecs: 60_000 }),
    );
    await allUp();
  });

  test('a wrong ASN is named on the node and on the Service, and localASN and routerID are shown to the router', async () => {
    await startGoBgp({ asn: 65001 });
    await lab.apply(
      goBgpPeer({ peerASN: 64499, localASN: 65001, routerID: '10.0.0.77', connectTime: '1s' }),
      bgpAdvertisement('bgp', { peers: ['gobgp'] }),
    );
    const [address] = await lab.deploy(service('web'), [a]);
    const words = 'is in AS 64500, but spec.peerASN is 64499';
    expect(await sessionCondition(a, 'gobgp', 'PeerAsnMismatch')).toMatchObject({
      status: 'False',
      message: expect.stringContaining(words),
    });
    await eventually('the Service says why', async () =>
      expect((await announced('web', 'BGPSessionDown')).message).toContain(words),
    );

    await startGoBgp({ asn: 65001 });
    await lab.apply(goBgpPeer({ localASN: 65001, routerID: '10.0.0.77' }));
    expect(await gobgp.waitForPaths(address, [a])).toMatchObject([{ asPath: [65001] }]);
    expect(await gobgp.gobgp('neighbor', a.ipv4)).toContain('remote router ID 10.0.0.77');
    await announced('web', 'Announced');
  });

  test('a password in a Secret can be rotated, and shows up nowhere', async () => {
    const passwords = ['first-Sw0rdfish', 'second-Sw0rdfish'];
    await lab.apply(goBgpPeer({ passwordSecret: { name: 'bgp' } }), bgpAdvertisement());
    const [address] = await lab.deploy(service('web'), [a]);
    await eventually('the missing Secret is reported', async () => {
      expect((await lab.api.get('ConfigurationState', 'speaker-node1')).status.errorSummary).toContain(
        'spec.passwordSecret "bgp"',
      );
    });
    for (const password of passwords) {
      await startGoBgp({ password });
      await lab.apply({
        apiVersion: 'v1',
        kind: 'Secret',
        type: 'kubernetes.io/basic-auth',
        metadata: { name: 'bgp', namespace: NAMESPACE },
        data: { password: btoa(password) },
      });
      await gobgp.waitForPaths(address, [a]);
    }
    await sessionCondition(a, 'gobgp', 'Established');
    const objects = await Promise.all(
      ['ConfigurationState', 'Lease', 'Event', 'ConfigMap', 'ServiceBGPStatus'].map((kind) =>
        lab.api.list(kind),
      ),
    );
    const published = JSON.stringify([
      objects,
      await a.speaker.metrics(),
      a.speaker.process.lines,
      lab.controller.process.lines,
    ]);
    for (const password of passwords)
      for (const form of [password, btoa(password)]) expect(published).not.toContain(form);
  });
});
