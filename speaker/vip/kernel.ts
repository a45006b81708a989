// What a member asks of its own kernel: to deliver the addresses, to list their connections, and to reach clients.
import { randomInt } from 'node:crypto';
import { familyOf, type Ip } from '../../shared/net/ip.ts';
import type { Mac } from '../../shared/net/mac.ts';
import { SetupError } from '../../shared/runtime/errors.ts';
import { type Connection, ConnectionTable } from '../host/connections.ts';
import { IpSocket } from '../host/ip-socket.ts';
import { LocalRoutes } from '../host/local-route.ts';
import { confirmNeighbour } from '../host/neighbours.ts';
import { openNetlink } from '../host/netlink-socket.ts';
import { hasCode, SystemError } from '../host/system-error.ts';
import { ETHERNET_HEADER_BYTES, ZERO_MAC } from '../packet/ethernet.ts';
import { IPV4_AT } from '../packet/icmp.ts';
import { encodeTcp, TCP_FLAGS } from '../packet/tcp.ts';

const HOP_LIMIT = 64;
/** From TEST-NET-1 (RFC 5737), so there is no such route to remove. */
const NO_ADDRESS = '192.0.2.0' as Ip;

export class Kernel {
  /** What failed at its last attempt. */
  readonly faults: { connections?: string; route?: string; neighbour?: string } = {};
  readonly #routes = new LocalRoutes();
  readonly #neighbours = openNetlink();
  readonly #sockets: ReadonlyMap<Ip, IpSocket>;
  #connections: ConnectionTable | undefined;

  /** Throws a SetupError if a capability is missing. Found out at a failover, that would cost the address. */
  constructor(addresses: readonly Ip[]) {
    this.#sockets = needing('NET_RAW', () => new Map(addresses.map((ip) => [ip, new IpSocket(ip)])));
    needing('NET_ADMIN', () => this.#routes.remove(NO_ADDRESS));
  }

  /** The addresses whose routes an earlier run has left. */
  routed(): Ip[] {
    return [...this.#sockets.keys()].filter((ip) => this.#routes.has(ip));
  }

  /** Only a change takes the kernel's RTNL lock, for which probes would have to wait. */
  deliver(isWanted: (address: Ip) => boolean, sourceOf: (address: Ip) => Ip | undefined): void {
    this.#attempt('route', () => {
      for (const address of this.#sockets.keys()) {
        if (this.#routes.has(address) === isWanted(address)) continue;
        if (isWanted(address)) this.#routes.add(address, sourceOf(address));
        else this.#routes.remove(address);
      }
    });
  }

  /** Sends this node's own traffic for the address there. */
  direct(address: Ip, linkIndex: number, mac: Mac): void {
    this.#attempt('neighbour', () => confirmNeighbour(this.#neighbours, linkIndex, address, mac));
  }

  connectionsAt(address: Ip): Connection[] {
    const list = (): Connection[] => {
      this.#connections ??= new ConnectionTable();
      return this.#connections.at(address);
    };
    return this.#attempt('connections', list) ?? [];
  }

  /**
   * A client answers a SYN on an open connection with an ACK (RFC 5961 §4.2), and this kernel answers that with a
   * reset. A SYN-ACK passes the client's connection tracker, for which a plain ACK outside the window is invalid.
   */
  prompt(address: Ip, connections: readonly Connection[]): void {
    for (const [client, destinationPort, sourcePort] of connections) {
      const frame = encodeTcp(
        {
          ethernetSource: ZERO_MAC,
          ethernetDestination: ZERO_MAC,
          sourceIp: address,
          destinationIp: client,
          sourcePort,
          destinationPort,
          sequence: randomInt(2 ** 32),
          acknowledgment: randomInt(2 ** 32),
          flags: TCP_FLAGS.syn | TCP_FLAGS.ack,
        },
        HOP_LIMIT,
      );
      this.#sockets.get(address)?.send(withoutEthernet(frame, address), client);
    }
  }

  #attempt<T>(what: keyof Kernel['faults'], action: () => T): T | undefined {
    try {
      this.faults[what] = undefined;
      return action();
    } catch (error) {
      if (!(error instanceof SystemError)) throw error;
      this.faults[what] = error.message;
      return undefined;
    }
  }
}

/** Less the frame's padding too, which the kernel would count into an IPv4 packet's length. */
function withoutEthernet(frame: Buffer, address: Ip): Buffer {
  return frame.subarray(
    ETHERNET_HEADER_BYTES,
    familyOf(address) === 4 ? IPV4_AT.header + frame.readUInt16BE(IPV4_AT.totalLength) : undefined,
  );
}

function needing<T>(capability: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (!hasCode(error, 'EPERM', 'EACCES')) throw error;
    throw new SetupError(
      `hailer vip needs the ${capability} capability. Run it as "hailer vip manifest" prints it, or as root.`,
    );
  }
}
