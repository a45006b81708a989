// Off the flat bridge: VMs, lost gateways, old knowledge, and links that are not what they were.
import { Command } from 'commander';
import { describe, expect, test } from 'vitest';
import { rankCandidates } from '../../shared/plan/rank.ts';
import { layer2Flags, settingsOf } from '../../speaker/layer2/flags.ts';
import { timeoutOf } from '../../speaker/ownership/liveness/timeout.ts';
import type { Node } from './world/node.ts';
import { World, type WorldOptions } from './world/world.ts';

const SEEDS = [1, 2, 3, 4, 5, 6];

function cluster(options: WorldOptions = {}, prepare: (world: World) => unknown = () => {}) {
  const world = new World(options);
  const address = world.addService();
  prepare(world);
  world.start();
  const [a, b, c] = rankCandidates(address, world.api.candidatesOf(address)).map(
    ({ node }) => world.nodes.find(({ name }) => name === node) as Node,
  );
  return { world, address, a, b, c };
}

const reasonsOf = (node: Node) => node.findings?.notices.map(({ reason }) => reason);

describe('virtual machines', () => {
  const virtual = ({ nodes }: World) => {
    for (const node of nodes) node.changeLink({ driver: 'virtio_net' });
  };

  test.each([100, 150, 400, 800])(
    'a stall of %i ms moves nothing, and a death takes under 1.5 s',
    (stallMs) => {
      for (const seed of SEEDS) {
        const { world, address, a, b } = cluster({ seed }, virtual);
        for (const node of [a, b]) {
          const heal = world.lan.cut(node);
          node.freeze();
          world.run(stallMs);
          heal();
          node.thaw();
          world.run(2000);
        }
        expect(world.history).toEqual([]);
        a.powerOff();
        expect(world.longestOutage(address, 2000)).toBeLessThan(1500);
      }
    },
  );

  test('with host rules they get the fast timeout, and a return after 1 s is noticed within 150 ms', () => {
    const defaults = layer2Flags().reduce((each, flag) => each.addOption(flag), new Command());
    const settings = settingsOf({ ...defaults.opts(), hostRules: true });
    for (const seed of SEEDS) {
      const { world, address, a, b } = cluster({ seed, settings }, virtual);
      const heal = world.lan.cut(a);
      expect(world.longestOutage(address, 1000)).toBeLessThanOrEqual(150);
      b.news.length = 0;
      heal();
      world.run(150);
      expect(b.news).toContainEqual(expect.objectContaining({ node: a.name, state: 'alive' }));
    }
  });

  test.each([
    [[], {}, { ms: 80, why: '--l2-timeout' }],
    [[], { medium: 'bond' }, { ms: 500, why: 'bond' }],
    [[], { medium: 'bond', driver: 'vmxnet3' }, { ms: 1000, why: 'vmxnet3' }],
    [['--l2-timeout=80ms'], { driver: 'virtio_net' }, { ms: 80, why: '--l2-timeout' }],
    [['--l2-timeout=2s'], { driver: 'virtio_net' }, { ms: 2000, why: '--l2-timeout' }],
  ])('the timeout with %j on %j', (flags, link, timeout) => {
    const command = layer2Flags().reduce((each, flag) => each.addOption(flag), new Command());
    const settings = settingsOf(command.parse(flags, { from: 'user' }).opts());
    expect(timeoutOf({ medium: 'ethernet', ...link }, settings)).toEqual(timeout);
  });
});

