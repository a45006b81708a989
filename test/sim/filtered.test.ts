// Networks that keep the speakers' messages from them, in part or from some moment on.
import { expect, test } from 'vitest';
import type { Ip } from '../../shared/net/ip.ts';
import { World } from './world/world.ts';

function cluster(prepare: (world: World) => unknown = () => {}, seed = 1, nodes = 3) {
  const world = new World({ seed, nodes });
  const addresses = world.addServices(12);
  prepare(world);
  world.start();
  const owners = () => addresses.map((address) => world.owner(address).name);
  const nextHops = () => addresses.map((address) => world.client.nextHop(address)?.name);
  return { world, addresses, owners, nextHops };
}

const dropMessages = ({ lan }: World) => lan.drop((_, __, packet) => packet?.kind === 'message');

test.each([1, 2, 3])('a switch begins to drop messages, and later stops: no move (seed %i)', (seed) => {
  const { world, owners, nextHops } = cluster(undefined, seed);
  const before = owners();
  const cure = dropMessages(world);
  world.run(30_000);
  expect(owners()).toEqual(nextHops());
  expect(owners()).toEqual(before);
  expect(world.nodes[0].findings?.notices).toMatchObject([{ reason: 'HeartbeatsBlocked' }]);
  cure();
  world.run(5000);
  expect(world.history).toEqual([]);
  expect(world.nodes[0].findings?.notices).toEqual([]);
});

test('a speaker comes back as a release whose messages the others cannot read: no move', () => {
  const { world, owners } = cluster();
  const before = owners();
  const [upgraded] = world.nodes;
  upgraded.stop('SIGTERM');
  world.lan.drop((from, to, packet) => packet?.kind === 'message' && [from, to].includes(upgraded));
  world.run(3000);
  upgraded.start();
  world.run(130_000);
  expect(owners()).toEqual(before);
  expect(world.moves).toEqual([]);
});

test.each([0, -1])(
  'without messages, a wrong record for address %i leaves none unowned and moves no other',
  (index) => {
    const { world, addresses, owners } = cluster(dropMessages);
    const before = owners();
    const address = addresses.at(index) as Ip;
    const owner = world.owner(address);
    world.api.recordedOwners.set(address, world.others(owner)[0].name);
    owner.start();
    world.run(20_000);
    expect(world.client.whoAnswers(address)).toHaveLength(1);
    expect(addresses.filter((other, at) => other !== address && owners()[at] !== before[at])).toEqual([]);
  },
);

// The successor must notice the return at once, although the old owner holds nothing in its eyes.
test.each([3, 20].flatMap((nodes) => [6000, 7500].map((cutMs) => [nodes, cutMs])))(
  'without messages, an owner whose kernel keeps asking for the address takes nothing back (%i nodes, cut for %i ms)',
  (nodes, cutMs) => {
    const { world, addresses } = cluster(dropMessages, 1, nodes);
    const [address] = addresses;
    const owner = world.owner(address);
    const heal = world.lan.cut(owner);
    world.run(cutMs);
    const successor = world.client.nextHop(address);
    heal();
    for (let ms = 0; ms < 5000; ms += 100) {
      owner.send(undefined, { kind: 'ask', address });
      world.run(100);
      if (ms === 300) expect(world.owner(address).name).toBe(successor.name);
    }
    expect(successor).not.toBe(owner);
    expect(world.owner(address).name).toBe(successor.name);
  },
);
