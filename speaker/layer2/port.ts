// The sockets of one link.
import { familyOf, type Ip } from '../../shared/net/ip.ts';
import type { Mac } from '../../shared/net/mac.ts';
import type { Logger } from '../../shared/observe/log.ts';
import type { Filter } from '../host/bpf.ts';
import { canUseArp, canUseNdp, type HostLink } from '../host/host-link.ts';
import { Ipv6Groups } from '../host/ipv6-groups.ts';
import { PacketSocket, type PacketSocketOptions } from '../host/packet-socket.ts';
import { SystemError } from '../host/system-error.ts';
import type { OwnershipMachine } from '../ownership/machine.ts';
import type { Packet } from '../ownership/wire/packets.ts';
import { solicitedNodeGroup } from '../packet/ndp.ts';
import type { Counters } from './counters.ts';
import { ALL_ARP_AND_NDP, controlFilter, routineBeatFilter } from './filters.ts';
import { ControlDecoder, encodePacket, type Incoming } from './frames.ts';
import { ALL_SPEAKERS } from './messages.ts';
import { Responder } from './responder.ts';

/** Room for the greetings of a few hundred peers. */
const CONTROL_BUFFER_BYTES = 1024 * 1024;

export interface PortHost {
  readonly machine: OwnershipMachine;
  /** Marks the messages of this machine's group. */
  readonly magic: number;
  readonly counters: Counters;
  readonly log: Logger;
  /** The machine has had input, and may have something to send or want an earlier tick. */
  afterInput(): void;
}

export class Port {
  readonly #host: PortHost;
  readonly #sockets: PacketSocket[] = [];
  /** Read at the next tick. In a large cluster, to be woken by each would cost more than all else. */
  readonly #routineBeats: PacketSocket;
  readonly #control: PacketSocket;
  readonly #resolution: PacketSocket;
  readonly #groups: Ipv6Groups;
  #link: HostLink;
  #usable = { 4: false, 6: false };
  #responder: Responder;
  /** The machine sends the same few probes over and over. */
  #probes = new WeakMap<Packet, Buffer>();

  /** Throws a SystemError if the link has gone. */
  constructor(link: HostLink, filter: Filter, host: PortHost) {
    this.#host = host;
    this.#link = link;
    this.#responder = this.#newResponder();
    this.#groups = new Ipv6Groups(link, (error) => host.log.debug({ link: link.name }, error.message));
    const decoder = new ControlDecoder(host.magic);
    const open = (options: Omit<PacketSocketOptions, 'link' | 'etherType'>): PacketSocket => {
      const socket = new PacketSocket({ link, etherType: 'all', ...options });
      this.#sockets.push(socket);
      return socket;
    };
    const control = {
      receiveBufferBytes: CONTROL_BUFFER_BYTES,
      onFrame: (frame: Buffer): void => {
        const incoming = decoder.decode(frame);
        if (incoming.ok) this.#receive(incoming.value);
        else host.counters.drop(incoming.error);
      },
    };
    try {
      this.#routineBeats = open({ ...control, filter: routineBeatFilter(host.magic), read: 'on-drain' });
      this.#control = open({ ...control, filter: controlFilter(host.magic) });
      this.#control.joinMulticast(ALL_SPEAKERS);
      this.#resolution = open({
        filter: ALL_ARP_AND_NDP,
        onFrame: (frame) => this.#responder.onFrame(frame),
      });
    } catch (error) {
      this.close();
      throw error;
    }
    this.setFilter(filter);
    this.setLink(link);
  }

  get index(): number {
    return this.#link.index;
  }

  setLink(link: HostLink): void {
    this.#link = link;
    this.#usable = { 4: canUseArp(link), 6: canUseNdp(link) };
    this.#responder = this.#newResponder();
    this.#probes = new WeakMap();
    this.#groups.retry();
  }

  setFilter(filter: Filter): void {
    try {
      this.#resolution.setFilter(filter);
    } catch (error) {
      if (!(error instanceof SystemError)) throw error;
      // It may exceed net.core.optmem_max. The old one would leave this node deaf to its new addresses.
      this.#host.log.debug({ link: this.#link.name }, error.message);
      this.#resolution.setFilter(ALL_ARP_AND_NDP);
    }
  }

  /** Every speaker listens for every address, so that no takeover waits for a snooping switch. */
  listen(address: Ip, wanted: boolean): void {
    if (familyOf(address) === 4) return;
    if (wanted) this.#groups.join(solicitedNodeGroup(address));
    else this.#groups.leave(solicitedNodeGroup(address));
  }

  send(to: Mac | undefined, packet: Packet): void {
    const frame = this.#probes.get(packet) ?? encodePacket(this.#link, to, packet, this.#host.magic);
    if (frame === undefined) return;
    if (packet.kind === 'echo') this.#probes.set(packet, frame);
    if (this.#transmit(frame) && packet.kind === 'announce')
      this.#host.counters.count(packet.address, 'gratuitous');
  }

  readRoutineBeats(): void {
    this.#routineBeats.drain();
  }

  drain(): void {
    for (const socket of this.#sockets) socket.drain();
  }

  takeDropCount(): number {
    return this.#sockets.reduce((sum, socket) => sum + socket.takeDropCount(), 0);
  }

  close(): void {
    for (const socket of this.#sockets) socket.close();
    this.#groups.close();
  }

  #transmit(frame: Buffer): boolean {
    const failure = this.#control.send(frame);
    if (failure !== undefined) this.#host.counters.drop('send-failed');
    return failure === undefined;
  }

  #receive({ source, packet }: Incoming): void {
    // A beat must not be read after the claim or the farewell that outdates it.
    if (packet.kind === 'message') this.readRoutineBeats();
    if (!this.#host.machine.receive(this.#link.name, source, packet))
      this.#host.counters.drop('unknown-speaker');
    this.#host.afterInput();
  }

  #newResponder(): Responder {
    const { machine, counters } = this.#host;
    return new Responder(this.#link, {
      answerFor: (address, asker, unicast) => {
        if (!this.#usable[familyOf(address)]) return undefined;
        const mac = machine.answerFor(this.#link.name, address, asker, unicast);
        if (mac !== undefined) counters.count(address, 'requests');
        if (mac !== 'rate-cap') return mac;
        counters.drop(mac);
        return undefined;
      },
      reply: (frame, address) => {
        if (this.#transmit(frame)) counters.count(address, 'responses');
      },
      onStatement: (incoming) => this.#receive(incoming),
      onSender: (address, mac) => {
        if (machine.noteSender(this.#link.name, address, mac)) this.#host.afterInput();
      },
      onDrop: (reason) => counters.drop(reason),
    });
  }
}
