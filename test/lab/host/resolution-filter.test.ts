// The speaker's ARP and NDP filter, run by the kernel.
import { existsSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { familyOf, ipFromBigInt } from '../../../shared/net/ip.ts';
import { PacketSocket } from '../../../speaker/host/packet-socket.ts';
import { AddressBlocks, lastWordOf } from '../../../speaker/layer2/address-tests.ts';
import { resolutionFilter } from '../../../speaker/layer2/filters.ts';
import { encodePacket } from '../../../speaker/layer2/frames.ts';
import { Port } from '../../../speaker/layer2/port.ts';
import { inNamespace } from '../harness/netns.ts';
import { until, useLab } from '../index.ts';
import { linkOf, listen, openIn } from './support.ts';

const lab = useLab({ kubernetes: false, nodes: 0 });
const mac = '02:00:00:00:00:01';
const sender = { mac, addresses: [{ address: 'fe80::1', length: 64 }] };
const ask = (address, source?) => ({ kind: 'ask', address, source });
const announce = (address, form) => ({ kind: 'announce', address, mac, form });

function blocksOf(addresses) {
  const blocks = new AddressBlocks();
  for (const address of addresses) blocks.count(familyOf(address), lastWordOf(address), 1);
  return blocks;
}

/** A frame sent on loopback has been queued by the time send returns. */
function filterOnLoopback(filter) {
  let heard = 0;
  const options = { link: linkOf(lab.client, 'lo'), etherType: 'all', filter, onFrame: () => heard++ };
  const socket = openIn(lab.client, () => new PacketSocket(options));
  const passes = (packet) => {
    heard = 0;
    socket.send(encodePacket(sender, undefined, packet));
    socket.drain();
    return heard > 0;
  };
  return { socket, passes };
}

const OURS = ['10.9.1.31', 'fd00:9::1:20'];
const THEIRS = ['10.9.1.32', 'fd00:9::1:21'];

test.each([
  ['a question for our address', OURS.map((each) => ask(each)), true, true],
  ["a question for another node's", THEIRS.map((each) => ask(each)), true, false],
  ['a question for no Service', [ask('10.9.17.31', '10.9.0.2'), ask('fd00:9::2:20')], false, false],
  ['a question from our address', [ask('10.9.0.1', OURS[0])], true, true],
  ["a question from another node's", [ask('10.9.0.1', THEIRS[0])], true, false],
  ["a question from another node's for ours", [ask(OURS[0], THEIRS[0])], true, true],
  [
    'an announcement',
    THEIRS.flatMap((each) => [announce(each, 'request'), announce(each, 'reply')]),
    true,
    true,
  ],
])('%s', (_, packets, whileMoving, atRest) => {
  const blocks = blocksOf([...OURS, ...THEIRS]);
  const { socket, passes } = filterOnLoopback(resolutionFilter(blocks, undefined));
  expect(packets.map(passes)).toEqual(packets.map(() => whileMoving));
  socket.setFilter(resolutionFilter(blocks, OURS.map(lastWordOf)));
  expect(packets.map(passes)).toEqual(packets.map(() => atRest));
});

test('of 4,096 addresses in a row, exactly those that are answered pass', () => {
  const all = Array.from({ length: 4096 }, (_, index) => ipFromBigInt(0xc0a8_4100n + BigInt(index), 4));
  const answered = all.filter((_, index) => index % 3 === 0 && index % 500 > 70);
  const { passes } = filterOnLoopback(resolutionFilter(blocksOf(all), answered.map(lastWordOf)));
  expect(all.filter((address) => passes(ask(address)))).toEqual(answered);
});

describe('the largest filter', () => {
  const words = Array.from({ length: 4096 }, (_, index) => 0xc000_0000n + BigInt(index * 4097));
  const all = words.flatMap((word) => [ipFromBigInt(word, 4), ipFromBigInt((0xfdn << 120n) + word, 6)]);
  const filter = resolutionFilter(blocksOf(all), all.map(lastWordOf));

  /** Before Linux 6.8 the setting is not the namespace's own, and is 20,480. */
  async function allow(bytes: number) {
    const settable = inNamespace(lab.client.namespacePath, () => existsSync('/proc/sys/net/core/optmem_max'));
    if (settable) await lab.client.sysctl({ 'net.core.optmem_max': bytes });
    return settable;
  }

  test("can replace itself within an older kernel's allowance", async () => {
    await allow(20_480);
    const { socket, passes } = filterOnLoopback(filter);
    socket.setFilter(filter);
    expect(all.filter((address) => !passes(ask(address)))).toEqual([]);
  });

  test('gives way to one that passes every request where the kernel has no room for it', async () => {
    const isRefused = await allow(4096);
    const [answerFor, debug] = [vi.fn(), vi.fn()];
    const host = { machine: { answerFor, noteSender() {} }, log: { debug } };
    const nothing = resolutionFilter(new AddressBlocks(), []);
    openIn(lab.client, () => new Port(linkOf(lab.client), nothing, host)).setFilter(filter);
    listen(lab.router).socket.send(encodePacket(sender, undefined, ask(all[0])));
    await until('the request is heard', () => answerFor.mock.calls.some(([, address]) => address === all[0]));
    expect(debug).toHaveBeenCalledTimes(Number(isRefused));
  });
});
