// One speaker with eight BFD sessions: FRR and BIRD, single hop and multihop, IPv4 and IPv6.
// The tests run in order, each from where the last one ended.
import type { Socket } from 'node:dgram';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Capture } from '../harness/capture.ts';
import { bgpAdvertisement, eventually, pool, ROUTED_POOL, service, until, useLab } from '../index.ts';
import { Bird, Frr, type Router, routerPeer } from '../routers/index.ts';

const lab = useLab({ nodes: 1, controlPlaneNodes: 0, kubeProxy: false });
const [node] = lab.nodes;
const { speaker } = node;

const nearFrr = new Frr(lab.router);
const nearBird = new Bird(lab.client);
const farFrr = new Frr(lab.remote);
let farBird: Bird;
let routers: Router[];
let capture: Capture;
let address: string;

const isFar = ({ host }: Router) => host.link.segment === lab.wan && host !== lab.router;
const addressesOf = ({ host }: Router) => [host.ipv4, host.ipv6];
const peerName = (peer: string) => `peer-${peer.replace(/\W+/g, '-')}`;

// Detection takes a second: quick enough to wait for, and safe on a busy machine.
const FRR_TIMERS = ['transmit-interval 100', 'receive-interval 100', 'detect-multiplier 10'];
const BIRD_TIMERS = '{ interval 100 ms; multiplier 10; }';

function setProfile(changes = {}) {
  const spec = { transmitInterval: 100, receiveInterval: 100, detectMultiplier: 10, ...changes };
  return lab.apply({
    apiVersion: 'metallb.io/v1beta1',
    kind: 'BFDProfile',
    metadata: { name: 'fast' },
    spec,
  });
}

function startRouter(router: Router) {
  const multihop = isFar(router);
  const neighbors = [node.ipv4, node.ipv6].map((ours, index) => ({
    address: ours,
    multihop,
    bfd: router instanceof Frr,
    extra:
      router instanceof Frr
        ? ['bfd profile fast', `update-source ${addressesOf(router)[index]}`]
        : [router === nearBird ? 'bfd graceful' : 'bfd', `source address ${addressesOf(router)[index]}`],
  }));
  const config =
    router instanceof Frr
      ? ['exit', 'bfd', 'profile fast', ...FRR_TIMERS].join('\n')
      : `protocol bfd { interface "*" ${BIRD_TIMERS}; multihop ${BIRD_TIMERS}; }`;
  return router.start({ neighbors, config });
}

/** The router's own word on its two sessions. */
async function statesAt(router: Router): Promise<string[]> {
  if (router instanceof Frr) return (await router.show('bfd peers')).map(({ status }) => status);
  const rows = (await (router as Bird).birdc('show bfd sessions')).matchAll(/ (Up|Down|Init|AdminDown) /g);
  return [...rows].map(([, state]) => state.toLowerCase());
}

function allUp() {
  return eventually('every session is up at both ends', async () => {
    expect(await speaker.metric('metallb_bfd_session_up')).toBe(8);
    expect(await speaker.metric('metallb_bgp_session_up')).toBe(8);
    for (const router of routers) expect(await statesAt(router)).toEqual(['up', 'up']);
  });
}

const downEvents = (labels = {}) => speaker.metric('metallb_bfd_session_down_events', labels);
const stateText = async () =>
  JSON.stringify((await lab.api.get('ConfigurationState', `speaker-${node.name}`)).status);
const reported = (words: RegExp) =>
  eventually(`the node reports ${words}`, async () => expect(await stateText()).toMatch(words));

/** Lets time pass by the routers' clocks: waits until each has sent this many more Control packets. */
async function packetsFromRouters(count: number) {
  const patterns = routers.map(({ host }) => new RegExp(` ${host.ipv4}\\.\\d+ > ${node.ipv4}\\.[34]784:`));
  const before = patterns.map((pattern) => capture.packets(pattern).length);
  for (const [index, pattern] of patterns.entries()) await capture.waitFor(before[index] + count, pattern);
}

