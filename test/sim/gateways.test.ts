// Gateways that are not as obliging as the simulation's, and nodes that have lost theirs.
import { expect, test } from 'vitest';
import type { Host } from './world/lan.ts';
import type { Node } from './world/node.ts';
import { World, type WorldOptions } from './world/world.ts';

function cluster(options: WorldOptions) {
  const world = new World({ families: [4], ...options });
  const address = world.addService();
  world.start();
  return { world, address, first: world.owner(address) };
}

const lose = ({ lan, gateway }: World, node: Host) =>
  lan.drop((from, to) => [from, to].includes(node) && [from, to].includes(gateway));

test.each([300, 1000])('a gateway that answers one echo in %i ms is lost: a move within 3 s', (gapMs) => {
  for (const seed of [1, 2, 3, 4]) {
    const { world, address, first } = cluster({ seed });
    const passedMs = new Map<Host, number>();
    world.lan.drop((from, to, packet) => {
      if (to !== world.gateway || packet?.kind !== 'echo') return false;
      if (world.clock.nowMs - (passedMs.get(from) ?? 0) < gapMs) return true;
      passedMs.set(from, world.clock.nowMs);
      return false;
    });
    world.run(3000);
    expect(world.moves).toEqual([]);
    lose(world, first);
    expect(world.timeUntil(() => world.client.nextHop(address) !== first, 4000)).toBeLessThan(3000);
  }
});

test('a departing owner passes over a node that has lost the gateway', () => {
  const { world, address, first } = cluster({});
  lose(world, first);
  world.run(8000);
  const second = world.owner(address);
  world.forget();
  second.input((machine) => machine.depart());
  world.run(3000);
  expect(world.moves).toMatchObject([{ node: world.others(first, second)[0].name, cause: 'drain' }]);
});

test('so does a failover', () => {
  const { world, address, first } = cluster({});
  lose(world, first);
  world.run(8000);
  const second = world.owner(address);
  world.forget();
  second.powerOff();
  world.run(8000);
  expect(world.moves).toMatchObject([{ node: world.others(first, second)[0].name, cause: 'owner-dead' }]);
});

const notices = ({ findings }: Node) => findings?.notices.map(({ reason }) => reason);

test('an owner whose default route is deleted gives its addresses away, and says so for ten minutes', () => {
  const { world, address, first } = cluster({});
  first.changeLink({ gateways: [] });
  expect(world.timeUntil(() => world.client.nextHop(address) !== first, 4000)).toBeLessThan(2300);
  world.run(590_000);
  expect(notices(first)).toEqual(['GatewayUnreachable']);
  world.run(15_000);
  expect(notices(first)).toEqual([]);
  expect(world.moves).toMatchObject([{ cause: 'gateway-lost' }]);
});

test.each([1, 2, 3, 4])('a default route that is deleted and added again moves nothing (seed %i)', (seed) => {
  const { world, first } = cluster({ seed });
  const { gateways } = first.link;
  first.changeLink({ gateways: [] });
  world.run(300);
  first.changeLink({ gateways });
  world.run(5000);
  expect(world.moves).toEqual([]);
  expect(notices(first)).toEqual([]);
});

test('nor does one that all nodes lose', () => {
  const { world } = cluster({});
  for (const node of world.nodes) node.changeLink({ gateways: [] });
  world.run(10_000);
  expect(world.moves).toEqual([]);
});
