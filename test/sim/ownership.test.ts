// Who gets an address, and when it may move, on virtual time.
import { describe, expect, test } from 'vitest';
import type { Ip } from '../../shared/net/ip.ts';
import { rankCandidates } from '../../shared/plan/rank.ts';
import { LATECOMERS_MS } from '../../speaker/engines.ts';
import { Host } from './world/lan.ts';
import type { Node } from './world/node.ts';
import { World, type WorldOptions } from './world/world.ts';

function ranking(world: World, address: Ip) {
  return rankCandidates(address, world.api.candidatesOf(address)).map(
    ({ node }) => world.nodes.find(({ name }) => name === node) as Node,
  );
}

function cluster(options?: WorldOptions, prepare: (world: World) => unknown = () => {}) {
  const world = new World(options);
  const address = world.addService();
  prepare(world);
  world.start();
  const [a, b, c] = ranking(world, address);
  return { world, address, a, b, c };
}

const withoutMessages = ({ lan }: World) => lan.drop((_, __, packet) => packet?.kind === 'message');

describe('starting', () => {
  test("speakers that start within a moment of each other share the addresses as MetalLB's would", () => {
    for (let seed = 1; seed <= 10; seed++) {
      const world = new World({ seed, nodes: 4 });
      const addresses = world.addServices(40);
      for (const node of world.nodes) world.clock.after(world.random.between(0, 300), () => node.start());
      world.run(1500);
      for (const address of addresses)
        expect(world.owner(address).name).toBe(ranking(world, address)[0].name);
      expect(world.history).toHaveLength(addresses.length);
    }
  });

  test('a speaker that awaits others takes only what was its own, until they have come', () => {
    const world = new World();
    const [own, ...addresses] = world.addServices(30);
    const [first, ...late] = world.nodes;
    world.api.recordedOwners.set(own, first.name);
    first.start();
    first.input((machine) => machine.awaitPeers(true));
    world.run(2500);
    expect([...first.owned]).toEqual([own]);
    for (const node of late) node.start();
    world.timeUntil(() => world.api.candidatesOf(own).length === 3);
    world.run(100);
    first.input((machine) => machine.awaitPeers(false));
    world.run(1000);
    for (const address of addresses) expect(world.owner(address).name).toBe(ranking(world, address)[0].name);
  });

  test.each([0, 1500, 2500])(
    'speakers that start %i ms apart and await a third in vain share by rank',
    (skewMs) => {
      const world = new World({ nodes: 2 });
      const addresses = world.addServices(20);
      for (const [index, node] of world.nodes.entries()) {
        const awaitPeers = (awaited: boolean) => node.input((machine) => machine.awaitPeers(awaited));
        world.clock.after(index * skewMs, () => {
          node.start();
          awaitPeers(true);
        });
        world.clock.after(index * skewMs + LATECOMERS_MS, () => awaitPeers(false));
      }
      world.run(7000);
      for (const address of addresses)
        expect(world.owner(address).name).toBe(ranking(world, address)[0].name);
    },
  );

  test('a speaker listens no longer than it takes to hear all the others', () => {
    const { world, address, a, c } = cluster({ settings: { startWaitMs: 5000 } });
    a.start();
    expect(world.timeUntil(() => a.owned.has(address))).toBeLessThan(500);
    c.stop('SIGKILL');
    const added = world
      .addServices(12)
      .find((each) => rankCandidates(each, world.api.candidatesOf(address))[0].node === a.name);
    a.start();
    world.run(900);
    expect(world.owners(added)).toEqual([]);
  });

  test('a new address is checked and announced within 300 ms', () => {
    const { world } = cluster();
    const address = world.addService();
    world.timeUntil(() => world.api.candidatesOf(address).length > 0);
    expect(world.timeUntil(() => world.client.reaches(address))).toBeLessThan(300);
    expect(world.history).toMatchObject([{ cause: 'assigned', otherNode: undefined }]);
  });

  test.each([0, 300, 600, 900])('idle speakers wake seldom, and check a first address in full (%i)', (ms) => {
    const world = new World();
    world.start();
    world.run(ms);
    expect(world.nodes.map(({ machine }) => machine.paceMs)).toEqual([1000, 1000, 1000]);
    const [free, taken] = world.addServices(2);
    new Host(world.lan, 'foreign', [4]).answersFor = (address) => address === taken;
    world.timeUntil(() => world.api.candidatesOf(free).length > 0);
    expect(world.timeUntil(() => world.client.reaches(free))).toBeLessThan(300);
    world.run(3000);
    expect(world.history).toMatchObject([{ address: free, cause: 'assigned' }]);
  });

  test('when all speakers restart at once, each resumes what it is recorded to have held', () => {
    const { world, address, a, b } = cluster();
    const heal = world.lan.cut(a);
    world.run(1000);
    heal();
    world.run(1000);
    for (const node of world.nodes) node.stop('SIGKILL');
    world.forget();
    for (const [index, node] of [a, ...world.others(a, b), b].entries())
      world.clock.after(index * 2500, () => node.start());
    world.run(15_000);
    expect(world.history).toMatchObject([{ node: b.name, address, cause: 'resumed' }]);
  });

  test('a wrong record does not take an address from its live owner', () => {
    const { world, address, a, b } = cluster();
    world.api.recordedOwners.set(address, b.name);
    b.start();
    world.run(5000);
    expect(world.history).toEqual([]);
    expect(b.machine?.ownerOf(address)).toBe(a.name);
  });

  test('a speaker that starts while the API server is down waits, and is covered for', () => {
    const { world, address, a } = cluster();
    world.api.up = false;
    a.stop('SIGTERM');
    a.start();
    world.run(60_000);
    expect(world.client.whoAnswers(address)).toEqual([a.name]);
    world.api.up = true;
    world.run(2000);
    expect(world.history).toMatchObject([{ node: a.name, cause: 'resumed' }]);
  });

  test('a link that comes up behind a blocked switch port takes nothing', () => {
    const { world, address, a, b } = cluster();
    a.setCarrier(false);
    world.run(3000);
    const unblock = world.lan.cut(a);
    a.setCarrier(true);
    world.run(30_000);
    unblock();
    world.run(1000);
    expect(world.owner(address).name).toBe(b.name);
    expect(world.client.nextHop(address)?.name).toBe(b.name);
    expect(world.history.filter(({ owned }) => owned)).toHaveLength(1);
  });
});

