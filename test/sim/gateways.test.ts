// Gateways that are not as obliging as the simulation's, and nodes that have lost theirs.
import { expect, test } from 'vitest';
import type { Host } from './world/lan.ts';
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
