// The API server's address through every event, on virtual time. Each seed shifts the members' timers.
import { describe, expect, test } from 'vitest';
import type { Ip } from '../../shared/net/ip.ts';
import type { Connection } from '../../speaker/host/connections.ts';
import { VIP_SETTINGS } from '../../speaker/vip/machine.ts';
import { Host } from './world/lan.ts';
import { Member } from './world/member.ts';
import { World } from './world/world.ts';

const ADDRESSES = ['10.1.0.200', 'fd00:1::200'] as [Ip, Ip];
const [IPV4] = ADDRESSES;

class ControlPlane extends World {
  readonly members = [1, 2, 3].map((number) => new Member(this, `node${number}`, ADDRESSES));

  constructor(seed: number) {
    super({ seed, nodes: 0, settings: VIP_SETTINGS });
    this.api.up = false;
    this.nodes.push(...this.members);
  }

  /** One after another, at odd moments, so that the first is the owner. */
  join(members: readonly Member[], apiServer: Member['apiServer'] = 'pass') {
    for (const member of members) {
      member.apiServer = apiServer;
      member.start();
      this.run(this.random.between(2000, 2500));
    }
    this.run(6000);
  }

  /** The only member whose kernel delivers the addresses. */
  get holder() {
    const [holder, ...more] = this.members.filter(({ routes }) => routes.size > 0);
    return more.length === 0 && holder?.routes.size === 2 ? holder : undefined;
  }

  isServed = () =>
    ADDRESSES.every((address) => {
      const hop = this.client.nextHop(address) as Member;
      return this.client.reaches(address) && hop.routes.has(address) && hop.apiServer === 'pass';
    });

  expectToStay(on: Member, durationMs = 10_000) {
    const strays = () => !ADDRESSES.every((ip) => on.routes.has(ip) && this.client.nextHop(ip) === on);
    expect(this.timeUntil(strays, durationMs, 10)).toBe(Number.POSITIVE_INFINITY);
    expect(this.holder?.name).toBe(on.name);
  }
}