describe("beside MetalLB's speakers", () => {
  function migrating() {
    const world = new World();
    const address = world.addService();
    const [old] = world.nodes;
    old.answersFor = (asked) => asked === address;
    world.api.recordedOwners.set(address, old.name);
    for (const node of world.others(old)) node.start();
    world.run(20_000);
    return { world, address, old };
  }

  test('an address is left to the node that answers for it, and stays there when Hailer starts on that node', () => {
    const { world, address, old } = migrating();
    expect(world.nodes[1].findings).toMatchObject({
      conflicts: [],
      notices: [{ reason: 'OtherSpeakerAnswers' }],
    });
    old.answersFor = () => false;
    world.run(3000);
    old.start();
    world.run(10_000);
    expect(world.history).toMatchObject([{ node: old.name, address, cause: 'resumed' }]);
    expect(world.nodes[1].findings?.notices).toEqual([]);
  });

  test('it is taken once that node has stopped for good', () => {
    const { world, address, old } = migrating();
    old.powerOff();
    expect(world.timeUntil(() => world.client.reaches(address))).toBeLessThan(10_000);
  });
});

describe('planned moves', () => {
  test('a preferred node gets its address back after 30 healthy seconds', () => {
    const { world, address, a } = cluster();
    a.status.score = 10;
    const heal = world.lan.cut(a);
    world.run(5000);
    heal();
    const waitedMs = world.timeUntil(() => world.client.nextHop(address) === a, 60_000, 50);
    expect(waitedMs).toBeGreaterThanOrEqual(30_000);
    expect(waitedMs).toBeLessThan(31_000);
    expect(world.moves.map(({ cause }) => cause)).toEqual(['owner-dead', 'preferred']);
  });

  test('one that flaps is held out for longer each time', () => {
    const { world, address, a } = cluster();
    a.status.score = 10;
    const waits = [1, 2, 3].map(() => {
      const heal = world.lan.cut(a);
      world.run(3000);
      heal();
      return (
        Math.floor(world.timeUntil(() => world.client.nextHop(address) === a, 200_000, 100) / 10_000) * 10
      );
    });
    expect(waits[0]).toBe(30);
    expect(waits[2]).toBeGreaterThanOrEqual(60);
  });

  test('its proxy must have been healthy for as long', () => {
    const { world, address, b } = cluster();
    Object.assign(b.status, { score: 10, canForward: false });
    world.run(60_000);
    b.status.canForward = true;
    expect(world.timeUntil(() => world.client.nextHop(address) === b, 60_000, 50)).toBeGreaterThanOrEqual(
      30_000,
    );
    expect(world.moves).toHaveLength(1);
  });

  test('a rebalance is acted on once', () => {
    const { world, address, a, c } = cluster();
    world.api.edit(address, { moveTo: c.name });
    world.run(500);
    const heal = world.lan.cut(c);
    world.run(1000);
    heal();
    world.run(1000);
    a.start();
    c.start();
    world.run(10_000);
    expect(world.moves).toMatchObject([
      { node: c.name, cause: 'rebalance' },
      { node: a.name, cause: 'owner-dead' },
    ]);
  });

  test('an unfit proxy gates taking, never keeping, and yields when no candidate passes', () => {
    const { world, address, a, b, c } = cluster();
    a.status.canForward = b.status.canForward = false;
    world.run(5000);
    expect(world.history).toEqual([]);
    a.powerOff();
    world.run(1000);
    expect(world.owner(address).name).toBe(c.name);
    c.powerOff();
    world.run(1000);
    expect(world.owner(address).name).toBe(b.name);
  });

  test.each(['a new address', 'a planned move'])(
    '%s waits for the node that turns fit, though another ranks first',
    (what) => {
      const { world, address, a, b, c } = cluster();
      b.status.canForward = c.status.canForward = false;
      if (what === 'a new address') world.api.delete(address);
      world.run(500);
      world.api.put({ address, rankAddress: address, only: [b, c] });
      world.run(1500);
      expect(world.owners(address)).toEqual(what === 'a new address' ? [] : [a]);
      c.status.canForward = true;
      expect(world.timeUntil(() => world.client.nextHop(address) === c)).toBeLessThan(600);
      expect(world.history.filter(({ owned }) => owned)).toHaveLength(1);
    },
  );

  test("a new address goes by rank, though the first node's proxy is a second slower than the others", () => {
    const { world, address, a } = cluster();
    world.api.delete(address);
    a.status.canForward = false;
    world.run(1000);
    world.api.put({ address, rankAddress: address });
    world.run(1000);
    a.status.canForward = true;
    world.run(2000);
    expect(world.history.filter(({ owned }) => owned)).toMatchObject([{ node: a.name }]);
  });

  test('when no node turns fit, the first in rank takes a new address after 2 s', () => {
    const { world } = cluster();
    for (const { status } of world.nodes) status.canForward = false;
    const address = world.addService();
    expect(world.timeUntil(() => world.client.reaches(address))).toBeLessThan(2500);
    expect(world.owner(address).name).toBe(ranking(world, address)[0].name);
  });

  test("a Service's second family goes where its first goes", () => {
    const world = new World({ nodes: 4 });
    const pairs = world
      .addServices(10)
      .map((rankAddress) => [rankAddress, world.addService({ rankAddress }, 6)]);
    world.start();
    for (const [first] of pairs) world.api.edit(first, { moveTo: 'node4' });
    world.run(1000);
    expect(world.nodes[3].owned.size).toBe(20);
  });

  test('a Service whose first address is replaced keeps its second where it is', () => {
    const world = new World({ nodes: 4 });
    const pairs = world.addServices(10).map((first) => [first, world.addService({ rankAddress: first }, 6)]);
    world.start();
    const renumbered = pairs.map(([old, second]) => {
      world.api.delete(old);
      const first = world.addService();
      world.api.edit(second, { rankAddress: first });
      return [first, second];
    });
    world.run(3000);
    expect(world.moves).toEqual([]);
    for (const [first, second] of renumbered) expect(world.owner(first)).toBe(world.owner(second));
  });

  test('an owner that is cut off from the API server loses an address whose pod has left, and does not fight', () => {
    const { world, address, a, b } = cluster();
    world.api.edit(address, { only: [a] });
    world.run(1000);
    a.reachesApi = false;
    world.api.edit(address, { only: [b] });
    world.run(60_000);
    expect(world.moves).toMatchObject([{ node: b.name, cause: 'owner-ineligible' }]);
  });

  test('a wait that lasts is published with its reason', () => {
    const { world, address, a, b } = cluster();
    b.status.score = 10;
    world.run(5000);
    expect(a.findings?.waits).toEqual([{ address, reason: 'hold-down', node: b.name }]);
    world.run(30_000);
    expect([world.owner(address).name, a.findings?.waits]).toEqual([b.name, []]);
  });

  test('an expired Lease does not remove an owner that still answers', () => {
    const { world, a } = cluster();
    a.reachesApi = false;
    world.run(60_000);
    expect(world.history).toEqual([]);
  });
});

