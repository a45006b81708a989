// Whole Ethernet frames on one link: packet(7).
import { MAC_BYTES, type Mac, macToBytes } from '../../shared/net/mac.ts';
import { SetupError } from '../../shared/runtime/errors.ts';
import * as abi from './abi.ts';
import * as bpf from './bpf.ts';
import { Descriptor, type ReadWhen, type SendFailure, sendFailure, wouldBlock } from './descriptor.ts';
import { addressOf, libc } from './libc.ts';
import { hasCode } from './system-error.ts';

/** Longer frames are cut to this. Nothing that Hailer reads needs a jumbo frame. */
const MAX_FRAME_BYTES = 2048;
const VLAN_ID_BITS = 0x0fff;

export interface PacketSocketOptions {
  readonly link: { readonly name: string; readonly index: number };
  /**
   * With a number, frames arrive after tc and nftables ingress, as the kernel's own stack sees them.
   * With 'all' they arrive before; that is cheaper for a link's IP traffic, which is then not cloned.
   */
  readonly etherType: number | 'all';
  /** Sees only frames that arrived on this very link for this host. */
  readonly filter: bpf.Filter;
  readonly receiveBufferBytes?: number;
  readonly read?: ReadWhen;
  /** `frame` is valid only during the call: its memory is reused. */
  readonly onFrame: (frame: Buffer) => void;
}

/** Throws a SetupError unless this process may open packet sockets. */
export function requireNetRaw(): void {
  openDescriptor().close();
}

/** Survives its link going down and up. A link that is deleted and made again needs a new socket. */
export class PacketSocket {
  readonly #descriptor = openDescriptor();
  readonly #link: PacketSocketOptions['link'];

  /** Throws a SystemError, with code ENODEV if the link has gone. */
  constructor({ link, etherType, filter, receiveBufferBytes, read, onFrame }: PacketSocketOptions) {
    this.#link = link;
    const descriptor = this.#descriptor;
    const buffer = Buffer.alloc(MAX_FRAME_BYTES);
    descriptor.setUp(() => {
      // The socket hears nothing until it is bound, so no frame gets past the filter.
      this.setFilter(filter);
      if (receiveBufferBytes !== undefined) descriptor.setReceiveBuffer(receiveBufferBytes);
      descriptor.setOptionIfSupported(abi.SOL_PACKET, abi.PACKET_IGNORE_OUTGOING, 1);
      descriptor.bind(`listen on ${link.name}`, linkAddress(link.index, etherType));
      descriptor.startReading(() => {
        const length = libc.recv(descriptor.fd, buffer, MAX_FRAME_BYTES, 0);
        if (length < 0) return !wouldBlock();
        onFrame(buffer.subarray(0, length));
        return true;
      }, read);
    });
  }

  /** Never blocks. A link that is down gives ENETDOWN, a full queue EAGAIN or ENOBUFS. */
  send(frame: Uint8Array): SendFailure {
    const failure = sendFailure(libc.send(this.#descriptor.fd, frame, frame.length, 0));
    // A link that went down and is up again leaves one stale error on the socket.
    return failure === 'ENETDOWN'
      ? sendFailure(libc.send(this.#descriptor.fd, frame, frame.length, 0))
      : failure;
  }

  /** Hands every frame that has arrived to `onFrame` before it returns. Does nothing inside `onFrame`. */
  drain(): void {
    this.#descriptor.drain();
  }

  /** Frames lost to a full receive buffer since the last call. */
  takeDropCount(): number {
    // struct tpacket_stats
    return this.#descriptor
      .getOption('read statistics', abi.SOL_PACKET, abi.PACKET_STATISTICS, 8)
      .readUInt32LE(4);
  }

  /** Replaces the filter atomically. */
  setFilter(filter: bpf.Filter): void {
    const program = bpf.assemble([...onlyOurFrames(this.#link.index), ...filter]);
    // struct sock_fprog, followed by the program that it points to.
    const option = Buffer.alloc(16 + program.length);
    program.copy(option, 16);
    option.writeUInt16LE(program.length / bpf.INSTRUCTION_BYTES, 0);
    option.writeBigUInt64LE(addressOf(option) + 16n, 8);
    this.#descriptor.setOption(
      'attach a filter',
      abi.SOL_SOCKET,
      abi.SO_ATTACH_FILTER,
      option.subarray(0, 16),
    );
  }

  /** Opens the interface's own filter to a multicast MAC, until `close`. Switches are not told: see Ipv6Groups. */
  joinMulticast(mac: Mac): void {
    // struct packet_mreq
    const request = Buffer.alloc(16);
    request.writeInt32LE(this.#link.index, 0);
    request.writeUInt16LE(abi.PACKET_MR_MULTICAST, 4);
    request.writeUInt16LE(MAC_BYTES, 6);
    macToBytes(mac).copy(request, 8);
    this.#descriptor.setOption(
      `join ${mac} on ${this.#link.name}`,
      abi.SOL_PACKET,
      abi.PACKET_ADD_MEMBERSHIP,
      request,
    );
  }

  /** Blocks for some milliseconds, while the kernel waits for frames in flight. */
  close(): void {
    this.#descriptor.close();
  }
}

function onlyOurFrames(linkIndex: number): bpf.Filter {
  return [
    // A link's sockets also get the frames of the VLANs and macvlans on top of it, with the tag gone.
    bpf.loadMetadata('linkIndex'),
    bpf.jumpUnlessEqual(linkIndex, bpf.DROP),
    // The types above host, broadcast and multicast are frames for other hosts and our own outgoing ones.
    bpf.loadMetadata('packetType'),
    bpf.jumpIfAbove(abi.PACKET_MULTICAST, bpf.DROP),
    // VLAN 0 only carries a priority, and belongs to the link itself.
    bpf.loadMetadata('vlanTagPresent'),
    bpf.jumpIfEqual(0, 'on this link'),
    bpf.loadMetadata('vlanTag'),
    bpf.jumpIfAnySet(VLAN_ID_BITS, bpf.DROP),
    bpf.label('on this link'),
  ];
}

function openDescriptor(): Descriptor {
  try {
    return new Descriptor('open a packet socket', abi.AF_PACKET, abi.SOCK_RAW);
  } catch (error) {
    if (!hasCode(error, 'EPERM', 'EACCES')) throw error;
    throw new SetupError(
      'The speaker needs the NET_RAW capability to open packet sockets: add it to ' +
        'securityContext.capabilities.add of its container, or run it as root.',
    );
  }
}

/** struct sockaddr_ll */
function linkAddress(linkIndex: number, etherType: number | 'all'): Buffer {
  const address = Buffer.alloc(20);
  address.writeUInt16LE(abi.AF_PACKET, 0);
  address.writeUInt16BE(etherType === 'all' ? abi.ETH_P_ALL : etherType, 2);
  address.writeInt32LE(linkIndex, 4);
  return address;
}