describe.each([1, 2, 3])('seed %i', (seed) => {
  function running() {
    const world = new ControlPlane(seed);
    world.join(world.members);
    return [world, ...world.members] as const;
  }

  test('the first node holds the address before any API server runs', () => {
    const world = new ControlPlane(seed);
    world.members[0].start();
    expect(world.timeUntil(() => world.holder !== undefined)).toBeLessThan(1500);
  });

  test('of nodes that start together, one takes it', () => {
    const world = new ControlPlane(seed);
    for (const member of world.members) member.start();
    world.run(3000);
    world.expectToStay(world.holder);
    expect(world.history.filter(({ owned }) => owned)).toHaveLength(2);
  });

  test.each([
    ['pass', 'pass'],
    ['pass', 'gone'],
    ['gone', 'gone'],
    ['gone', 'fail'],
  ] as const)('the owner answers %s, and nodes join that answer %s: no move', (first, later) => {
    const world = new ControlPlane(seed);
    const [a, b, c] = world.members;
    world.join([a], first);
    world.join([b, c], later);
    world.expectToStay(a);
    expect(world.moves).toEqual([]);
  });

  test('it goes to the first API server that is ready', () => {
    const world = new ControlPlane(seed);
    world.join(world.members, 'gone');
    world.members[2].apiServer = 'pass';
    expect(world.timeUntil(world.isServed)).toBeLessThan(3000);
  });

  test('the owner dies: served again within 300 ms, by a ready node, and not moved back', () => {
    const [world, a, b, c] = running();
    (seed % 2 ? b : c).apiServer = 'gone';
    world.run(1000);
    a.powerOff();
    expect(world.timeUntil(world.isServed)).toBeLessThan(300);
    a.powerOn();
    world.expectToStay(seed % 2 ? c : b);
  });

  test('the last of three survives the other two', () => {
    const [world, a] = running();
    a.powerOff();
    world.run(10_000);
    world.holder.powerOff();
    expect(world.timeUntil(world.isServed)).toBeLessThan(300);
  });

  test.each([
    ['gone', 1500],
    ['hang', 6000],
    ['fail', 6000],
  ] as const)("the owner's API server answers %s: served again within %i ms", (answer, limitMs) => {
    const [world, a] = running();
    a.apiServer = answer;
    expect(world.timeUntil(world.isServed)).toBeLessThan(limitMs);
    world.run(100);
    a.apiServer = 'pass';
    world.expectToStay(world.holder);
    expect(world.holder).not.toBe(a);
  });

  test('an API server that fails for 3 s keeps the address', () => {
    const [world, a] = running();
    a.apiServer = 'hang';
    world.expectToStay(a, 3000);
    a.apiServer = 'pass';
    world.expectToStay(a);
  });

  test('etcd stalls: it stays, though the owner fails first, is killed, and recovers last', () => {
    const [world, a, b, c] = running();
    a.apiServer = 'hang';
    world.expectToStay(a, 1500);
    b.apiServer = 'hang';
    c.apiServer = 'fail';
    world.expectToStay(a);
    a.apiServer = 'gone';
    world.expectToStay(a);
    a.apiServer = 'fail';
    b.apiServer = c.apiServer = 'pass';
    world.expectToStay(a, 1200);
    a.apiServer = 'pass';
    world.expectToStay(a);
  });

  test('with no API server ready, a dead owner is succeeded by one that at least listens', () => {
    const [world, a, b, c] = running();
    const [listening, absent] = seed % 2 ? [b, c] : [c, b];
    a.apiServer = listening.apiServer = 'fail';
    absent.apiServer = 'gone';
    world.run(6000);
    a.powerOff();
    expect(world.timeUntil(() => world.holder === listening)).toBeLessThan(300);
  });

  test.each(['cut', 'carrier'])(
    'the former owner returns from a lost %s: no move, and its route goes',
    (fault) => {
      const [world, a] = running();
      const heal = fault === 'cut' ? world.lan.cut(a) : () => a.setCarrier(true);
      if (fault === 'carrier') a.setCarrier(false);
      world.run(20_000);
      const successor = world.client.nextHop(IPV4) as Member;
      heal();
      expect(world.timeUntil(() => world.holder === successor)).toBeLessThan(1000);
      world.expectToStay(successor);
    },
  );

  test('a standby that was cut off for long takes nothing with it when it returns', () => {
    const [world, a, b] = running();
    const heal = world.lan.cut(b);
    world.run(seed === 1 ? 700_000 : 20_000);
    heal();
    world.run(1000);
    world.expectToStay(a);
  });

  test('a standby is cut off while the owner has no process: whenever it returns, one node holds the address', () => {
    for (let awayMs = 1700; awayMs < 2300; awayMs += 50) {
      const [world, a, b] = running();
      a.stop('SIGTERM');
      world.run(2000);
      const heal = world.lan.cut(b);
      world.run(awayMs);
      heal();
      world.run(1500);
      world.expectToStay(a, 3000);
    }
  });

  test('a standby has drawn the client while the owner had no process: the stand-in calls it back', () => {
    const [world, a, b] = running();
    a.stop('SIGTERM');
    world.run(2000);
    const heal = world.lan.partition(b, world.client);
    world.run(4000);
    expect(world.client.nextHop(IPV4)).toBe(b);
    heal();
    world.run(1000);
    world.expectToStay(a);
  });

  test.each(['SIGTERM', 'SIGKILL'] as const)('restarts by %s move nothing', (signal) => {
    const [world, a, b, c] = running();
    a.stop(signal);
    world.expectToStay(a, seed === 1 ? 200_000 : 15_000);
    for (const address of ADDRESSES)
      expect(new Set(world.client.whoAnswers(address))).toEqual(new Set([a.name]));
    a.start();
    world.expectToStay(a);
    for (const member of [a, b, c]) member.stop(signal);
    for (const member of [c, b, a]) {
      member.start();
      world.expectToStay(a, world.random.between(0, 300));
    }
    world.expectToStay(a);
    expect(world.moves).toEqual([]);
  });

  test('an owner without its process loses the address when it stops serving, and its route at its next start', () => {
    const [world, a] = running();
    a.stop('SIGKILL');
    world.run(5000);
    a.apiServer = 'gone';
    expect(world.timeUntil(world.isServed)).toBeLessThan(1500);
    const successor = world.client.nextHop(IPV4) as Member;
    world.run(10_000);
    expect(successor.findings.notices).toMatchObject([{ reason: 'KernelAnswersArp' }]);
    a.apiServer = 'pass';
    a.start();
    expect(world.timeUntil(() => world.holder === successor)).toBeLessThan(1000);
    world.expectToStay(successor);
  });

  test('5,000 idle clients are prompted within 2 s of the death of their server', () => {
    const [world, a, b, c] = running();
    a.connections = Array.from(
      { length: 5000 },
      (_, port): Connection => ['10.1.0.2' as Ip, 20_000 + port, 6443],
    );
    world.run(seed * 2000);
    expect([...b.prompted, ...c.prompted]).toEqual([]);
    a.powerOff();
    world.run(2000);
    expect(new Set(world.holder.prompted.map(({ connection }) => connection)).size).toBe(5000);
  });

  test('a foreign host keeps the address, and is reported, until it goes', () => {
    const world = new ControlPlane(seed);
    const foreign = new Host(world.lan, 'foreign', [4, 6]);
    foreign.answersFor = (address) => ADDRESSES.includes(address);
    world.join(world.members);
    expect(world.history).toEqual([]);
    expect(world.members[0].findings.conflicts[0]).toMatchObject({ mac: foreign.link.mac });
    foreign.powered = false;
    expect(world.timeUntil(world.isServed)).toBeLessThan(4000);
  });
});