describe('difficult links', () => {
  test('a bond may be silent for 400 ms', () => {
    const { world, address, a } = cluster({}, ({ nodes }) => {
      for (const node of nodes) node.link = { ...node.link, medium: 'bond' };
    });
    const heal = world.lan.cut(a);
    world.run(400);
    heal();
    world.run(1000);
    expect(world.history).toEqual([]);
    world.lan.cut(a);
    expect(world.longestOutage(address, 2000)).toBeLessThan(700);
  });

  test('Wi-Fi gets a warning with the remedy, and its delays and losses move nothing', () => {
    const { world, a } = cluster({}, ({ nodes }) => {
      for (const node of nodes) node.link = { ...node.link, medium: 'wifi' };
    });
    Object.assign(world.lan, { loss: 0.2, delayMs: [2, 100] });
    world.run(60_000);
    expect(world.history).toEqual([]);
    expect(a.findings?.notices).toMatchObject([
      { reason: 'WifiLink', message: expect.stringContaining('promisc on') },
    ]);
  });

  test('the timeout widens on a link that stalls, and narrows again', () => {
    const { world, address, a } = cluster();
    for (let stallMs = 40; stallMs < 400; stallMs *= 1.05) {
      const heal = world.lan.cut(a);
      world.run(stallMs);
      heal();
      world.run(500);
    }
    expect(world.history).toEqual([]);
    world.run(180_000);
    world.lan.cut(a);
    expect(world.longestOutage(address, 1000)).toBeLessThanOrEqual(150);
  });

  test('a fabric that answers ARP for a dead node only delays the failover', () => {
    const { world, address, a } = cluster();
    world.lan.suppressesArp = true;
    a.powerOff();
    expect(world.longestOutage(address, 3000)).toBeLessThan(1200);
  });

  test.each([1, 2, 3, 8])('an owner that can send but not receive loses its address (seed %i)', (seed) => {
    const { world, address, a, b } = cluster({ seed });
    world.lan.drop((_, to) => to === a);
    world.run(200);
    expect(world.longestOutage(address, 120_000)).toBe(0);
    expect(world.client.nextHop(address)?.name).toBe(b.name);
  });

  test('a fault between the owner and a standby alone moves nothing', () => {
    const { world, a, b } = cluster();
    world.lan.drop((from, to) => [a, b].includes(from as Node) && [a, b].includes(to as Node));
    world.run(60_000);
    expect(world.history).toEqual([]);
  });

  test('nor does it when the node that vouches stalls, and a real failure during it takes under 1 s', () => {
    const { world, address, a: owner, b: standby, c: voucher } = cluster();
    world.api.edit(address, { only: [owner, standby] });
    world.lan.drop((from, to) => from === owner && to === standby);
    for (let stall = 0; stall < 20; stall++) {
      world.run(world.random.between(500, 1000));
      voucher.freeze();
      world.run(450);
      voucher.thaw();
    }
    world.run(500);
    expect(world.moves).toEqual([]);
    world.lan.cut(owner);
    expect(world.longestOutage(address, 3000)).toBeLessThan(1000);
  });

  test('a node that never heard an owner in another subnet warns, and takes over only when its Lease expires', () => {
    const world = new World({ nodes: 2 });
    const addresses = world.addServices(6);
    const [a, b] = world.nodes;
    a.changeLink({ addresses: [{ address: '10.9.0.1', length: 16 }], gateways: [] });
    world.lan.partition(a);
    world.start(60_000);
    expect(a.owned.size + b.owned.size).toBe(addresses.length);
    expect(b.findings?.notices).toMatchObject([
      { reason: 'PeerNeverHeard', message: expect.stringContaining(a.name) },
    ]);
    a.powerOff();
    world.run(17_000);
    expect(b.owned.size).toBe(addresses.length);
  });

  test('on isolated ports of one subnet each address has one owner, also after a restart, until a Lease expires', () => {
    const world = new World();
    const addresses = world.addServices(6);
    world.lan.drop((from, to) => [from, to].every((host) => world.nodes.includes(host as Node)));
    world.start(30_000);
    const owners = addresses.map((address) => world.owner(address));
    const [standby] = world.others(owners[0]);
    standby.start();
    world.run(30_000);
    expect(addresses.map((address) => world.owner(address).name)).toEqual(owners.map(({ name }) => name));
    owners[0].powerOff();
    world.run(20_000);
    expect(world.owners(addresses[0])).toHaveLength(1);
  });

  test('with --l2-stand-in=false nobody answers for a silent owner', () => {
    const { world, address, a } = cluster({ settings: { standIn: false } });
    a.freeze();
    world.run(3000);
    expect(world.client.whoAnswers(address)).toEqual([]);
  });
});

