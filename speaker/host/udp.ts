// UDP with what node:dgram leaves out: the received TTL, interface and destination, and device binding.
import { type Family, familyOf, type Ip, readIp } from '../../shared/net/ip.ts';
import * as abi from './abi.ts';
import {
  ADDRESS_FAMILY,
  Descriptor,
  linkIndexOf,
  type SendFailure,
  sendFailure,
  socketAddress,
  wouldBlock,
} from './descriptor.ts';
import { addressOf, libc } from './libc.ts';

export interface Datagram {
  /** Valid only during the call: its memory is reused. Cut to 512 bytes. */
  readonly payload: Buffer;
  readonly source: Ip;
  readonly sourcePort: number;
  readonly destination: Ip;
  readonly linkIndex: number;
  /** TTL or hop limit on arrival. */
  readonly ttl: number;
}

export interface UdpListenerOptions {
  readonly family: Family;
  readonly port: number;
  /** An interface or VRF to bind to. */
  readonly device?: string | undefined;
  /** Our own listeners on this port for other devices. */
  readonly beside?: readonly UdpListener[];
  readonly onDatagram: (datagram: Datagram) => void;
}

export interface UdpSenderOptions {
  /** Undefined lets the routing table choose. */
  readonly source: Ip | undefined;
  readonly sourcePort: number;
  readonly destination: Ip;
  readonly port: number;
  /** An interface or VRF to bind to. It is also the scope of link-local addresses. */
  readonly device?: string | undefined;
  readonly ttl: number;
}

const ANY_ADDRESS = { 4: '0.0.0.0' as Ip, 6: '::' as Ip };

// One allocation holds struct msghdr and all that it points to.
const MSGHDR = { name: 0, nameLength: 8, iov: 16, iovLength: 24, control: 32, controlLength: 40 };
const IOVEC_AT = 56;
const NAME_AT = 72;
const NAME_BYTES = 32;
const CONTROL_AT = NAME_AT + NAME_BYTES;
const CONTROL_BYTES = 128;
const PAYLOAD_AT = CONTROL_AT + CONTROL_BYTES;
const PAYLOAD_BYTES = 512;
const CMSGHDR_BYTES = 16;

/** Listens on every address of one family. */
export class UdpListener {
  readonly #descriptor: Descriptor;