describe.each([
  ['answers echo', 4, false],
  ['answers echo', 6, false],
  ['ignores echo', 4, true],
] as const)('a gateway that %s, over IPv%i', (_, family, dropsEcho) => {
  const routed = (seed: number, nodes = 3) =>
    cluster({ seed, nodes, families: [family] }, ({ gateway }) => Object.assign(gateway, { dropsEcho }));
  const lose = ({ lan, gateway }: World, node: Node) =>
    lan.drop((from, to) => [from, to].includes(node) && [from, to].includes(gateway));

  test('is lost by the owner alone: one move within 3 s, without the API server, and none back', () => {
    for (const seed of SEEDS) {
      const { world, address, a } = routed(seed, 2 + (seed % 3));
      world.api.up = false;
      const heal = lose(world, a);
      expect(world.timeUntil(() => world.client.nextHop(address) !== a)).toBeLessThan(3000);
      world.run(10_000);
      expect(reasonsOf(a)).toEqual(['GatewayUnreachable']);
      heal();
      world.run(5000);
      expect(world.moves).toMatchObject([{ cause: 'gateway-lost', otherNode: a.name }]);
      expect(reasonsOf(a)).toEqual([]);
    }
  });

  test('is down for all, for any time: no move', () => {
    const { world } = routed(1);
    world.addServices(6);
    world.run(7000);
    for (const downMs of [...Array.from({ length: 30 }, (_, step) => 1000 + 73 * step), 5000, 30_000]) {
      world.gateway.powered = false;
      world.run(downMs);
      world.gateway.powered = true;
      world.run(4000);
    }
    expect(world.moves).toEqual([]);
  });

  test('is lost by a preferred node, which stays out until it has had it back for 30 s', () => {
    const { world, address, a } = routed(1);
    a.status.score = 10;
    const heal = lose(world, a);
    world.run(60_000);
    expect(world.moves).toHaveLength(1);
    heal();
    const waitedMs = world.timeUntil(() => world.client.nextHop(address) === a, 60_000, 100);
    expect(Math.floor(waitedMs / 10_000)).toBe(3);
  });
});

describe('old or missing knowledge', () => {
  test.each([
    ['with a record', 3, true],
    ['without one', 3, false],
    ['as one of two, without a gateway', 2, true],
  ])('the owner is gone when the other speakers start, %s: served within 3 s', (_, nodes, recorded) => {
    for (const seed of SEEDS) {
      const { world, address, a, b } = cluster({ seed, nodes }, (prepared) => {
        if (nodes === 2) for (const node of prepared.nodes) node.changeLink({ gateways: [] });
      });
      for (const node of world.nodes) node.powerOff();
      if (!recorded) world.api.recordedOwners.clear();
      for (const node of world.others(a)) node.powerOn();
      expect(world.timeUntil(() => world.client.reaches(address))).toBeLessThan(3000);
      world.run(20_000);
      expect(world.owner(address).name).toBe(b.name);
    }
  });

  test('an owner whose speaker is down, and whose kernel answers only ARP, is not taken for gone', () => {
    const { world, a } = cluster({ families: [4] });
    a.dropsEcho = true;
    for (const node of world.nodes) node.stop('SIGTERM');
    for (const node of world.others(a)) node.start();
    world.run(60_000);
    expect(world.history).toEqual([]);
  });

  function staleOwner() {
    const { world, address, a, b } = cluster();
    world.api.edit(address, { only: [a] });
    world.run(1000);
    a.reachesApi = false;
    world.api.edit(address, { only: [b] });
    world.run(5000);
    expect(world.owner(address).name).toBe(b.name);
    world.forget();
    const flap = () => {
      a.setCarrier(false);
      world.run(500);
      a.setCarrier(true);
      world.run(20_000);
    };
    return { world, address, a, flap };
  }

  test('a node that has lost the API server takes nothing back when its link flaps', () => {
    const { world, address, a, flap } = staleOwner();
    flap();
    expect(a.findings?.waits).toMatchObject([{ address, reason: 'api-server' }]);
    a.reachesApi = true;
    world.run(5000);
    expect(world.history).toEqual([]);
  });

  test('nor an address that was released, until the API server says that it should', () => {
    const { world, address, a, flap } = staleOwner();
    world.api.delete(address);
    world.run(20_000);
    flap();
    expect(world.client.whoAnswers(address)).toEqual([]);
    world.api.put({ address, rankAddress: address, only: [a] });
    a.reachesApi = true;
    expect(world.timeUntil(() => world.client.nextHop(address) === a)).toBeLessThan(1000);
  });

  test('nor does it fight a node that joined meanwhile', () => {
    const { world, address, a } = cluster();
    world.api.edit(address, { only: [a] });
    world.run(1000);
    a.reachesApi = false;
    const joined = world.addNode();
    joined.start();
    world.run(3000);
    world.api.edit(address, { only: [joined] });
    world.run(40_000);
    expect([world.owner(address).name, world.client.nextHop(address)?.name]).toEqual([
      joined.name,
      joined.name,
    ]);
  });

  test('nor one whose claim it has missed', () => {
    const { world, address, a } = cluster();
    a.reachesApi = false;
    const joined = world.addNode();
    joined.start();
    world.run(3000);
    world.api.edit(address, { only: [a, joined] });
    world.run(1000);
    const heal = world.lan.cut(a);
    world.run(10_000);
    heal();
    world.run(6000);
    expect([world.owner(address).name, world.client.nextHop(address)?.name]).toEqual([
      joined.name,
      joined.name,
    ]);
  });

  test("another cluster's claim takes nothing from a node that has the API server", () => {
    const { world, address } = cluster();
    const message = { kind: 'claim', claims: [{ address, epoch: 99 }] } as const;
    world.client.send(undefined, { kind: 'message', from: 'eth0', message });
    world.run(5000);
    expect(world.history).toEqual([]);
  });

  test("without the API server, the only candidate resumes after its link's flap", () => {
    const { world, address, a } = cluster();
    world.api.edit(address, { only: [a] });
    world.run(1000);
    world.api.up = false;
    a.setCarrier(false);
    world.run(3000);
    a.setCarrier(true);
    expect(world.timeUntil(() => a.owned.has(address))).toBeLessThan(1000);
  });
});