describe('where only IP and ARP get through', () => {
  test('failover is as fast, and the returning owner gives way', () => {
    const { world, address, a, b } = cluster({}, withoutMessages);
    const heal = world.lan.cut(a);
    expect(world.longestOutage(address, 5000)).toBeLessThanOrEqual(150);
    heal();
    world.run(1000);
    expect(world.owner(address).name).toBe(b.name);
    expect(world.client.nextHop(address)?.name).toBe(b.name);
  });

  test('an isolated node gives back what it claimed', () => {
    const { world, address, a, b } = cluster({}, withoutMessages);
    const heal = world.lan.cut(b);
    world.run(10_000);
    heal();
    world.run(1000);
    expect(world.owner(address).name).toBe(a.name);
    expect(world.history).toEqual([]);
  });

  test('a standby that restarted long ago dies in a partition: the owner calls the client back', () => {
    const { world, address, a, b } = cluster({}, withoutMessages);
    b.stop('SIGTERM');
    world.run(2000);
    b.start();
    world.run(310_000);
    const heal = world.lan.partition(b, world.client);
    world.run(6000);
    expect(world.client.nextHop(address)?.name).toBe(b.name);
    b.stop('SIGKILL');
    heal();
    expect(world.timeUntil(() => world.client.nextHop(address) === a)).toBeLessThan(5000);
  });

  test('a restart moves nothing and is covered for; a dead speaker is replaced', () => {
    const { world, address, a, b } = cluster({}, withoutMessages);
    a.stop('SIGKILL');
    world.run(2000);
    expect(new Set(world.client.whoAnswers(address))).toEqual(new Set([a.name]));
    a.start();
    world.run(15_000);
    expect(world.moves).toEqual([]);
    a.stop('SIGKILL');
    world.run(15_000);
    expect(world.moves).toMatchObject([{ node: b.name, cause: 'speaker-dead' }]);
  });

  test('a drain works', () => {
    const { world, address, a, b } = cluster({}, withoutMessages);
    a.status.draining = true;
    world.run(500);
    expect(world.owner(address).name).toBe(b.name);
  });
});

