// What grows with the number of addresses and nodes, and what must not.
import { describe, expect, test } from 'vitest';
import { rankCandidates } from '../../shared/plan/rank.ts';
import { Host } from './world/lan.ts';
import { peakPerSecond, World } from './world/world.ts';

function peakArpOver(world: World, run: () => void) {
  for (const node of world.nodes) node.arpSentMs.length = 0;
  run();
  return Math.max(...world.nodes.map(({ arpSentMs }) => peakPerSecond(arpSentMs)));
}

test('10,000 addresses answer within 2 s of a cold start, survive a restart, and are quiet at rest', () => {
  const world = new World();
  const addresses = world.addServices(10_000);
  const owned = () => world.nodes.reduce((sum, node) => sum + node.owned.size, 0);
  const [first] = world.nodes;
  const startPeak = peakArpOver(world, () => {
    for (const node of world.nodes) node.start();
    expect(world.timeUntil(() => owned() === addresses.length, 5000, 50)).toBeLessThan(2000);
    world.run(40_000);
  });
  expect(startPeak).toBeLessThanOrEqual(world.settings.burstRate + world.settings.restRate);
  expect(world.history).toHaveLength(addresses.length);
  expect(
    addresses.every((address) => world.client.nextHop(address)?.name === first.machine?.ownerOf(address)),
  ).toBe(true);

  first.start();
  expect(world.timeUntil(() => owned() === addresses.length, 5000, 50)).toBeLessThan(500);
  world.run(10_000);
  expect(world.moves).toEqual([]);

  world.run(60_000);
  const framesBefore = first.framesSent;
  expect(peakArpOver(world, () => world.run(30_000))).toBeLessThan(10);
  expect((first.framesSent - framesBefore) / 30).toBeLessThan(120);
});

test('an address that a full rate cap left unchecked is given up if another host has it', () => {
  const world = new World({ nodes: 2 });
  const other = new Host(world.lan, 'other', [4]);
  const taken = world.addServices(2000)[1999];
  other.answersFor = (address) => address === taken;
  world.start(15_000);
  expect(world.nodes[0].owned.size + world.nodes[1].owned.size).toBe(1999);
  expect(world.client.nextHop(taken)).toBeUndefined();
  expect(world.nodes[0].findings?.conflicts).toMatchObject([{ address: taken, inService: false }]);
});

test('ARP at rest stays under 10 a second with echo blocked, speakers down and conflicts', () => {
  const world = new World({ nodes: 8, families: [4] });
  const addresses = world.addServices(1000);
  for (const node of world.nodes) node.dropsEcho = true;
  world.start(70_000);
  new Host(world.lan, 'other', [4]).answersFor = (address) => addresses.includes(address);
  for (const node of world.nodes.slice(4)) node.stop('SIGTERM');
  world.run(3000);
  const sent = world.nodes.map(({ arpSentMs }) => arpSentMs.length);
  world.run(60_000);
  const defenses = 6 * 24;
  for (const [index, { arpSentMs }] of world.nodes.entries())
    expect(arpSentMs.length - sent[index] - defenses).toBeLessThan(60 * 8);
  expect(world.moves).toEqual([]);
});

test('with --arp-inspection no second holds 10 ARP packets, through a start, a flood and a failover', () => {
  const world = new World({ settings: { arpInspection: true } });
  const addresses = world.addServices(30);
  const peak = peakArpOver(world, () => {
    world.start(40_000);
    const flood = () => {
      world.client.send(undefined, { kind: 'ask', address: world.random.pick(addresses) });
      world.clock.after(5, flood);
    };
    flood();
    world.nodes[0].powerOff();
    expect(world.timeUntil(() => addresses.every((address) => world.client.reaches(address)))).toBeLessThan(
      4000,
    );
    world.run(10_000);
  });
  expect(peak).toBeLessThan(10);
});