test('a departing node hands its addresses over without the API server, and without an outage', () => {
  const { world, address, a, b } = cluster();
  world.api.up = false;
  a.input((machine) => machine.depart());
  expect(world.longestOutage(address, 300)).toBe(0);
  expect(world.moves).toMatchObject([{ node: b.name, cause: 'drain' }]);
});

test('a departing node hands its addresses even to one that is draining, and takes none back', () => {
  const { world, address, a, b, c } = cluster();
  for (const node of [b, c]) node.status.draining = true;
  world.run(1000);
  a.input((machine) => machine.depart());
  expect(world.longestOutage(address, 3000)).toBe(0);
  expect(world.moves).toMatchObject([{ node: b.name, cause: 'drain' }]);
});

test('nodes that all depart move nothing', () => {
  const { world } = cluster();
  for (const node of world.nodes) node.input((machine) => machine.depart());
  world.run(3000);
  expect(world.moves).toEqual([]);
});

test('the only node that could vouch is stalled when a fault parts the owner and a standby: no move', () => {
  for (const seed of SEEDS) {
    const { world, a, b, c } = cluster({ seed });
    c.freeze();
    world.lan.drop((from, to) => [a, b].includes(from as Node) && [a, b].includes(to as Node));
    world.run(450);
    c.thaw();
    world.run(3000);
    expect(world.history).toEqual([]);
  }
});

describe('a partition that has turned the client to another node', () => {
  function parted(seed: number) {
    const parts = cluster({ seed });
    const { world, address, b } = parts;
    const heal = world.lan.partition(b, world.gateway, world.client);
    world.run(4000);
    expect(world.client.nextHop(address)).toBe(b);
    return { ...parts, heal };
  }

  test.each([
    ['speaker has been killed', (node: Node) => node.stop('SIGKILL')],
    ['power has been cut', (node: Node) => node.powerOff()],
  ])("ends when that node's %s: the owner calls the client back within 5 s", (_, kill) => {
    for (const seed of SEEDS) {
      const { world, address, a, b, heal } = parted(seed);
      kill(b);
      heal();
      expect(world.timeUntil(() => world.client.nextHop(address) === a)).toBeLessThan(5000);
    }
  });

  test('ends with all alive: the former owner stays silent', () => {
    for (const seed of SEEDS) {
      const { world, b, heal } = parted(seed);
      world.client.announcements.length = 0;
      heal();
      world.run(10_000);
      expect([...new Set(world.client.announcements.map(({ from }) => from))]).toEqual([b.name]);
    }
  });
});

