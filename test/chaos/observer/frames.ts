// Just enough ARP (RFC 826) and NDP (RFC 4861) to ask who has an address and to read what is said.
import ipaddr from 'ipaddr.js';

export const ETHER_TYPES = { arp: 0x0806, ipv6: 0x86dd };

/** Each question comes from a MAC of its own, this and a number, so that an answer shows which one it is for. */
const ASKER = [0x02, 0xcc];

export interface Statement {
  readonly address: string;
  readonly mac: string;
  /** Undefined in a gratuitous frame. */
  readonly question: number | undefined;
}

const bytesOf = (address: string): number[] => ipaddr.parse(address).toByteArray();
const addressAt = (frame: Buffer, at: number, length: number): string =>
  ipaddr.fromByteArray([...frame.subarray(at, at + length)]).toString();
const macAt = (frame: Buffer, at: number): string =>
  frame.toString('hex', at, at + 6).replace(/..(?!$)/g, '$&:');

export function encodeQuestion(number: number, from: string, address: string): Buffer {
  const mac = [...ASKER, ...[24, 16, 8, 0].map((shift) => (number >>> shift) & 0xff)];
  const [source, target] = [bytesOf(from), bytesOf(address)];
  if (target.length === 4) {
    const request = [0, 1, 8, 0, 6, 4, 0, 1, ...mac, ...source, ...Array(6).fill(0), ...target];
    return Buffer.from([...Array(6).fill(0xff), ...mac, 0x08, 0x06, ...request]);
  }
  const group = [...bytesOf('ff02::1:ff00:0').slice(0, 13), ...target.slice(13)];
  const solicitation = Buffer.from([135, 0, 0, 0, 0, 0, 0, 0, ...target, 1, 1, ...mac]);
  const summed = Buffer.from([...source, ...group, 0, solicitation.length, 0, 58, ...solicitation]);
  let sum = 0;
  for (let at = 0; at < summed.length; at += 2) sum += summed.readUInt16BE(at);
  solicitation.writeUInt16BE(0xffff - (sum % 0xffff), 2);
  const header = [0x60, 0, 0, 0, 0, solicitation.length, 58, 255, ...source, ...group];
  return Buffer.from([0x33, 0x33, ...group.slice(12), ...mac, 0x86, 0xdd, ...header, ...solicitation]);
}

/** What a frame says about the MAC behind an address, if it is an answer or gratuitous. */
export function decodeStatement(frame: Buffer): Statement | undefined {
  const question = ASKER.every((byte, at) => frame[at] === byte) ? frame.readUInt32BE(2) : undefined;
  if (frame.readUInt16BE(12) === ETHER_TYPES.arp) {
    const address = addressAt(frame, 28, 4);
    const tells = frame[21] === 2 || address === addressAt(frame, 38, 4);
    return tells ? { address, mac: macAt(frame, 22), question } : undefined;
  }
  if (frame[20] !== 58 || frame[54] !== 136 || frame[78] !== 2) return undefined;
  return { address: addressAt(frame, 62, 16), mac: macAt(frame, 80), question };
}
