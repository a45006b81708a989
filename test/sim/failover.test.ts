// The promised behaviour with default settings, one event a test. Time is virtual, so durations are exact.
import { describe, expect, test } from 'vitest';
import { rankCandidates } from '../../shared/plan/rank.ts';
import type { Node } from './world/node.ts';
import { World, type WorldOptions } from './world/world.ts';

const SEEDS = Array.from({ length: 20 }, (_, index) => index + 1);
const TEN_MINUTES_MS = 600_000;

describe.each([4, 6] as const)('IPv%i', (family) => {
  function cluster(options: WorldOptions = {}, prepare: (world: World) => void = () => {}) {
    const world = new World({ families: [family], ...options });
    const address = world.addService();
    prepare(world);
    world.start();
    const ranked = rankCandidates(address, world.api.candidatesOf(address)).map(
      ({ node }) => world.nodes.find(({ name }) => name === node) as Node,
    );
    expect(world.owner(address)).toBe(ranked[0]);
    return { world, address, owner: ranked[0], standby: ranked[1], last: ranked.at(-1) as Node };
  }

  test.each([
    ['is cut off silently', true, (world: World, owner: Node) => world.lan.cut(owner)],
    ['loses carrier', true, (_: World, owner: Node) => owner.setCarrier(false)],
    ['is cut off while the API server is down', false, (world: World, owner: Node) => world.lan.cut(owner)],
    ['loses carrier while the API server is down', false, (_: World, owner: Node) => owner.setCarrier(false)],
  ])('the owner %s: the outage is at most 150 ms', (_, apiIsUp, fail) => {
    for (const seed of SEEDS) {
      const { world, address, owner, standby } = cluster({ seed });
      world.api.up = apiIsUp;
      expect(world.longestOutage(address, 500)).toBe(0);
      fail(world, owner);
      expect(world.longestOutage(address, 3000)).toBeLessThanOrEqual(150);
      expect(world.moves).toMatchObject([{ node: standby.name, otherNode: owner.name, cause: 'owner-dead' }]);
    }
  });

  test('twenty cuts in a row, each ended soon, are all as quick', () => {
    const { world, address } = cluster();
    for (let round = 0; round < 20; round++) {
      const heal = world.lan.cut(world.owner(address));
      expect(world.longestOutage(address, world.random.between(200, 1200))).toBeLessThanOrEqual(150);
      heal();
      world.run(1500);
    }
  });

  test.each([200, 900, 1200, 5000, 30_000])(
    'the owner returns after %i ms, and a node joins: no move',
    (awayMs) => {
      for (const away of ['cut', 'carrier', 'power']) {
        const { world, address, owner, standby } = cluster();
        const heal = away === 'cut' ? world.lan.cut(owner) : undefined;
        if (away === 'carrier') owner.setCarrier(false);
        if (away === 'power') owner.powerOff();
        world.run(awayMs);
        heal?.();
        if (away === 'carrier') owner.setCarrier(true);
        if (away === 'power') owner.powerOn();
        world.run(1000);
        expect(world.owner(address)).toBe(standby);
        for (let count = 0; count < 3; count++) world.addNode().start();
        world.run(40_000);
        expect(world.moves).toHaveLength(1);
        expect(world.client.nextHop(address)).toBe(standby);
      }
    },
  );

  test.each(['SIGTERM', 'SIGKILL', 'freeze'] as const)(
    '%s of every speaker in turn: no move, and cold caches are served',
    (how) => {
      for (const nodes of [2, 3, 5]) {
        const { world, address, owner } = cluster({ nodes });
        for (const node of world.nodes) {
          if (how === 'freeze') node.freeze();
          else node.stop(how);
          world.run(1500);
          for (let step = 0; step < 60; step++) {
            if (step === 30 && how === 'freeze') node.thaw();
            else if (step === 30) node.start();
            expect(new Set(world.client.whoAnswers(address))).toEqual(new Set([owner.name]));
            expect(world.longestOutage(address, 46)).toBe(0);
          }
          expect(world.client.whoAnswers(address)).toEqual([owner.name]);
        }
        expect(world.moves).toEqual([]);
      }
    },
  );

  test('a node that is no candidate answers for the only one', () => {
    const { world, address, owner } = cluster();
    world.api.edit(address, { only: [owner] });
    world.run(500);
    owner.stop('SIGKILL');
    world.run(2000);
    expect(world.client.whoAnswers(address)).toEqual([owner.name]);
  });

  test.each([
    ['SIGKILL', 10_000],
    ['SIGTERM', 120_000],
  ] as const)('a speaker stays dead after %s: takeover after %i ms, with no outage', (signal, graceMs) => {
    const { world, address, owner, standby } = cluster();
    owner.stop(signal);
    expect(world.longestOutage(address, graceMs - 100)).toBe(0);
    expect(world.moves).toEqual([]);
    expect(world.longestOutage(address, 2000)).toBe(0);
    expect(world.moves).toMatchObject([{ node: standby.name, cause: 'speaker-dead' }]);
  });

  test('a standby that knows of a restart only from the Lease waits for the new speaker to be heard', () => {
    const { world, address, owner, standby } = cluster();
    standby.stop('SIGKILL');
    owner.stop('SIGTERM');
    standby.start();
    world.run(20_000);
    // A starting speaker writes its Lease before it has read the rest.
    owner.status.restarting = false;
    world.run(3000);
    owner.start();
    world.run(3000);
    expect(world.moves).toEqual([]);
    expect(world.owner(address)).toBe(owner);

    owner.stop('SIGKILL');
    world.run(12_000);
    expect(world.owner(address)).toBe(standby);
  });

  test('an announced restart ends early when the node goes NotReady', () => {
    const { world, address, owner, standby } = cluster();
    owner.stop('SIGTERM');
    world.run(30_000);
    owner.status.ready = false;
    world.run(500);
    expect(world.owner(address)).toBe(standby);
  });

  test('a speaker that thaws after its grace gives way', () => {
    const { world, address, owner, standby } = cluster();
    owner.freeze();
    world.run(20_000);
    owner.thaw();
    world.run(5000);
    expect(world.owner(address)).toBe(standby);
    expect(world.moves).toHaveLength(1);
  });

  test.each(['owner-ineligible', 'drain'])(
    'a planned move (%s): the new owner announces before the old one stops',
    (cause) => {
      const { world, address, owner, standby } = cluster();
      if (cause === 'drain') owner.status.draining = true;
      else world.api.edit(address, { only: world.others(owner) });
      expect(world.timeUntil(() => !world.owners(address).includes(owner), 400, 0.1)).toBeLessThan(400);
      expect(world.history).toMatchObject([
        { node: standby.name, owned: true, cause },
        { node: owner.name, owned: false, otherNode: standby.name },
      ]);
      world.run(1);
      expect(world.client.nextHop(address)).toBe(standby);
    },
  );

  test('draining the only candidate keeps the address up', () => {
    const { world, address, owner } = cluster();
    world.api.edit(address, { only: [owner] });
    owner.status.draining = true;
    world.run(20_000);
    expect(world.client.whoAnswers(address)).toEqual([owner.name]);
  });

  test.each([true, false])(
    'owner and first standby die together (gateway: %s): takeover within 1.5 s',
    (gateway) => {
      for (const seed of SEEDS) {
        const { world, address, owner, standby } = cluster({ seed });
        world.gateway.powered = gateway;
        world.lan.cut(owner, standby);
        expect(world.longestOutage(address, 3000)).toBeLessThanOrEqual(1500);
      }
    },
  );

  test('one of two nodes dies and the gateway answers nothing: takeover within 1.5 s', () => {
    for (const seed of SEEDS) {
      const { world, address, owner } = cluster({ seed, nodes: 2 }, ({ gateway }) => {
        gateway.powered = false;
      });
      world.lan.cut(owner);
      expect(world.longestOutage(address, 3000)).toBeLessThanOrEqual(1500);
      expect(world.moves).toMatchObject([{ cause: 'owner-unreachable' }]);
    }
  });

  test('the survivor of two keeps the address once a client has used it', () => {
    const { world, address, owner, standby } = cluster({ nodes: 2 });
    world.gateway.powered = false;
    const heal = world.lan.cut(owner);
    world.run(5000);
    expect(world.client.whoAnswers(address, standby)).toEqual([standby.name]);
    world.run(5000);
    heal();
    world.run(1000);
    expect(world.owner(address)).toBe(standby);
  });

  test.each([2, 3])('an isolated node of %i takes nothing, whenever it returns', (nodes) => {
    for (const awayMs of [50, 100, 130, 300, 700, 1000, 1050, 1100, 1300, 1600, 3000, 20_000]) {
      const { world, address, owner, standby } = cluster({ nodes, seed: awayMs });
      const heal = world.lan.cut(standby);
      world.run(awayMs);
      heal();
      world.run(1000);
      expect(world.owner(address), `after ${awayMs} ms`).toBe(owner);
      expect(world.client.nextHop(address)).toBe(owner);
      world.run(15_000);
      expect(world.owner(address)).toBe(owner);
      if (nodes > 2) expect(world.history).toEqual([]);
    }
  });

  test.each([3, 20])('an isolated node of %i takes nothing from an owner whose speaker is away', (nodes) => {
    for (const seed of SEEDS.slice(0, 8)) {
      const { world, address, owner, standby } = cluster({ nodes, seed });
      const heal = world.lan.cut(standby);
      world.run(seed * 500);
      owner.stop(seed % 2 === 0 ? 'SIGTERM' : 'SIGKILL');
      world.run(1500);
      heal();
      world.run(1000);
      expect(world.client.whoAnswers(address), `seed ${seed}`).toEqual([owner.name]);
      world.run(3000);
      owner.start();
      world.run(15_000);
      expect(world.moves, `seed ${seed}`).toEqual([]);
      expect([world.owner(address), world.client.nextHop(address)]).toEqual([owner, owner]);
    }
  });

  test('an isolated node gives nothing back to an owner whose pod has left', () => {
    for (const seed of SEEDS.slice(0, 8)) {
      const { world, address, owner, standby } = cluster({ seed });
      const heal = world.lan.cut(standby);
      world.run(3000);
      world.api.edit(address, { only: [standby] });
      owner.stop('SIGTERM');
      world.run(1000);
      heal();
      world.run(3500);
      expect([world.owner(address), world.client.nextHop(address)]).toEqual([standby, standby]);
    }
  });

  test('an isolated node gives nothing back to an owner that has rebooted meanwhile', () => {
    for (const seed of SEEDS.slice(0, 8)) {
      const { world, address, owner } = cluster({ seed });
      world.api.up = false;
      owner.stop('SIGTERM');
      const heal = world.lan.drop(() => true);
      owner.powerOff();
      world.run(20_000);
      owner.powerOn();
      world.run(2000);
      heal();
      world.run(5000);
      expect(world.owner(address), `seed ${seed}`).not.toBe(owner);
      expect(world.client.whoAnswers(address)).toEqual([world.owner(address).name]);
    }
  });

  test.each(['owner', 'others'])(
    'a partition heals: within 1 s the side with the gateway (%s) has won',
    (side) => {
      for (const seed of SEEDS.slice(0, 8)) {
        const { world, address, owner, standby, last } = cluster({ seed, nodes: 4 });
        const heal = world.lan.partition(...(side === 'owner' ? world.others(owner, last) : [owner, last]));
        world.run(8000);
        expect(world.owners(address)).toHaveLength(2);
        heal();
        world.run(1000);
        expect(world.owner(address)).toBe(side === 'owner' ? owner : standby);
        expect(world.client.nextHop(address)).toBe(world.owner(address));
      }
    },
  );

  test.each([
    [
      'every core saturated',
      (world: World) => {
        for (const node of world.nodes) node.jitterMs = 40;
        const stall = () => {
          const node = world.random.pick(world.nodes);
          node.freeze();
          world.clock.after(world.random.between(20, 300), () => node.thaw());
          world.clock.after(world.random.between(300, 2000), stall);
        };
        stall();
      },
    ],
    [
      '5% loss each way',
      (world: World) => {
        world.lan.loss = 0.05;
      },
    ],
  ])('ten minutes of %s: no move, and a real failure takes under 1 s', (_, stress) => {
    const { world, address, owner } = cluster({}, (prepared) => prepared.addServices(8));
    stress(world);
    world.run(TEN_MINUTES_MS);
    expect(world.history).toEqual([]);
    world.lan.cut(owner);
    expect(world.longestOutage(address, 3000)).toBeLessThan(1000);
  });

  test('a node that holds 500 addresses dies: all answer again within 1 s', () => {
    const world = new World({ families: [family], nodes: 2 });
    const [owner] = world.nodes;
    owner.status.score = 1;
    const addresses = world.addServices(500);
    world.start();
    expect(owner.owned.size).toBe(500);
    owner.powerOff();
    expect(world.timeUntil(() => addresses.every((address) => world.client.reaches(address)))).toBeLessThan(
      1000,
    );
  });

  test.each(['from the start', 'all of a sudden'])(
    'a firewall drops echo %s: no false move, failover within 2 s',
    (when) => {
      const dropEcho = (world: World) => {
        for (const host of world.lan.hosts.values()) host.dropsEcho = true;
      };
      for (const seed of SEEDS.slice(0, 5)) {
        const { world, address, owner, standby } = cluster(
          { seed },
          when === 'from the start' ? dropEcho : undefined,
        );
        dropEcho(world);
        world.run(10_000);
        expect(standby.findings?.notices).toMatchObject([{ reason: 'EchoBlocked' }]);
        owner.stop('SIGKILL');
        world.run(5000);
        owner.start();
        world.run(5000);
        expect(world.moves).toEqual([]);
        world.lan.cut(owner);
        expect(world.longestOutage(address, 4000)).toBeLessThan(2000);
      }
    },
  );
});