describe("nodes return from a partition while the owner's speaker is away", () => {
  test('two that were cut off together both yield to the stand-in', () => {
    for (const seed of SEEDS) {
      const { world, address, a } = cluster({ seed, nodes: 5 });
      a.stop('SIGTERM');
      world.run(1500);
      const lastByName = [3, 4].map((steps) => world.nodes[(world.nodes.indexOf(a) + steps) % 5]);
      const heal = world.lan.partition(...lastByName);
      world.run(6000);
      heal();
      world.run(1500);
      world.forget();
      world.run(10_000);
      expect(world.history, `seed ${seed}`).toEqual([]);
      expect([world.owners(address), world.client.nextHop(address)?.name]).toEqual([[], a.name]);
    }
  });

  test('a stand-in with a stale view does not fight a claimant that knows better', () => {
    for (const seed of SEEDS) {
      const { world, address, a, b, c } = cluster({ seed });
      a.stop('SIGTERM');
      world.run(1500);
      c.watchesStall = true;
      const heal = world.lan.cut(b);
      world.run(3000);
      world.api.edit(address, { only: [b] });
      world.client.announcements.length = 0;
      heal();
      world.run(10_000);
      expect(world.client.announcements.filter(({ from }) => from !== b.name).length).toBeLessThanOrEqual(6);
      expect(world.client.nextHop(address)?.name).toBe(b.name);
    }
  });

  test('the stand-in calls back the clients of every link', () => {
    for (const seed of SEEDS) {
      const { world, address, a, b } = cluster({ seed }, (world) => {
        world.addSecondLan();
        for (const each of world.api.services.keys()) world.api.edit(each, { otherLink: 'eth1' });
      });
      a.stop('SIGTERM');
      world.run(1500);
      const heal = world.lan.cut(b);
      world.run(3000);
      expect(world.second.client.nextHop(address)).toBe(b.nics[1]);
      heal();
      world.run(1500);
      expect(world.second.client.nextHop(address)).toBe(a.nics[1]);
    }
  });
});

test('all speakers restart while a standby is cut off: it takes nothing when it returns', () => {
  for (const seed of SEEDS) {
    const { world, address, a, b, c } = cluster({ seed });
    // The move raises the epoch, which after the restarts only the standby remembers.
    a.status.draining = true;
    world.run(2000);
    a.status.draining = false;
    world.run(2000);
    const heal = world.lan.cut(c);
    world.run(3000);
    for (const node of [a, b]) node.stop('SIGTERM');
    for (const node of [a, b]) node.start();
    world.run(6000);
    world.forget();
    heal();
    world.run(5000);
    expect(world.moves, `seed ${seed}`).toEqual([]);
    expect([world.owner(address), world.client.nextHop(address)]).toEqual([b, b]);
  }
});

test('a former owner meets a cut-off standby: it takes nothing from its successor', () => {
  for (const seed of SEEDS) {
    const { world, address, a, b, c } = cluster({ seed, nodes: 5 });
    const cuts = [a, c].map((node) => {
      const heal = world.lan.cut(node);
      world.run(5000);
      return heal;
    });
    const heal = world.lan.partition(a, c);
    for (const end of cuts) end();
    world.run(3000);
    heal();
    world.run(5000);
    expect([world.owner(address).name, world.client.nextHop(address)?.name]).toEqual([b.name, b.name]);
  }
});

test('an owner that was cut off before the others started comes back: it keeps its address', () => {
  for (let seed = 1; seed <= 30; seed++) {
    const { world, address, a, b, c } = cluster({ seed });
    for (const node of [b, c]) node.stop('SIGKILL');
    const heal = world.lan.cut(a);
    world.run(6000);
    for (const node of [b, c]) node.start();
    world.timeUntil(() => world.client.reaches(address));
    world.run(world.random.between(0, 1500));
    world.forget();
    heal();
    world.run(5000);
    expect(
      world.moves.map(({ cause }) => cause),
      `seed ${seed}`,
    ).toEqual([]);
  }
});