beforeAll(async () => {
  farBird = new Bird(await lab.addHost('far-bird', lab.wan));
  routers = [nearFrr, nearBird, farFrr, farBird];
  capture = await node.capture('udp and (port 3784 or port 3785 or port 4784)');
  await Promise.all(routers.map(startRouter));
  await setProfile();
  const peers = routers.flatMap((router) =>
    addressesOf(router).map((peer) =>
      routerPeer(
        peer,
        { bfdProfile: 'fast', ebgpMultiHop: isFar(router), enableGracefulRestart: true, connectTime: '1s' },
        peerName(peer),
      ),
    ),
  );
  await lab.apply(pool('routed', ROUTED_POOL), bgpAdvertisement(), ...peers);
  [address] = await lab.deploy(service('web'), [node]);
});

test('sessions come up with FRR and BIRD, on one hop and several, over IPv4 and IPv6', async () => {
  await allUp();
  expect((await nearFrr.show('bfd peers')).map(({ multihop }) => multihop)).toEqual([false, false]);
  expect((await farFrr.show('bfd peers')).map(({ multihop }) => multihop)).toEqual([true, true]);
  expect(await speaker.metric('metallb_bfd_control_packet_input', { peer: lab.router.ipv6 })).toBeGreaterThan(
    0,
  );
  for (const router of routers) await router.waitForPaths(address, [node]);
});

test('interface, vrf, sourceAddress and peerPort reach the router, with BFD, until the peers are deleted', async () => {
  const [bare, bound] = await Promise.all(['bare', 'bound'].map((name) => lab.addSegment(name)));
  const ours = [await node.addLink(bare, { addresses: [] }), await node.addLink(bound)];
  const host = await lab.addHost('side', bound);
  await host.addLink(bare, { addresses: [] });
  const sourceAddress = ours[1].ipv4.replace(/\d+$/, '222');
  await node.ip(`address add ${sourceAddress}/32 dev ${ours[1].name}`);
  const [, linkLocal] = await until('the node has a link-local address', async () =>
    /inet6 (fe80\S+)\//.exec(await node.ip(`address show dev ${ours[0].name}`)),
  );
  const bird = await new Bird(host).start({
    port: 1179,
    neighbors: [`${linkLocal}%eth1`, sourceAddress].map((each) => ({
      address: each,
      families: [4],
      bfd: true,
    })),
    config: 'protocol radv { interface "eth1" { default lifetime 0; min delay 1; }; }',
  });
  const both = { peerPort: 1179, bfdProfile: 'fast' };
  await lab.apply(
    routerPeer(undefined, { interface: ours[0].name, ...both }, 'unnumbered'),
    routerPeer(host.ipv4, { vrf: ours[1].name, sourceAddress, ...both }, 'bound'),
  );
  await eventually('both are up', async () => {
    expect(await statesAt(bird)).toEqual(['up', 'up']);
    expect(await speaker.metric('metallb_bfd_session_up')).toBe(10);
  });
  expect(await speaker.metric('metallb_bfd_session_up', { vrf: ours[1].name })).toBe(1);
  await bird.waitForPaths(address, [sourceAddress, linkLocal]);

  for (const name of ['unnumbered', 'bound']) await lab.api.delete('BGPPeer', name);
  await until(
    "the device's socket is closed",
    async () => !(await node.run('ss -uln')).includes(`%${ours[1].name}:3784`),
  );
  await bird.stop();
  await allUp();
});

test('a profile edit takes effect by Poll Sequence, with no flap', async () => {
  const before = await downEvents();
  await setProfile({ transmitInterval: 150, receiveInterval: 50, detectMultiplier: 200 });
  await eventually('the routers use the new timers', async () => {
    const timers = {
      'remote-transmit-interval': 150,
      'remote-receive-interval': 50,
      'remote-detect-multiplier': 200,
    };
    expect(await nearFrr.show('bfd peers')).toMatchObject([timers, timers]);
    expect((await farBird.birdc('show bfd sessions')).match(/ 0\.100 +30\.000/g)).toHaveLength(2);
  });
  await packetsFromRouters(3);
  expect(await downEvents()).toBe(before);
});

