import fc from 'fast-check';
import { expect, test } from 'vitest';
import { familyOf, ipFromBigInt, ipToBigInt, ipToBytes, parseIp, readIp } from '../../../../shared/net/ip.ts';
import { macToBytes, parseMac, readMac } from '../../../../shared/net/mac.ts';
import { formatPrefix, networkOf, parsePrefix, prefixContains } from '../../../../shared/net/prefix.ts';

test.each([
  ['10.0.0.1', '10.0.0.1'],
  ['FD00:0::020', 'fd00::20'],
  ['fd00:0:0:1:0:0:0:1', 'fd00:0:0:1::1'],
  ['fd00:0:1:1:1:1:1:1', 'fd00:0:1:1:1:1:1:1'],
  ['::ffff:10.0.0.1', '10.0.0.1'],
  ['10.0.0.010', undefined],
  ['10.1', undefined],
  ['0x0a.0.0.1', undefined],
  ['fe80::1%eth0', undefined],
  [' 10.0.0.1', undefined],
])('"%s" is %s', (text, canonical) => expect(parseIp(text)).toBe(canonical));

test('an address survives text, bytes and numbers', () => {
  const survives = (text) => {
    const ip = parseIp(text);
    expect(parseIp(ip)).toBe(ip);
    expect(readIp(ipToBytes(ip), 0, familyOf(ip))).toBe(ip);
    expect(ipFromBigInt(ipToBigInt(ip), familyOf(ip))).toBe(ip);
  };
  fc.assert(fc.property(fc.oneof(fc.ipV4(), fc.ipV6()), survives), { seed: 1, numRuns: 500 });
});

test('prefixes', () => {
  expect(formatPrefix(networkOf(parsePrefix('10.16.10.0/16')))).toBe('10.16.0.0/16');
  expect(prefixContains(parsePrefix('fd00::1/64'), 'fd00::ffff:ffff:ffff:ffff')).toBe(true);
  expect(prefixContains(parsePrefix('::/0'), '10.0.0.1')).toBe(false);
  expect(['10.0.0.0/33', '10.0.0.0/08', '10.0.0.0', '/8'].map(parsePrefix)).toEqual(Array(4).fill(undefined));
});

test('MAC addresses', () => {
  expect(readMac(macToBytes(parseMac('02:AB:00:00:00:0F')), 0)).toBe('02:ab:00:00:00:0f');
  expect(parseMac('02:ab:00:00:00')).toBeUndefined();
});