test('250 nodes: each keeps to its probe budget, and a failover still takes under 200 ms', () => {
  const world = new World({ nodes: 250, families: [4] });
  const addresses = world.addServices(250);
  world.start(2000);
  const probes = () =>
    world.nodes.map(({ machine }) =>
      [...(machine?.probes.values() ?? [])].reduce((sum, { sent }) => sum + sent, 0),
    );
  const [probesBefore, framesBefore] = [probes(), world.nodes.map(({ framesSent }) => framesSent)];
  world.run(1000);
  expect(Math.max(...probes().map((count, index) => count - probesBefore[index]))).toBeLessThanOrEqual(135);
  expect(
    Math.max(...world.nodes.map(({ framesSent }, index) => framesSent - framesBefore[index])),
  ).toBeLessThan(400);
  expect(world.history).toEqual([]);

  const owner = world.owner(addresses[0]);
  const held = [...owner.owned];
  owner.powerOff();
  expect(world.timeUntil(() => held.every((address) => world.client.reaches(address)))).toBeLessThan(200);
  world.run(400);
  expect(world.moves).toHaveLength(held.length);
});

function crowd(seed: number) {
  const world = new World({ seed, nodes: 30, families: [4] });
  const [address] = world.addServices(60);
  world.start(2000);
  return { world, address, owner: world.owner(address) };
}

test('a death among 30 nodes draws fewer alarms than there are nodes', () => {
  const { world, address, owner } = crowd(1);
  let alarms = 0;
  world.lan.drop((_, to, packet) => {
    if (to === world.client && packet?.kind === 'message' && packet.message.kind === 'alarm') alarms++;
    return false;
  });
  owner.powerOff();
  expect(world.longestOutage(address, 1000)).toBeLessThan(300);
  expect(alarms).toBeLessThan(world.nodes.length);
});

describe('all but one of 30 nodes lose sight of an owner that still serves', () => {
  function blinded(seed: number) {
    const { world, owner } = crowd(seed);
    const names = world.nodes.map(({ name }) => name).sort();
    const next = names[(names.indexOf(owner.name) + 1) % names.length];
    const blind = new Set<Host>(world.others(owner).filter(({ name }) => name !== next));
    world.lan.drop((from, to) => from === owner && blind.has(to));
    return { world, owner, lost: () => world.moves.filter(({ otherNode }) => otherNode === owner.name) };
  }

  test.each([1, 2])('no move, also after the grace (seed %i)', (seed) => {
    const { world, lost } = blinded(seed);
    world.run(15_000);
    expect(lost()).toEqual([]);
  });

  test('nor if that one vouches only to those that raised an alarm, as in 0.1.0', () => {
    const { world, owner, lost } = blinded(1);
    const alarmed = new Set<Host>();
    world.lan.drop((from, to, packet) => {
      const message = packet?.kind === 'message' ? packet.message : undefined;
      if (!message || !('suspect' in message) || message.suspect !== owner.link.mac) return false;
      if (message.kind === 'alarm') alarmed.add(from);
      return message.kind === 'vouch' && !alarmed.delete(to);
    });
    world.run(5000);
    expect(lost()).toEqual([]);
  });
});

test.each([4, 5, 8])(
  'among %i nodes, vouches for a standby that is blind do not keep a dead speaker alive',
  (nodes) => {
    const world = new World({ nodes });
    const address = world.addService();
    world.start();
    const owner = world.owner(address);
    const [blind] = world.others(owner);
    world.lan.drop((from, to) => from === owner && to === blind);
    world.run(2000);
    owner.stop('SIGKILL');
    expect(world.timeUntil(() => world.moves.length > 0, 15_000, 50)).toBeLessThan(13_000);
  },
);

test('30 nodes that start together spread their probes: no owner goes unprobed for 150 ms', () => {
  const { world } = crowd(1);
  const owners = world.nodes.filter(({ owned }) => owned.size > 0);
  const probedMs = new Map<Host, number>(owners.map((owner) => [owner, world.clock.nowMs]));
  let longestMs = 0;
  world.lan.drop((_, to, packet) => {
    const lastMs = probedMs.get(to);
    if (packet?.kind !== 'echo' || lastMs === undefined) return false;
    longestMs = Math.max(longestMs, world.clock.nowMs - lastMs);
    probedMs.set(to, world.clock.nowMs);
    return false;
  });
  world.run(2000);
  expect(longestMs).toBeLessThan(150);
});

test('among 30 nodes, the owner and its successor die together: takeover within 300 ms', () => {
  const { world, address, owner } = crowd(1);
  const [next] = rankCandidates(address, world.api.candidatesOf(address)).filter(
    ({ node }) => node !== owner.name,
  );
  for (const node of world.nodes) if (node === owner || node.name === next.node) node.powerOff();
  expect(world.longestOutage(address, 2000)).toBeLessThan(300);
});