test('a speaker that was paused past its Detection Time reads its socket before it judges', async () => {
  await setProfile({ detectMultiplier: 255 });
  await eventually('the routers wait 25 s', async () =>
    expect(await farBird.birdc('show bfd sessions')).toContain('25.500'),
  );
  const before = await downEvents();
  await speaker.freeze();
  await packetsFromRouters(15);
  await speaker.thaw();
  await packetsFromRouters(2);
  expect(await downEvents()).toBe(before);
  await setProfile();
  await eventually('the routers wait a second again', async () => {
    for (const bird of [nearBird, farBird])
      expect(await bird.birdc('show bfd sessions')).not.toContain('25.500');
    for (const frr of [nearFrr, farFrr])
      expect((await frr.show('bfd peers')).map((peer) => peer['remote-detect-multiplier'])).toEqual([10, 10]);
  });
});

test('when BFD goes down, whichever end notices drops the BGP session, and both come back', async () => {
  const before = await downEvents();
  const drops = async () => (await nearFrr.neighbor(node.ipv4)).connectionsDropped;
  const dropsBefore = await drops();
  // The node stops hearing the near FRR's BFD; the other three stop hearing the node at all.
  const deaf = [farFrr, farBird, nearBird].map(({ host }) => host.ipv4);
  const fault = await lab.network.drop(
    `ip saddr ${lab.router.ipv4} udp dport 3784`,
    `ip saddr ${node.ipv4} ip daddr { ${deaf} }`,
  );
  await speaker.waitForLog(/10\.2\.0\.3 declared the BFD session down \(control detection time expired\)/);
  await reported(/No BFD packet came from 10\.1\.0\.1 for 1000 ms/);
  // The second follows the first after some seconds.
  await reported(/10\.2\.0\.3 (declared the BFD session down|sends BFD packets but does not take ours)/);
  // BGP with the near FRR comes straight back, without BFD.
  await until('the near FRR has lost the session', async () => (await drops()) > dropsBefore);
  for (const router of [farFrr, farBird]) await router.waitForPaths(address, []);
  await eventually('the near BIRD has noticed', async () =>
    expect(await nearBird.established()).toEqual([node.ipv6]),
  );
  expect(await nearBird.paths(address), '`bfd graceful` keeps even a dead node').toHaveLength(1);
  await fault.heal();
  await allUp();
  expect(await downEvents()).toBe(before + 4);
});

test('packets that have come too far are dropped, and the node says so', async () => {
  await lab.router.nft(`table inet lower { chain out { type filter hook output priority 0
    udp dport 3784 ip ttl set 254
    udp dport 3784 ip6 hoplimit set 254
  }; }`);
  // Over two hops FRR's packets arrive with TTL 254, and BIRD's with 63.
  await setProfile({ minimumTtl: 254 });
  const farFrrEvents = await downEvents({ peer: farFrr.host.ipv4 });
  for (const peer of addressesOf(nearFrr))
    await reported(RegExp(`from ${peer} arrive with TTL 254, below 255`));
  for (const peer of addressesOf(farBird))
    await reported(RegExp(`from ${peer} arrive with TTL 63, below 254`));
  expect(await downEvents({ peer: farFrr.host.ipv4 })).toBe(farFrrEvents);
  expect(await speaker.metric('hailer_bfd_dropped_packets_total', { reason: 'ttl' })).toBeGreaterThan(0);
  await lab.router.nft('delete table inet lower');
  await setProfile();
  await allUp();
});

describe('echo mode', () => {
  const peer = lab.router.ipv4;
  const echoesBack = () => speaker.metric('metallb_bfd_echo_packet_input', { peer });

  test('runs both ways with FRR, and warns where it cannot run', async () => {
    const before = await downEvents();
    await setProfile({ echoMode: true, echoInterval: 100 });
    await until('our echoes return', async () => (await echoesBack()) >= 3);
    await reported(
      RegExp(`BFD with ${nearBird.host.ipv4} runs in asynchronous mode alone: the router accepts no echoes`),
    );
    await reported(
      RegExp(`BFD with ${lab.router.ipv6} runs in asynchronous mode alone: echo works over IPv4 only`),
    );
    await reported(
      RegExp(`BFD with ${farFrr.host.ipv4} runs in asynchronous mode alone: echo works on a single hop only`),
    );

    await nearFrr.configure('bfd', 'profile fast', 'echo transmit-interval 100', 'echo-mode');
    await until("FRR's echoes return", async () => {
      const counters = await nearFrr.show('bfd peers counters');
      return counters.find((each) => each.peer === node.ipv4)['echo-packet-input'] >= 3;
    });
    await nearFrr.configure('bfd', 'profile fast', 'no echo-mode');
    expect(await downEvents()).toBe(before);
  });

  test('notices a router that stops forwarding while its BFD daemon lives, and then does not flap', async () => {
    await setProfile({ echoMode: true, echoInterval: 100 });
    const [returned, before] = [await echoesBack(), await downEvents({ peer })];
    await until('our echoes return', async () => (await echoesBack()) > returned);
    await lab.router.nft(
      'table ip broken { chain pass { type filter hook forward priority 0; udp dport 3785 drop; }; }',
    );
    await speaker.waitForLog(/stopped returning BFD echoes/);
    await reported(/the router returns no echo/);
    expect(await downEvents({ peer })).toBe(before + 1);
    await lab.router.nft('delete table ip broken');
    await setProfile();
    await allUp();
  });
});

