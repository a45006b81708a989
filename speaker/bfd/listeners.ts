import { type Family, familyOf } from '../../shared/net/ip.ts';
import type { BfdTarget } from '../engines.ts';
import { linkIndexOf } from '../host/descriptor.ts';
import { type Datagram, UdpListener } from '../host/udp.ts';
import { portOf } from './policy.ts';

/** Where a datagram was received. */
export interface Door {
  readonly port: number;
  readonly vrf: string | undefined;
}

export interface ListenerHold {
  drain(): void;
  release(): void;
}

interface Shared extends Door {
  readonly family: Family;
  /** A VRF that is made again has a new index, and needs a new socket. */
  readonly vrfIndex: number;
  readonly socket: UdpListener;
  holds: number;
}

/** One socket for each family, port and VRF in use. A port is held only while a session needs it. */
export class Listeners {
  readonly #shared = new Set<Shared>();
  readonly #onDatagram: (datagram: Datagram, door: Door) => void;

  constructor(onDatagram: (datagram: Datagram, door: Door) => void) {
    this.#onDatagram = onDatagram;
  }

  /** Throws a SystemError, with code EADDRINUSE if another program has the port. */
  hold(target: BfdTarget): ListenerHold {
    const shared = this.#findOrOpen(familyOf(target.peer), { port: portOf(target), vrf: target.vrf });
    shared.holds++;
    return {
      drain: () => shared.socket.drain(),
      release: () => {
        if (--shared.holds > 0) return;
        shared.socket.close();
        this.#shared.delete(shared);
      },
    };
  }

  #findOrOpen(family: Family, door: Door): Shared {
    const vrfIndex = door.vrf === undefined ? 0 : linkIndexOf(door.vrf);
    const onPort = [...this.#shared].filter((each) => each.family === family && each.port === door.port);
    const found = onPort.find((each) => each.vrfIndex === vrfIndex);
    if (found !== undefined) return found;
    const socket = new UdpListener({
      family,
      port: door.port,
      device: door.vrf,
      beside: onPort.map((each) => each.socket),
      onDatagram: (datagram) => this.#onDatagram(datagram, door),
    });
    const shared = { ...door, family, vrfIndex, socket, holds: 0 };
    this.#shared.add(shared);
    return shared;
  }
}