describe('links and identity', () => {
  test.each([
    [undefined, false, 150],
    ['virtio_net', false, 1100],
    ['virtio_net', true, 1100],
  ])(
    'the owner loses carrier (driver %s, API server up: %s), and has a link in another subnet: clients are served within %i ms',
    (driver, apiIsUp, limitMs) => {
      for (const seed of SEEDS) {
        const { world, address, a, b } = cluster({ seed }, (world) => {
          world.addSecondLan();
          for (const node of world.nodes) node.changeLink({ driver });
          for (const address of world.api.services.keys()) world.api.edit(address, { otherLink: 'eth1' });
        });
        world.api.up = apiIsUp;
        a.setCarrier(false);
        expect(world.longestOutage(address, 10_000)).toBeLessThanOrEqual(limitMs);
        a.setCarrier(true);
        expect(world.longestOutage(address, 10_000)).toBe(0);
        expect(world.owner(address).name).toBe(b.name);
        expect(world.moves).toHaveLength(1);
      }
    },
  );

  test.each([
    ['remains', false],
    ['has just been deleted', true],
  ])(
    'a machine returns under a new name while its old Lease %s: it keeps its address, and fails over',
    (_, deleted) => {
      for (const name of ['a-new', 'z-new']) {
        const { world, address, a } = cluster();
        const oldName = a.name;
        a.stop('SIGKILL');
        if (deleted) world.api.deleteLease(oldName);
        world.run(2000);
        a.rename(name);
        expect(world.longestOutage(address, 40_000)).toBe(0);
        expect(world.history).toMatchObject([{ node: name, cause: 'resumed' }]);
        a.powerOff();
        expect(world.longestOutage(address, 2000)).toBeLessThan(200);
      }
    },
  );

  test('a machine that goes back to its old name keeps its address again', () => {
    const { world, address, a } = cluster();
    for (const name of ['renamed', a.name]) {
      a.stop('SIGKILL');
      world.run(1500);
      a.rename(name);
      expect(world.longestOutage(address, 5000)).toBe(0);
    }
    expect(world.moves).toEqual([]);
  });

  test('a renamed machine keeps its addresses though its first beat comes long after its Lease', () => {
    // With no third node to vouch for it.
    const { world, address, a } = cluster({ nodes: 2 });
    a.stop('SIGKILL');
    world.run(1500);
    a.watchesStall = true;
    a.rename('renamed');
    world.run(1500);
    a.watchesStall = false;
    world.run(5000);
    expect([world.moves, world.owner(address).name]).toEqual([[], 'renamed']);
  });

  test('a new address does not wait for a name that has gone', () => {
    const { world, a } = cluster();
    a.rename('renamed');
    world.run(1500);
    const addresses = world.addServices(12);
    expect(world.timeUntil(() => addresses.every((each) => world.client.reaches(each)))).toBeLessThan(2500);
  });

  test.each([
    ['answers ARP for the address of another link', true],
    ['answers nothing', false],
  ])('a link without any address, where the kernel %s: failover within 1.5 s', (_, answers) => {
    for (const seed of SEEDS) {
      const { world, address, a } = cluster({ seed, families: [4] }, (prepared) => {
        prepared.addSecondLan();
        for (const node of prepared.nodes) {
          node.changeLink({ addresses: [], gateways: [] });
          node.answersFor = (asked) => answers && asked === node.nics[1].link.addresses[0].address;
        }
      });
      a.stop(answers ? 'SIGKILL' : 'SIGTERM');
      world.run(5000);
      a.start();
      world.run(5000);
      expect(world.moves).toEqual([]);
      a.powerOff();
      expect(world.longestOutage(address, 3000)).toBeLessThanOrEqual(1500);
    }
  });

  test("the owner's address passes to another node, and it gets a new one: no move, and failover as fast", () => {
    const { world, address, a, c } = cluster();
    const old = a.link.addresses;
    a.changeLink({ addresses: [{ address: '10.1.9.9', length: 16 }, old[1]] });
    c.changeLink({ addresses: [old[0], c.link.addresses[1]] });
    world.run(10_000);
    expect(world.history).toEqual([]);
    a.powerOff();
    expect(world.longestOutage(address, 2000)).toBeLessThan(200);
  });

  test("the owner's MAC changes: one owner, and traffic flows within 1.5 s", () => {
    for (const seed of SEEDS) {
      const { world, address, a } = cluster({ seed });
      world.lan.hosts.delete(a.link.mac);
      world.lan.hosts.set('02:00:00:00:99:99', a);
      a.changeLink({ mac: '02:00:00:00:99:99' });
      expect(world.longestOutage(address, 5000)).toBeLessThan(1500);
      expect(world.client.nextHop(address)?.name).toBe(world.owner(address).name);
    }
  });
});
