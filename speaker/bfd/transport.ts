import { randomInt } from 'node:crypto';
import type { Notice } from '../../shared/api/report.ts';
import type { BfdTarget } from '../engines.ts';
import { linkIndexOf } from '../host/descriptor.ts';
import { hasCode, SystemError } from '../host/system-error.ts';
import { type Datagram, UdpSender } from '../host/udp.ts';
import type { Door, ListenerHold, Listeners } from './listeners.ts';
import { portInUseNotice, socketNotice } from './notices.ts';
import { portOf, SEND_TTL } from './policy.ts';

/** RFC 5881 §4. */
const SOURCE_PORTS = [49_152, 65_536] as const;
const SOURCE_PORT_ATTEMPTS = 20;

/** One session's sockets for Control packets. */
export class Transport {
  readonly #target: BfdTarget;
  readonly #listeners: Listeners;
  #sourcePort = randomInt(...SOURCE_PORTS);
  #linkIndex: number | undefined;
  #listener: ListenerHold | undefined;
  #sender: UdpSender | undefined;
  #openFault: Notice | undefined;
  #sendFault: Notice | undefined;

  constructor(target: BfdTarget, listeners: Listeners) {
    this.#target = target;
    this.#listeners = listeners;
  }

  get fault(): Notice | undefined {
    return this.#openFault ?? this.#sendFault;
  }

  get sourcePort(): number {
    return this.#sourcePort;
  }

  /**
   * Opens the sockets, or opens them anew, since a link that was made again has another index.
   * Nothing is sent without a listener: it would disturb the sessions of whoever has the port.
   */
  open(): void {
    const { link } = this.#target;
    const previous = this.#listener;
    this.#sender?.close();
    this.#sender = undefined;
    this.#listener = undefined;
    try {
      this.#listener = this.#listeners.hold(this.#target);
      this.#linkIndex = link === undefined ? undefined : linkIndexOf(link);
      this.#sender = this.#openSender();
      this.#openFault = undefined;
    } catch (error) {
      if (!(error instanceof SystemError)) throw error;
      const portInUse = this.#listener === undefined && error.code === 'EADDRINUSE';
      this.#openFault = portInUse ? portInUseNotice(this.#target) : socketNotice(this.#target, error.message);
    } finally {
      previous?.release();
    }
  }

  /** For a packet that names no session yet (RFC 5881 §3, RFC 5883 §4.1). */
  matches({ source, destination, linkIndex }: Datagram, door: Door): boolean {
    const { peer, local, vrf, multihop } = this.#target;
    if (source !== peer || door.port !== portOf(this.#target) || door.vrf !== vrf) return false;
    if (local !== undefined && destination !== local) return false;
    return multihop || this.#linkIndex === undefined || this.#linkIndex === linkIndex;
  }

  /** True if the kernel took it. */
  send(packet: Buffer): boolean {
    if (this.#sender === undefined) return false;
    const failure = this.#sender.send(packet);
    this.#sendFault = failure === undefined ? undefined : socketNotice(this.#target, `send: ${failure}`);
    return failure === undefined;
  }

  drain(): void {
    this.#listener?.drain();
  }

  close(): void {
    this.#sender?.close();
    this.#listener?.release();
    this.#sender = undefined;
    this.#listener = undefined;
  }

  #openSender(): UdpSender {
    const { peer, local, link, vrf, multihop } = this.#target;
    for (let attempt = 1; ; attempt++) {
      try {
        return new UdpSender({
          source: local,
          sourcePort: this.#sourcePort,
          destination: peer,
          port: portOf(this.#target),
          device: multihop ? vrf : (link ?? vrf),
          ttl: SEND_TTL,
        });
      } catch (error) {
        if (!hasCode(error, 'EADDRINUSE') || attempt === SOURCE_PORT_ATTEMPTS) throw error;
        this.#sourcePort = randomInt(...SOURCE_PORTS);
      }
    }
  }
}
