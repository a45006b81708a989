import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import net from 'node:net';
import { beforeAll, describe, expect, test } from 'vitest';
import { UdpListener, UdpSender } from '../../../speaker/host/udp.ts';
import { until, useLab } from '../index.ts';
import { connectFrom, linkOf, openIn } from './support.ts';

const lab = useLab({ kubernetes: false, nodes: 0 });
const { client: us, router: peer, remote } = lab;
const PORT = 1790;

beforeAll(async () => {
  const greeter = net.createServer((socket) =>
    socket.on('error', () => {}).end(socket.remoteAddress.replace('::ffff:', '')),
  );
  peer.listen(greeter, '::', PORT);
  await us.ip(
    'address add 10.1.0.77/16 dev eth0',
    'address add fd00:1::77/64 dev eth0 nodad preferred_lft 0',
  );
  await peer.ip('address add fe80::1/64 dev eth0 nodad');
});

const seenAs = async (target) => String(await once(await connectFrom(us, { port: PORT, ...target }), 'data'));

describe.each([
  ['ipv4', '10.1.0.77', 'ip'],
  ['ipv6', 'fd00:1::77', 'ipv6'],
])('over %s', (family, secondAddress, layer) => {
  const address = peer[family];

  test('TCP takes the source address, TTL, DSCP and MD5 key before its SYN', async () => {
    expect(await seenAs({ address })).toBe(us[family]);
    expect(await seenAs({ address, sourceAddress: secondAddress })).toBe(secondAddress);

    const capture = await peer.capture(`tcp dst port ${PORT + 1}`);
    const abort = new AbortController();
    const signed = { address, port: PORT + 1, ttl: 7, md5Key: 'pässword' };
    const connecting = connectFrom(us, signed, abort.signal).catch((error) => error);
    await capture.waitFor(1);
    abort.abort(new Error('given up'));
    expect((await connecting).message).toBe('given up');
    await capture.stop();
    const syn = await peer.run(['tcpdump', '-Z', 'root', '-nv', '-M', 'pässword', '-r', capture.file]);
    expect(syn).toMatch(
      layer === 'ip' ? /tos 0xc0, ttl 7,.*md5 valid/s : /class 0xc0,.* hlim 7,.*md5 valid/s,
    );
  });

  test('UDP reports the TTL, link and destination of what arrives', async () => {
    const datagrams = [];
    const onDatagram = (datagram) => datagrams.push({ ...datagram, payload: String(datagram.payload) });
    openIn(us, () => new UdpListener({ family: layer === 'ip' ? 4 : 6, port: 3784, onDatagram }));
    for (const host of [peer, remote]) {
      const options = {
        source: host[family],
        sourcePort: 50_000,
        destination: secondAddress,
        port: 3784,
        ttl: 255,
      };
      expect(openIn(host, () => new UdpSender(options)).send(Buffer.from(host.name))).toBeUndefined();
      await until(`the datagram of ${host.name} arrives`, () => datagrams.at(-1)?.payload === host.name);
    }
    const common = { sourcePort: 50_000, destination: secondAddress, linkIndex: linkOf(us).index };
    expect(datagrams).toEqual([
      { ...common, payload: 'router', source: peer[family], ttl: 255 },
      { ...common, payload: 'remote', source: remote[family], ttl: 254 },
    ]);
  });
});

test('TCP reaches a link-local address through its device', async () => {
  expect(await seenAs({ address: 'fe80::1', device: 'eth0' })).toMatch(/^fe80::.*/);
});

test.each([
  [{ port: 9 }, 'connect to 10.1.0.1 port 9: ECONNREFUSED'],
  [{ address: 'fd00:1::1', device: 'lo' }, 'connect to fd00:1::1 port 1790: ENETUNREACH'],
  [{ device: 'eth9' }, 'find interface eth9: ENODEV'],
  [{ sourceAddress: '10.1.0.78' }, 'bind to source address 10.1.0.78: EADDRNOTAVAIL'],
  [{ sourceAddress: 'fd00:1::77' }, 'bind to source address fd00:1::77: EAFNOSUPPORT'],
  [{ md5Key: 'k'.repeat(81) }, 'set a TCP-MD5 key of more than 80 bytes: EINVAL'],
])('TCP with %j fails with "%s" and leaks nothing', async (target, message) => {
  const descriptors = readdirSync('/proc/self/fd').length;
  for (let count = 0; count < 20; count++)
    await expect(seenAs({ address: peer.ipv4, ...target })).rejects.toThrow(message);
  expect(readdirSync('/proc/self/fd').length).toBeLessThan(descriptors + 20);
});

test('TCP does not start under a signal that has already aborted', async () => {
  const signal = AbortSignal.abort(new Error('too late'));
  await expect(connectFrom(us, { address: peer.ipv4, port: PORT }, signal)).rejects.toThrow('too late');
});

test('a UDP port is shared among our own devices, but never with another program', async () => {
  const heard = [];
  const open = (device, beside) =>
    openIn(
      us,
      () => new UdpListener({ family: 4, port: 4784, device, beside, onDatagram: () => heard.push(device) }),
    );
  open('eth0', [open(undefined, [])]);
  // Like BIRD, it sets SO_REUSEADDR.
  const intruder = "require('node:dgram').createSocket({ type: 'udp4', reuseAddr: true }).bind(4784).unref()";
  expect((await us.tryRun([process.execPath, '-e', intruder])).stderr).toContain('EADDRINUSE');

  for (const [host, destination] of [
    [peer, us.ipv4],
    [us, '127.0.0.1'],
  ]) {
    openIn(host, () => new UdpSender({ sourcePort: 0, destination, port: 4784, ttl: 1 })).send(
      Buffer.from('x'),
    );
  }
  await until('both datagrams arrive', () => heard.length === 2);
  expect(heard.sort()).toEqual(['eth0', undefined]);
});