/** Once every router has seen BFD end, and has had a packet's time to act on it. */
async function routersWithTheRoute() {
  for (const router of routers) {
    await eventually('BFD is down', async () => expect(await statesAt(router)).not.toContain('up'));
  }
  await capture.waitFor(capture.packets().length + 2);
  const paths = await Promise.all(routers.map((router) => router.paths(address)));
  return routers.filter((_, index) => paths[index].length > 0).map(({ host }) => host.name);
}

describe('a graceful restart', () => {
  // BIRD takes any end of BFD for a failure, and flushes the routes unless it has `bfd graceful`.
  const KEEPERS = [nearFrr, nearBird, farFrr].map(({ host }) => host.name);
  let rival: Socket;
  /** Packets whose Your Discriminator is zero. */
  let unprompted: Capture;

  test('by SIGTERM says AdminDown, and the routers keep the routes', async () => {
    for (const router of routers) await router.waitForPaths(address, [node]);
    expect(await speaker.stop()).toMatchObject({ code: 0 });
    await capture.waitFor(8, /State AdminDown/);
    expect(await routersWithTheRoute()).toEqual(KEEPERS);
  });

  test('into a node where another program holds the port runs BGP without BFD, and says so', async () => {
    await setProfile({ passiveMode: true });
    rival = node.udpSocket('0.0.0.0', 3784);
    unprompted = await node.capture(`ether src ${node.mac} and udp and (udp[16:4] = 0 or ip6[56:4] = 0)`);
    await speaker.start();
    await reported(/holds UDP port 3784, so BGP with 10\.1\.0\.1 runs without BFD/);
    await until('the route is fresh', async () => (await nearFrr.paths(address))[0].stale === false);
  });

  test('takes the port once it is free, and in passive mode speaks second', async () => {
    rival.close();
    await allUp();
    await eventually('the warning has cleared', async () =>
      expect(await stateText()).not.toContain('holds UDP port'),
    );
    expect(await unprompted.stop()).toEqual([]);
  });

  test('by a crash keeps the routes too, since the kernel closes BGP before BFD times out', async () => {
    for (const router of routers) await router.waitForPaths(address, [node]);
    await speaker.stop('SIGKILL');
    expect(await routersWithTheRoute()).toEqual(KEEPERS);
  });
});

test('tshark finds nothing wrong', async () => {
  const fields = [
    'bfd.sta',
    'bfd.flags.p',
    'udp.srcport',
    'ip.ttl',
    'ipv6.hlim',
    'ip.dsfield.dscp',
    'ipv6.tclass.dscp',
  ];
  const [malformed, ours] = await Promise.all([
    capture.tshark('_ws.malformed || _ws.expert.severity >= warning'),
    capture.tshark(`bfd && eth.src == ${node.mac}`, fields),
  ]);
  expect(malformed).toEqual([]);
  const rows = ours.map((line) => line.split(/\t+/).filter(Boolean));
  expect(new Set(rows.map(([, , , ttl, dscp]) => `TTL ${ttl}, DSCP ${dscp}`))).toEqual(
    new Set(['TTL 255, DSCP 48']),
  );
  expect(Math.min(...rows.map(([, , port]) => Number(port)))).toBeGreaterThanOrEqual(49_152);
  expect(
    rows.some(([state]) => Number(state) === 0),
    'AdminDown',
  ).toBe(true);
  expect(rows.some(([, poll]) => poll === '1' || poll === 'True')).toBe(true);
});
