import { closeSync } from 'node:fs';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Host } from '../lab/harness/host.ts';
import { checked, inNamespace } from '../lab/harness/netns.ts';
import { libc, openArpSocket } from './arp-socket.ts';

const { setsockopt, send, recv } = libc;

const [SOL_SOCKET, SO_RCVTIMEO, SO_RCVBUFFORCE, MSG_DONTWAIT] = [1, 20, 33, 0x40];
const [OPERATION, SENDER_MAC, SENDER_IP, TARGET_IP] = [21, 22, 28, 38];

const SWEEP_WINDOW = 64;
const SWEEP_RETRY_MS = 20;

export interface ArpAnswer {
  readonly address: string;
  readonly mac: string;
}

/** Asks by ARP far faster than arping can, and without the neighbour cache. */
export class ArpClient {
  readonly #fd: number;
  readonly #request: Buffer;
  readonly #frame = Buffer.alloc(64);

  constructor(host: Host) {
    this.#fd = inNamespace(host.namespacePath, () => openArpSocket(host.link.name));
    host.sandbox.onStop(() => closeSync(this.#fd));
    checked('setsockopt', setsockopt(this.#fd, SOL_SOCKET, SO_RCVTIMEO, BigInt64Array.of(1n, 0n), 16));
    checked('setsockopt', setsockopt(this.#fd, SOL_SOCKET, SO_RCVBUFFORCE, Int32Array.of(2 ** 23), 4));
    const mac = host.mac.replaceAll(':', '');
    this.#request = Buffer.from(`${'ff'.repeat(6)}${mac}08060001080006040001${mac}${'00'.repeat(14)}`, 'hex');
    this.#request.set(octets(host.ipv4), SENDER_IP);
  }

  /** The time from one request to its answer, waiting in the kernel as arping does. */
  roundTripMicroseconds(address: string): number {
    this.#answers();
    this.#request.set(octets(address), TARGET_IP);
    const sentMs = performance.now();
    send(this.#fd, this.#request, this.#request.length, 0);
    while (recv(this.#fd, this.#frame, this.#frame.length, 0) > 0) {
      const elapsedMs = performance.now() - sentMs;
      if (this.#parse()?.address === address) return elapsedMs * 1000;
    }
    return Number.POSITIVE_INFINITY;
  }

  /** The MACs that answer one request within the time. */
  async ask(address: string, waitMs: number): Promise<string[]> {
    this.#answers();
    this.#send(address);
    await sleep(waitMs);
    return this.#answers()
      .filter((answer) => answer.address === address)
      .map(({ mac }) => mac);
  }

  /**
   * Asks until every address has an answer that counts, and returns their MACs. Only a window of addresses
   * is asked for at a time, so that the asking does not slow down a speaker that is still starting.
   */
  async sweep(
    addresses: readonly string[],
    counts = (_: ArpAnswer): boolean => true,
  ): Promise<Map<string, string>> {
    this.#answers();
    const answered = new Map<string, string>();
    const askedAtMs = new Map<string, number>();
    const waiting = addresses.toReversed();
    const deadlineMs = performance.now() + 180_000;
    while (waiting.length + askedAtMs.size > 0) {
      const nowMs = performance.now();
      if (nowMs > deadlineMs)
        throw new Error(`Only ${answered.size} of ${addresses.length} addresses answer ARP`);
      while (askedAtMs.size < SWEEP_WINDOW && waiting.length > 0)
        askedAtMs.set(String(waiting.pop()), -Infinity);
      for (const [address, atMs] of askedAtMs) {
        if (nowMs - atMs < SWEEP_RETRY_MS) continue;
        this.#send(address);
        askedAtMs.set(address, nowMs);
      }
      const before = answered.size;
      for (const answer of this.#answers())
        if (counts(answer) && askedAtMs.delete(answer.address)) answered.set(answer.address, answer.mac);
      await (answered.size > before ? nextTurn() : sleep(1));
    }
    return answered;
  }

  #send(address: string): void {
    this.#request.set(octets(address), TARGET_IP);
    send(this.#fd, this.#request, this.#request.length, 0);
  }

  #answers(): ArpAnswer[] {
    const answers = [];
    while (recv(this.#fd, this.#frame, this.#frame.length, MSG_DONTWAIT) > 0) answers.push(this.#parse());
    return answers.filter((answer) => answer !== undefined);
  }

  /** Gratuitous replies are broadcast, and are no answers. */
  #parse(): ArpAnswer | undefined {
    const frame = this.#frame;
    if (frame[OPERATION] !== 2 || frame[0] === 0xff) return undefined;
    const mac = frame.toString('hex', SENDER_MAC, SENDER_IP).replace(/..(?!$)/g, '$&:');
    return { address: frame.subarray(SENDER_IP, SENDER_IP + 4).join('.'), mac };
  }
}

function octets(address: string): number[] {
  return address.split('.').map(Number);
}