  /** Throws a SystemError, with code EADDRINUSE if another program has the port. */
  constructor({ family, port, device, beside = [], onDatagram }: UdpListenerOptions) {
    const action = `listen on IPv${family} UDP port ${port}`;
    const descriptor = new Descriptor(action, ADDRESS_FAMILY[family], abi.SOCK_DGRAM);
    this.#descriptor = descriptor;
    const [level, switches] =
      family === 4
        ? [abi.IPPROTO_IP, [abi.IP_RECVTTL, abi.IP_PKTINFO]]
        : [abi.IPPROTO_IPV6, [abi.IPV6_RECVHOPLIMIT, abi.IPV6_RECVPKTINFO, abi.IPV6_V6ONLY]];
    const message = newMessage();
    descriptor.setUp(() => {
      for (const option of switches) descriptor.setOption(action, level, option, 1);
      if (device !== undefined) descriptor.bindToDevice(device);
      const sharers = beside.length === 0 ? [] : [descriptor, ...beside.map((other) => other.#descriptor)];
      whileSharing(sharers, () => descriptor.bind(action, socketAddress(ANY_ADDRESS[family], port)));
      descriptor.startReading(() => {
        // The kernel overwrites both lengths with what it used.
        message.writeUInt32LE(NAME_BYTES, MSGHDR.nameLength);
        message.writeUInt32LE(CONTROL_BYTES, MSGHDR.controlLength);
        const length = libc.recvmsg(descriptor.fd, message, 0);
        if (length < 0) return !wouldBlock();
        onDatagram(readDatagram(message, length, family));
        return true;
      });
    });
  }

  /** Hands every datagram that has arrived to `onDatagram` before it returns. */
  drain(): void {
    this.#descriptor.drain();
  }

  close(): void {
    this.#descriptor.close();
  }
}

/** Sends to one destination, marked DSCP CS6. It is not connected, so ICMP errors cost no datagram. */
export class UdpSender {
  readonly #descriptor: Descriptor;
  readonly #destination: Buffer;

  /** Throws a SystemError, with code EADDRINUSE if the source port is taken. */
  constructor({ source, sourcePort, destination, port, device, ttl }: UdpSenderOptions) {
    const family = familyOf(destination);
    const from = source ?? ANY_ADDRESS[family];
    const action = `send from ${from}`;
    const scopeIndex = device === undefined ? 0 : linkIndexOf(device);
    const descriptor = new Descriptor(action, ADDRESS_FAMILY[family], abi.SOCK_DGRAM);
    this.#descriptor = descriptor;
    this.#destination = socketAddress(destination, port, scopeIndex);
    descriptor.setUp(() => {
      if (device !== undefined) descriptor.bindToDevice(device);
      descriptor.markAsControlTraffic(family, ttl);
      // Nothing reads this socket, so let it queue as little as the kernel allows.
      descriptor.setReceiveBuffer(0);
      descriptor.bind(action, socketAddress(from, sourcePort, scopeIndex));
    });
  }

  send(payload: Uint8Array): SendFailure {
    const to = this.#destination;
    return sendFailure(libc.sendto(this.#descriptor.fd, payload, payload.length, 0, to, to.length));
  }

  close(): void {
    this.#descriptor.close();
  }
}

/** Left on, SO_REUSEADDR would let two programs bind the port and one of them silently hear nothing. */
function whileSharing(descriptors: readonly Descriptor[], bind: () => void): void {
  const share = (on: number): void => {
    for (const each of descriptors) each.setOption('share a port', abi.SOL_SOCKET, abi.SO_REUSEADDR, on);
  };
  share(1);
  try {
    bind();
  } finally {
    share(0);
  }
}

function newMessage(): Buffer {
  const message = Buffer.alloc(PAYLOAD_AT + PAYLOAD_BYTES);
  const point = (field: number, target: number): void => {
    message.writeBigUInt64LE(addressOf(message) + BigInt(target), field);
  };
  point(MSGHDR.name, NAME_AT);
  point(MSGHDR.control, CONTROL_AT);
  point(MSGHDR.iov, IOVEC_AT);
  message.writeUInt32LE(1, MSGHDR.iovLength);
  point(IOVEC_AT, PAYLOAD_AT);
  message.writeUInt32LE(PAYLOAD_BYTES, IOVEC_AT + 8);
  return message;
}

function readDatagram(message: Buffer, length: number, family: Family): Datagram {
  let ttl = 0;
  let linkIndex = 0;
  let destination = ANY_ADDRESS[family];
  const end = CONTROL_AT + message.readUInt32LE(MSGHDR.controlLength);
  // Each struct cmsghdr is a size_t length, a level and a type; the next starts on a multiple of 8.
  for (let at = CONTROL_AT; at + CMSGHDR_BYTES <= end; at += (message.readUInt32LE(at) + 7) & ~7) {
    const type = message.readInt32LE(at + 12);
    const data = at + CMSGHDR_BYTES;
    if (type === (family === 4 ? abi.IP_TTL : abi.IPV6_HOPLIMIT)) {
      ttl = message.readInt32LE(data);
    } else if (type === (family === 4 ? abi.IP_PKTINFO : abi.IPV6_PKTINFO)) {
      // struct in_pktinfo or in6_pktinfo
      linkIndex = message.readInt32LE(data + (family === 4 ? 0 : 16));
      destination = readIp(message, data + (family === 4 ? 8 : 0), family);
    }
  }
  return {
    payload: message.subarray(PAYLOAD_AT, PAYLOAD_AT + length),
    source: readIp(message, NAME_AT + (family === 4 ? 4 : 8), family),
    sourcePort: message.readUInt16BE(NAME_AT + 2),
    destination,
    linkIndex,
    ttl,
  };
}
