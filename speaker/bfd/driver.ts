// BFD's side in the worker thread: takes the engine's orders, and hands each packet to its session.
import { randomInt } from 'node:crypto';
import type { MessagePort } from 'node:worker_threads';
import type { Logger } from '../../shared/observe/log.ts';
import type { BfdStatus, BfdTarget } from '../engines.ts';
import type { Datagram } from '../host/udp.ts';
import { type ControlPacket, decodeControl } from './codec.ts';
import { type Door, Listeners } from './listeners.ts';
import type { FromDriver, ToDriver } from './messages.ts';
import { keyOf, portOf } from './policy.ts';
import { Runner } from './runner.ts';

/** Serves until the port closes. */
export function serveBfd(port: MessagePort, log: Logger): void {
  const driver = new Driver((message) => port.postMessage(message), log);
  port.on('message', (message: ToDriver) => driver.handle(message));
  port.once('close', () => driver.close());
}

class Driver {
  readonly #post: (message: FromDriver) => void;
  readonly #log: Logger;
  readonly #listeners = new Listeners((datagram, door) => this.#onDatagram(datagram, door));
  readonly #byId = new Map<number, Runner>();
  readonly #byDiscriminator = new Map<number, Runner>();
  readonly #drops = new Map<string, number>();

  constructor(post: (message: FromDriver) => void, log: Logger) {
    this.#post = post;
    this.#log = log;
  }

  handle(message: ToDriver): void {
    switch (message.type) {
      case 'open':
        this.#open(message.id, message.target);
        break;
      case 'profile':
        this.#byId.get(message.id)?.setProfile(message.profile);
        break;
      case 'close':
        this.#byId.get(message.id)?.shutDown();
        break;
      case 'count': {
        const sessions = new Map([...this.#byId].map(([id, { counters }]) => [id, counters]));
        this.#post({ type: 'counted', statistics: { sessions, drops: this.#drops } });
        break;
      }
    }
  }

  close(): void {
    for (const runner of this.#byId.values()) runner.end();
  }

  #open(id: number, target: BfdTarget): void {
    // A session that is still repeating its AdminDown would take its successor down.
    for (const runner of this.#byId.values()) if (keyOf(runner.target) === keyOf(target)) runner.end();
    const discriminator = this.#newDiscriminator();
    const runner = new Runner({
      target,
      discriminator,
      listeners: this.#listeners,
      onStatus: (status) => {
        this.#post({ type: 'status', id, status });
        this.#logStatus(target, status);
      },
      onEnded: () => {
        this.#byId.delete(id);
        this.#byDiscriminator.delete(discriminator);
        this.#post({ type: 'closed', id });
      },
    });
    this.#byId.set(id, runner);
    this.#byDiscriminator.set(discriminator, runner);
  }

  /** Random, so that a host that cannot see the session cannot name it (RFC 5880 §6.8.1). */
  #newDiscriminator(): number {
    for (;;) {
      const discriminator = randomInt(1, 2 ** 32);
      if (!this.#byDiscriminator.has(discriminator)) return discriminator;
    }
  }

  #onDatagram(datagram: Datagram, door: Door): void {
    const drop = this.#deliver(datagram, door);
    if (drop !== undefined) this.#drops.set(drop, (this.#drops.get(drop) ?? 0) + 1);
  }

  /** Returns why the packet was dropped, if it was. */
  #deliver(datagram: Datagram, door: Door): string | undefined {
    const packet = decodeControl(datagram.payload);
    if (!packet.ok) return packet.error;
    const runner = this.#findRunner(packet.value, datagram, door);
    return runner === undefined ? 'no-session' : runner.receive(packet.value, datagram)?.kind;
  }

  /** RFC 5880 §6.3: by discriminator alone, once the peer knows ours. */
  #findRunner({ yourDiscriminator }: ControlPacket, datagram: Datagram, door: Door): Runner | undefined {
    if (yourDiscriminator === 0) return [...this.#byId.values()].find((each) => each.matches(datagram, door));
    const runner = this.#byDiscriminator.get(yourDiscriminator);
    return runner !== undefined && portOf(runner.target) === door.port ? runner : undefined;
  }

  #logStatus({ peer, link, vrf }: BfdTarget, { state, notice }: BfdStatus): void {
    const fields = { peer, link, vrf, state, reason: notice?.reason };
    if (notice !== undefined) this.#log.warn(fields, notice.message);
    else this.#log[state === 'Up' ? 'info' : 'debug'](fields, `BFD with ${peer} is ${state}`);
  }
}
