// Failover, restarts and planned moves, with traffic through kube-proxy under both policies and in both families.
// How long each takes is asserted in test/sim and measured by `npm run bench`.
import { beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { eventually, l2Advertisement, type Node, pool, until, useLab } from '../index.ts';
import {
  countFromNow,
  countMoves,
  deployDualStack,
  LONG_GRACE,
  notice,
  POLICIES,
  rangesOn,
  recordedOwners,
  startTraffic,
  waitForAnswers,
  waitForCache,
  waitForHeir,
  waitForOwner,
  waitForProbes,
  waitForProxies,
} from './scenario.ts';

const lab = useLab({ speakerFlags: [LONG_GRACE, '--l2-preferred-after=3s'] });
const [a, b, c] = lab.nodes;
const { client } = lab;

const names = POLICIES.map((policy) => policy.toLowerCase());
const [local, cluster] = names;
/** Two Services in two families. Each test starts with all on A, and B next in line. */
let addresses: string[];
let traffic: Awaited<ReturnType<typeof startTraffic>>;

beforeAll(async () => {
  await lab.apply(pool('lan', rangesOn()), l2Advertisement());
  const deployed = POLICIES.map((policy, index) => deployDualStack(lab, names[index], [a, b, c], { policy }));
  addresses = (await Promise.all(deployed)).flat();
});

beforeEach(async () => {
  await Promise.all([lab.heal(), lab.startSpeakers(), lab.apply(l2Advertisement('l2', { interfaces: [] }))]);
  await Promise.all(names.map((name) => lab.placePods(name, [a, b, c])));
  await waitForProxies(lab, local, [a, b, c]);
  await Promise.all([drain(b, true), drain(c, true)]);
  await waitForOwner(lab, addresses, a);
  await Promise.all([drain(b, false), drain(c, false)]);
  await expectRecorded(a);
  traffic = await startTraffic(client, addresses);
});

function drain(node: Node, on: boolean) {
  return node.annotate({ 'hailer.dev/drain': on ? 'true' : null });
}

async function expectServedBy(owner: Node, among = lab.nodes) {
  await waitForOwner(lab, addresses, owner, among);
  await waitForCache(client, addresses, owner);
  await traffic.flows();
  for (const address of addresses.slice(0, 2)) {
    expect(await client.http(address)).toMatchObject({
      node: owner.name,
      client: address.includes(':') ? client.ipv6 : client.ipv4,
    });
  }
}

async function expectTakeover() {
  const heir = await waitForHeir(addresses, [b, c]);
  await expectServedBy(heir, [b, c]);
  return heir;
}

async function takeoversFromA() {
  const events = await lab.api.events('Service', local);
  const takeovers = events.filter(({ message }) => /took over from node1/.test(message));
  return takeovers.reduce((sum, { count = 1 }) => sum + count, 0);
}

function expectRecorded(owner: Node) {
  return eventually('the status matches the wire', async () => {
    for (const name of names) expect(await recordedOwners(lab, name)).toEqual([owner.name]);
  });
}

// First, since every failure of A's lengthens the wait.
test('a preferred node that flaps is held out until it is stable', async () => {
  const preference = { matchLabels: { 'kubernetes.io/hostname': a.name } };
  await lab.apply(l2Advertisement('l2', { preferredNodeSelectors: [{ weight: 50, preference }] }));
  const moves = await countMoves([a]);
  for (let flap = 0; flap < 2; flap++) {
    await a.cut('link');
    const heir = await waitForHeir(addresses, [b, c]);
    await waitForProbes(heir === b ? c : b, heir, 60);
    await a.restore();
    await waitForOwner(lab, addresses, heir);
  }
  expect(await moves()).toBe(0);
  await expectServedBy(a);
  expect(await moves()).toBe(addresses.length);
});

test.each([
  ['is cut off silently while its Node stays Ready', () => a.cut('link'), 1],
  // Its Lease may say so before slow standbys have counted their misses.
  ['loses carrier', () => a.link.dropCarrier(), 0],
])('the owner %s, and returns: exactly one move', async (_, fail, leastFailovers) => {
  const moves = await countMoves(lab.nodes);
  const failovers = await countMoves(lab.nodes, { cause: 'owner-dead' });
  const eventsBefore = await takeoversFromA();
  const timed = await countFromNow([b, c], 'hailer_l2_takeover_seconds_count');
  await fail();
  const heir = await expectTakeover();
  await a.restore();
  await waitForOwner(lab, addresses, heir);
  await waitForAnswers(client, addresses, heir);
  await expectServedBy(heir);
  await expectRecorded(heir);
  expect(await moves()).toBe(addresses.length);
  expect(await failovers()).toBeGreaterThanOrEqual(leastFailovers);
  expect(await timed()).toBeGreaterThanOrEqual(await failovers());
  expect(await heir.speaker.metric('hailer_l2_addresses', { node: heir.name })).toBe(addresses.length);
  await eventually('the move has one Event', async () =>
    expect(await takeoversFromA()).toBe(eventsBefore + 1),
  );
});

test.each(['SIGTERM', 'SIGKILL'] as const)(
  'every speaker is restarted in turn by %s: nothing moves or breaks',
  async (signal) => {
    const announcements = await client.capture('arp[14:4] = arp[24:4]');
    for (const node of [a, b, c]) {
      await node.speaker.stop(signal);
      if (node === a) {
        await waitForAnswers(client, addresses, a);
        await client.flushNeighbours();
        await traffic.flows();
      }
      await node.speaker.start();
      await waitForOwner(lab, addresses, a);
      await waitForProbes(node === a ? b : node, a, 25);
    }
    await traffic.expectUnharmed();
    await expectRecorded(a);
    expect((await announcements.stop()).filter(({ sourceMac }) => sourceMac !== a.mac)).toEqual([]);
  },
);

test('a frozen speaker loses nothing, and a standby answers for it without using its MAC as the source', async () => {
  const moves = await countMoves([b, c]);
  await a.speaker.freeze();
  const replies = await client.capture('arp[6:2] = 2');
  await waitForAnswers(client, addresses, a);
  await client.flushNeighbours();
  await waitForProbes(b, a, 50);
  expect(
    new Set(
      replies.packets(new RegExp(`Reply ${addresses[0]} is-at ${a.mac}`)).map(({ sourceMac }) => sourceMac),
    ),
  ).toEqual(new Set([b.mac]));
  await a.speaker.thaw();
  await waitForProbes(b, a, 50);
  await traffic.expectUnharmed();
  expect(await moves()).toBe(0);
  await replies.stop();
});

const EXCLUDE = 'node.kubernetes.io/exclude-from-external-load-balancers';

test.each([
  ['is drained', 'drain', (on: boolean) => drain(a, on)],
  ['is excluded', 'owner-ineligible', (on: boolean) => a.label({ [EXCLUDE]: on ? '' : null })],
])('the owner %s: no datagram is lost, and it gets nothing back', async (_, cause, set) => {
  const moves = await countMoves(lab.nodes, { cause });
  onTestFinished(() => set(false));
  await set(true);
  await expectServedBy(b);
  await traffic.expectNoLoss();
  await set(false);
  await waitForProbes(a, b, 25);
  await expectRecorded(b);
  expect(await moves()).toBe(addresses.length);
});

test('the Local pod leaves: the old owner answers until it hears the new one', async () => {
  const pair = addresses.slice(0, 2);
  const fault = await lab.lan.block([b, c], [a]);
  await lab.placePods(local, [b, c]);
  await waitForOwner(lab, pair, b, [b, c]);
  await waitForOwner(lab, pair, a, [a]);
  await fault.heal();
  await waitForOwner(lab, pair, b);
  await waitForCache(client, pair, b);
});

test('draining the only candidate keeps the address up, and says so', async () => {
  onTestFinished(() => drain(a, false));
  await lab.apply(
    l2Advertisement('l2', { nodeSelectors: [{ matchLabels: { 'kubernetes.io/hostname': a.name } }] }),
  );
  await waitForProbes(b, a, 25);
  await drain(a, true);
  await eventually('the condition says so', async () =>
    expect(await lab.condition(local, 'Announced')).toMatchObject({
      status: 'True',
      message: expect.stringMatching(/drain/i),
    }),
  );
  await traffic.expectUnharmed();
  await waitForOwner(lab, addresses, a);
});

test('the owner and the first standby die together', async () => {
  await lab.placePods(cluster, [c]);
  await lab.network.cut([a.link, b.link]);
  await expectServedBy(c, [c]);
  await lab.heal();
  await expectServedBy(c);
  await expectRecorded(c);
});

test('an isolated node takes nothing', async () => {
  const moves = await countMoves(lab.nodes);
  const announced = await b.capture(`arp and ether src ${b.mac}`);
  await b.cut('link');
  await announced.waitFor(1, new RegExp(`tell ${addresses[0]}`));
  await b.restore();
  await waitForAnswers(client, addresses, a);
  await expectServedBy(a);
  await expectRecorded(a);
  expect(await moves()).toBe(0);
  await announced.stop();
});

test("nor does it while the owner's speaker is away: the stand-in announces the owner's MAC", async () => {
  const moves = await countMoves([b, c]);
  await a.speaker.stop('SIGTERM');
  const claimed = await b.capture(`arp and ether src ${b.mac}`);
  await b.cut('link');
  await claimed.waitFor(1, new RegExp(`tell ${addresses[0]}`));
  const defended = await client.capture(`ether src ${c.mac} and ether broadcast and arp[6:2] = 2`);
  await b.restore();
  await defended.waitFor(1, new RegExp(`Reply ${addresses[0]} is-at ${a.mac}`));
  await waitForAnswers(client, addresses, a);
  await waitForCache(client, addresses, a);
  await a.speaker.start();
  await expectServedBy(a);
  expect(await moves()).toBe(0);
  await Promise.all([claimed.stop(), defended.stop()]);
});

test("a partition heals: one owner, and both sides' caches point at it", async () => {
  await Promise.all(addresses.map((address) => until('the router forwards', () => lab.remote.http(address))));
  const fault = await lab.lan.partition([a, client], [b, c, lab.router]);
  const heir = await waitForHeir(addresses, [b, c]);
  await waitForCache(lab.router, addresses, heir);
  await waitForCache(client, addresses, a);
  await fault.heal();
  await expectServedBy(heir);
  await waitForCache(lab.router, addresses, heir);
  await expectRecorded(heir);
});

test('a fault between the owner and one standby alone moves nothing', async () => {
  const moves = await countMoves(lab.nodes);
  await lab.lan.partition([a], [b]);
  await waitForProbes(c, a, 50);
  await traffic.expectUnharmed();
  expect(await moves()).toBe(0);
});

test('5% loss each way moves nothing, and a real failure during it is still seen', async () => {
  const moves = await countMoves(lab.nodes);
  const lost = await b.speaker.metric('hailer_l2_probes_lost_total', { peer: a.name });
  await lab.lan.lose(5);
  await waitForProbes(b, a, 120);
  expect(await moves()).toBe(0);
  expect(await b.speaker.metric('hailer_l2_probes_lost_total', { peer: a.name })).toBeGreaterThan(lost);
  await a.cut('link');
  await waitForCache(client, addresses, await waitForHeir(addresses, [b, c]));
});

test('all links are cut and restored twenty times: recovery each time, and the status matches the wire', async () => {
  for (let round = 0; round < 20; round++) {
    await lab.network.cut(lab.nodes.map(({ link }) => link));
    // Some cuts last until every node has given the others up.
    await traffic.send(round % 10 === 9 ? 140 : 2 * (round % 10));
    await lab.heal();
    await traffic.flows();
  }
  const owner = await lab.owner(addresses[0]);
  await waitForOwner(lab, addresses.slice(0, 2), owner);
  await waitForCache(client, addresses.slice(0, 2), owner);
  await eventually('the status matches', async () =>
    expect(await recordedOwners(lab, local)).toEqual([owner.name]),
  );
});

test('a host firewall begins to drop echo: no move, a notice, and failover still works', async () => {
  const moves = await countMoves(lab.nodes);
  onTestFinished(() => a.nft('delete table inet firewall'));
  await a.nft(`table inet firewall {
    chain input {
      type filter hook input priority 0
      icmp type echo-request drop
      icmpv6 type echo-request drop
    }
  }`);
  expect(await notice(lab, b, 'EchoBlocked')).toContain(a.name);
  await traffic.expectUnharmed();
  expect(await moves()).toBe(0);
  await a.cut('link');
  await expectTakeover();
});

test('the API server is down: no loss, and the owner still fails over', async () => {
  await lab.controlPlane.stopApiServer();
  let heir: Node;
  try {
    await waitForProbes(b, a, 50);
    await traffic.expectUnharmed();
    await a.cut('link');
    heir = await expectTakeover();
    await a.restore();
    await expectServedBy(heir);
  } finally {
    await lab.controlPlane.startApiServer();
  }
  await expectRecorded(heir);
});

test('the owner loses the gateway: routed clients are served again from another node, and doctor says why', async () => {
  const moves = await countMoves(lab.nodes, { cause: 'gateway-lost' });
  await lab.lan.partition([a], [lab.router]);
  for (const address of addresses) await until('a routed client is served', () => lab.remote.http(address));
  expect(await moves()).toBeGreaterThanOrEqual(addresses.length);
  expect(await notice(lab, a, 'GatewayUnreachable')).toContain(lab.router.ipv4);
  expect(await a.speaker.metric('hailer_delivery_fault', { reason: 'GatewayUnreachable' })).toBe(1);
  await eventually('the Node has a Warning', async () =>
    expect(await lab.api.events('Node', a.name)).toContainEqual(
      expect.objectContaining({ type: 'Warning', reason: 'GatewayUnreachable' }),
    ),
  );
  expect((await lab.hailer(['doctor'])).stdout).toMatch(/GatewayUnreachable +Node node1/);
});

test('a gateway that is down for all moves nothing', async () => {
  const moves = await countMoves(lab.nodes);
  const fault = await lab.lan.partition(lab.nodes, [lab.router]);
  await notice(lab, a, 'GatewayUnreachable');
  await waitForProbes(b, a, 20);
  await fault.heal();
  await waitForProbes(b, a, 30);
  await traffic.expectUnharmed();
  expect(await moves()).toBe(0);
});

test('the owner is gone when the other speakers start: they do not wait for its Lease', async () => {
  await eventually('its Lease says that it has heard the others', async () => {
    const { metadata } = await lab.api.get('Lease', `hailer-speaker-${a.name}`);
    expect(JSON.parse(metadata.annotations['hailer.dev/report']).heardOn).toContain(a.link.name);
  });
  await Promise.all([b, c].map(({ speaker }) => speaker.stop('SIGKILL')));
  await a.cut('link');
  await Promise.all([b, c].map(({ speaker }) => speaker.start()));
  // A goes on renewing its Lease over its other link.
  await expectTakeover();
});

test('a node without the API server takes nothing back when its link flaps', async () => {
  const pair = addresses.slice(0, 2);
  await lab.placePods(local, [a]);
  await a.speaker.restart('SIGTERM', { flags: ['--log-level=debug'] });
  await waitForOwner(lab, addresses, a);
  await a.cut('api');
  await lab.placePods(local, [b]);
  await waitForOwner(lab, pair, b);
  await a.link.dropCarrier();
  await a.speaker.waitForLog(/link-down/);
  await a.link.restore();
  await a.speaker.waitForLog(new RegExp(`For .*${pair[0]}.*waits for the API server`));
  await waitForOwner(lab, pair, b);
  expect(await client.http(pair[0])).toMatchObject({ node: b.name });
  // Its watches would take their time to notice that the way is open again.
  await a.speaker.stop('SIGKILL');
  // So would kube-proxy's, which would then take the pod away in the middle of the next test.
  await a.stopKubeProxy();
  await lab.heal();
  await a.startKubeProxy();
});

// Last, since it leaves B with a short grace.
test('a speaker stays dead on a healthy node: takeover after the grace, with no loss', async () => {
  await b.speaker.restart('SIGTERM', { flags: ['--l2-grace=1s'] });
  await waitForProbes(b, a, 25);
  const moves = await countMoves([b], { cause: 'speaker-dead' });
  await a.speaker.stop('SIGKILL');
  await expectServedBy(b);
  await traffic.expectNoLoss();
  expect(await moves()).toBe(addresses.length);
});
