import { constants } from 'node:os';
import { type Family, familyOf, type Ip, ipToBytes, readIp } from '../../shared/net/ip.ts';
import * as abi from './abi.ts';
import { lastErrno, libc } from './libc.ts';
import { type Poll, poll } from './poll.ts';
import { errnoName, SystemError } from './system-error.ts';

/** Reads per wake-up. A flooded socket then yields to timers and to the other sockets. */
const BATCH = 64;
/** The kernel charges at least this much of the receive buffer for a packet, however small. */
const MIN_PACKET_CHARGE_BYTES = 512;
/** DSCP CS6, network control (RFC 4594 §3.2), as a traffic class byte. */
const TRAFFIC_CLASS_CS6 = 0xc0;
const SOCKADDR_BYTES = { 4: 16, 6: 28 };
const SOCKADDR_IP_AT = { 4: 4, 6: 8 };

export const ADDRESS_FAMILY: Readonly<Record<Family, number>> = { 4: abi.AF_INET, 6: abi.AF_INET6 };

/** Undefined when the kernel took the packet, else the errno's name. Losing a packet is no exception. */
export type SendFailure = string | undefined;

/** `on-drain` never wakes the thread. */
export type ReadWhen = 'on-arrival' | 'on-drain';

/** Owns one non-blocking socket and its polling. */
export class Descriptor {
  #fd: number;
  #poll: Poll | undefined;
  #readOne: (() => boolean) | undefined;
  #reading = false;
  #queueLimit = BATCH;

  constructor(action: string, domain: number, type: number, protocol = 0) {
    this.#fd = check(action, libc.socket(domain, type | abi.SOCK_NONBLOCK | abi.SOCK_CLOEXEC, protocol));
  }

  /** -1 once closed, so that a late call cannot reach whichever socket got the number next. */
  get fd(): number {
    return this.#fd;
  }

  /** Runs the steps that finish opening the socket, and closes it if one of them throws. */
  setUp<T>(steps: () => T): T {
    try {
      return steps();
    } catch (error) {
      this.close();
      throw error;
    }
  }

  setOption(action: string, level: number, name: number, value: number | Buffer): void {
    check(action, this.#setOption(level, name, value));
  }

  /** For optimisations that older kernels lack. */
  setOptionIfSupported(level: number, name: number, value: number): void {
    this.#setOption(level, name, value);
  }

  getOption(action: string, level: number, name: number, length = 4): Buffer {
    const value = Buffer.alloc(length);
    check(action, libc.getsockopt(this.#fd, level, name, value, int32(length)));
    return value;
  }

  bind(action: string, address: Buffer): void {
    check(action, libc.bind(this.#fd, address, address.length));
  }

  localAddress(family: Family): Ip {
    const address = Buffer.alloc(SOCKADDR_BYTES[family]);
    check('read the local address', libc.getsockname(this.#fd, address, int32(address.length)));
    return readIp(address, SOCKADDR_IP_AT[family], family);
  }

  bindToDevice(name: string): void {
    this.setOption(
      `bind to interface ${name}`,
      abi.SOL_SOCKET,
      abi.SO_BINDTODEVICE,
      Buffer.from(`${name}\0`),
    );
  }

  /** The kernel caps it at net.core.rmem_max. */
  setReceiveBuffer(bytes: number): void {
    this.setOption('set the receive buffer', abi.SOL_SOCKET, abi.SO_RCVBUF, bytes);
  }

  /** Sets the TTL or hop limit, if given, and marks the packets as network control. */
  markAsControlTraffic(family: Family, ttl: number | undefined): void {
    const [level, ttlOption, classOption] =
      family === 4
        ? [abi.IPPROTO_IP, abi.IP_TTL, abi.IP_TOS]
        : [abi.IPPROTO_IPV6, abi.IPV6_UNICAST_HOPS, abi.IPV6_TCLASS];
    if (ttl !== undefined) this.setOption(`set the TTL to ${ttl}`, level, ttlOption, ttl);
    this.setOption('set DSCP CS6', level, classOption, TRAFFIC_CLASS_CS6);
  }

  /** `readOne` handles one packet or one pending error, and returns false when there is neither. */
  startReading(readOne: () => boolean, when: ReadWhen = 'on-arrival'): void {
    const bufferBytes = this.getOption('get the receive buffer', abi.SOL_SOCKET, abi.SO_RCVBUF).readInt32LE();
    this.#queueLimit = BATCH + Math.ceil(bufferBytes / MIN_PACKET_CHARGE_BYTES);
    this.#readOne = readOne;
    if (when === 'on-arrival') this.#poll = poll(this.#fd, 'readable', () => this.#read(BATCH));
  }

  whenWritable(onWritable: () => void): void {
    this.#poll = poll(this.#fd, 'writable', onWritable);
  }

  /** Reads all that was queued before the call. It ends under a flood too: the queue holds only so many. */
  drain(): void {
    this.#read(this.#queueLimit);
  }

  /** Gives the descriptor up without closing it. */
  release(): number {
    const fd = this.#fd;
    this.#poll?.close();
    this.#readOne = undefined;
    this.#fd = -1;
    return fd;
  }

  close(): void {
    if (this.#fd >= 0) libc.close(this.release());
  }

  #read(limit: number): void {
    // A handler that drained its own socket would overwrite the packet that it is looking at.
    if (this.#reading) return;
    this.#reading = true;
    try {
      let count = 0;
      while (count < limit && this.#readOne?.()) count++;
    } finally {
      this.#reading = false;
    }
  }

  #setOption(level: number, name: number, value: number | Buffer): number {
    const bytes = typeof value === 'number' ? int32(value) : value;
    return libc.setsockopt(this.#fd, level, name, bytes, bytes.length);
  }
}

export function check(action: string, result: number): number {
  if (result < 0) throw new SystemError(action, lastErrno());
  return result;
}

export function sendFailure(result: number): SendFailure {
  return result < 0 ? errnoName(lastErrno()) : undefined;
}

/** After a failed read: true if the queue is empty, false if the read consumed a pending error. */
export function wouldBlock(): boolean {
  return lastErrno() === constants.errno.EAGAIN;
}

export function linkIndexOf(name: string): number {
  const index = libc.if_nametoindex(name);
  if (index === 0) throw new SystemError(`find interface ${name}`, lastErrno());
  return index;
}

/** struct sockaddr_in or sockaddr_in6. The kernel reads `scopeIndex` only for link-local addresses. */
export function socketAddress(ip: Ip, port: number, scopeIndex = 0): Buffer {
  const family = familyOf(ip);
  const address = Buffer.alloc(SOCKADDR_BYTES[family]);
  address.writeUInt16LE(ADDRESS_FAMILY[family], 0);
  address.writeUInt16BE(port, 2);
  ipToBytes(ip).copy(address, SOCKADDR_IP_AT[family]);
  if (family === 6) address.writeUInt32LE(scopeIndex, 24);
  return address;
}

function int32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32LE(value);
  return bytes;
}
