// A host on the LAN that keeps asking who has each address, and captures all that is said about them.
import { closeSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import koffi from 'koffi';
import type { Host } from '../../lab/harness/host.ts';
import { checked, inNamespace } from '../../lab/harness/netns.ts';
import { until } from '../../lab/harness/until.ts';
import { decodeStatement, ETHER_TYPES, encodeQuestion } from './frames.ts';
import type { Sighting } from './round.ts';

const libc = koffi.load('libc.so.6');
const socket = libc.func('int socket(int domain, int type, int protocol)');
const bind = libc.func('int bind(int fd, const void *address, uint32_t length)');
const setsockopt = libc.func(
  'int setsockopt(int fd, int level, int name, const void *value, uint32_t length)',
);
const send = libc.func('long send(int fd, const void *data, size_t length, int flags)');
const recv = libc.func('long recv(int fd, void *data, size_t length, int flags)');
const ioctl = libc.func('int ioctl(int fd, unsigned long request, void *argument)');
const indexOfLink = libc.func('uint32_t if_nametoindex(const char *name)');

const [AF_PACKET, SOCK_RAW, SOCK_NONBLOCK, SOCK_CLOEXEC] = [17, 3, 0x800, 0x8_0000];
const [SOL_SOCKET, SO_RCVBUFFORCE, SIOCGSTAMP] = [1, 33, 0x8906];
const QUESTION_INTERVAL_MS = 250;

export class Wire {
  /** What to ask for. An address stays in, since nobody may answer for one that was given back. */
  readonly addresses = new Set<string>();
  #sightings: Sighting[] = [];
  readonly #askedAtMs: number[] = [];
  readonly #host: Host;
  readonly #nameOf: (mac: string) => string;
  readonly #sockets: readonly number[];
  readonly #timer: NodeJS.Timeout;

  constructor(host: Host, nameOf: (mac: string) => string) {
    this.#host = host;
    this.#nameOf = nameOf;
    this.#sockets = Object.values(ETHER_TYPES).map((type) =>
      inNamespace(host.namespacePath, () => open(host, type)),
    );
    this.#timer = setInterval(() => this.#ask(), QUESTION_INTERVAL_MS);
  }

  /** Who answers the next question about each address. An answer counts until the question after it is asked. */
  async answers(): Promise<Map<string, string[]>> {
    const number = this.#askedAtMs.length;
    const answers = new Map([...this.addresses].map((address): [string, string[]] => [address, []]));
    await until('the observer has asked twice', () => this.#askedAtMs.length > number + 1, {
      intervalMs: 20,
    });
    for (const { address, node, question } of this.#sightings)
      if (question?.number === number) answers.get(address)?.push(node);
    return answers;
  }

  /** All that was captured since the last call. */
  take(): Sighting[] {
    this.#capture();
    return this.#sightings.splice(0);
  }

  close(): void {
    clearInterval(this.#timer);
    for (const fd of this.#sockets) closeSync(fd);
  }

  #ask(): void {
    this.#capture();
    const number = this.#askedAtMs.push(Date.now()) - 1;
    for (const address of this.addresses) {
      const frame = encodeQuestion(number, isIPv6(address) ? this.#host.ipv6 : this.#host.ipv4, address);
      send(this.#sockets[isIPv6(address) ? 1 : 0], frame, frame.length, 0);
    }
  }

  #capture(): void {
    const buffer = Buffer.alloc(128);
    const arrival = new BigInt64Array(2);
    for (const fd of this.#sockets)
      for (let length: number; ; ) {
        length = recv(fd, buffer, buffer.length, 0);
        if (length < 0) break;
        const statement = decodeStatement(buffer.subarray(0, length));
        if (!statement || !this.addresses.has(statement.address)) continue;
        ioctl(fd, SIOCGSTAMP, arrival);
        const { address, mac, question: number } = statement;
        this.#sightings.push({
          address,
          node: this.#nameOf(mac),
          atMs: Number(arrival[0]) * 1000 + Number(arrival[1]) / 1000,
          question: number === undefined ? undefined : { number, atMs: this.#askedAtMs[number] ?? 0 },
        });
      }
  }
}

function open(host: Host, etherType: number): number {
  const fd = checked('socket', socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const address = Buffer.alloc(20);
  address.writeUInt16LE(AF_PACKET, 0);
  address.writeUInt16BE(etherType, 2);
  address.writeInt32LE(indexOfLink(host.link.name), 4);
  setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, Int32Array.of(8 << 20), 4);
  checked('bind', bind(fd, address, address.length));
  // The first call finds no frame, but makes the kernel note when later ones arrive.
  ioctl(fd, SIOCGSTAMP, new BigInt64Array(2));
  return fd;
}