describe.each([4, 6] as const)('conflicts over IPv%i', (family) => {
  function withOtherHost() {
    const world = new World({ families: [family] });
    const other = new Host(world.lan, 'other', [family]);
    world.start();
    return { world, other };
  }
  const conflictsOf = ({ nodes }: World) => nodes.flatMap(({ findings }) => findings?.conflicts ?? []);

  test('a new address waits while another host has it', () => {
    const { world, other } = withOtherHost();
    const address = world.addService();
    other.answersFor = (asked) => asked === address;
    world.run(30_000);
    expect(world.history).toEqual([]);
    expect(conflictsOf(world)).toContainEqual({
      address,
      mac: other.link.mac,
      link: 'eth0',
      inService: false,
    });
    other.powered = false;
    world.run(5000);
    expect(world.history).toMatchObject([{ cause: 'assigned' }]);
    expect(conflictsOf(world)).toEqual([]);
  });

  test('one in service stays, and is defended at most every 10 s', () => {
    const { world, other } = withOtherHost();
    const address = world.addService();
    world.run(10_000);
    other.answersFor = (asked) => asked === address;
    const announcements = world.client.announcements.length;
    for (let count = 0; count < 90; count++) {
      other.send(undefined, { kind: 'announce', address, mac: other.link.mac, form: 'request' });
      world.run(100);
    }
    expect(world.history).toHaveLength(1);
    expect(conflictsOf(world)).toMatchObject([{ address, inService: true }]);
    expect(
      world.client.announcements.slice(announcements).filter(({ from }) => from !== 'other'),
    ).toHaveLength(6);
  });

  test('so it is against a host that announces it and answers no question', () => {
    const { world, other } = withOtherHost();
    const address = world.addService();
    world.run(10_000);
    const announcements = world.client.announcements.length;
    for (let count = 0; count < 4; count++) {
      other.send(undefined, { kind: 'announce', address, mac: other.link.mac, form: 'request' });
      world.run(2200);
    }
    expect(
      world.client.announcements.slice(announcements).filter(({ from }) => from !== 'other'),
    ).toHaveLength(6);
  });

  test('a host that only probes for a new address, as another cluster does, holds nothing up', () => {
    const { world, other } = withOtherHost();
    const address = world.addService();
    for (let count = 0; count < 50; count++) {
      other.send(undefined, { kind: 'ask', address });
      world.run(10);
    }
    expect([world.client.reaches(address), conflictsOf(world)]).toEqual([true, []]);
  });

  test('a proxy is no conflict, and does not hide one', () => {
    const { world, other } = withOtherHost();
    world.gateway.answersFor = () => true;
    const [free, taken] = world.addServices(2);
    other.answersFor = (asked) => asked === taken;
    world.run(5000);
    expect(world.history).toMatchObject([{ address: free }]);
    expect(new Set(conflictsOf(world).map(({ mac }) => mac))).toEqual(new Set([other.link.mac]));
  });

  test("nodes' own kernels are no conflict, and are named", () => {
    const { world } = withOtherHost();
    const address = world.addService();
    for (const node of world.nodes) node.answersFor = (asked) => asked === address;
    world.run(10_000);
    const owner = world.owner(address);
    const names = world.others(owner).map(({ name }) => name);
    expect(owner.findings).toMatchObject({
      conflicts: [],
      notices: [{ reason: 'KernelAnswersArp', message: expect.stringContaining(names.join(' and ')) }],
    });
  });

  test('a survey reports within half a second, and keeps looking', () => {
    const { world, other } = withOtherHost();
    const [node] = world.nodes;
    const [one, two] = (family === 4 ? ['10.1.9.1', '10.1.9.2'] : ['fd00:1::91', 'fd00:1::92']) as Ip[];
    other.answersFor = (asked) => asked === one;
    node.input((machine) => machine.survey([one, two].map((address) => ({ address, link: 'eth0' }))));
    world.run(500);
    expect(node.findings?.survey).toEqual({ free: [two], taken: [{ address: one, mac: other.link.mac }] });
    other.answersFor = (asked) => asked === two;
    world.run(10_000);
    expect(node.findings?.survey).toEqual({ free: [one], taken: [{ address: two, mac: other.link.mac }] });
  });
});
