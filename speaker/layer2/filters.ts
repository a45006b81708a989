// Kernel filters, so that the speaker is woken only for frames that may concern it.
import { type Family, familyOf, type Ip, ipToBytes } from '../../shared/net/ip.ts';
import * as bpf from '../host/bpf.ts';
import { ARP_AT, ARP_REQUEST } from './arp.ts';
import { ECHO_AT, ECHO_TYPES } from './echo.ts';
import {
  ETHERNET_HEADER_BYTES,
  ETHERTYPE_ARP,
  ETHERTYPE_AT,
  ETHERTYPE_IPV4,
  ETHERTYPE_IPV6,
} from './ethernet.ts';
import { ECHO_IDENTIFIER } from './frames.ts';
import { IPV4_AT, IPV6_AT, PROTOCOL_ICMP, PROTOCOL_ICMPV6 } from './icmp.ts';
import { ETHERTYPE_HAILER, MAGIC } from './messages.ts';
import { NDP_TYPES } from './ndp.ts';

const { ACCEPT, DROP } = bpf;
/** For each family. A jump reaches 255 instructions, and a range takes two. */
const MAX_RANGES = 48;
const BLOCK_SIZE = 256;
const NDP_TARGET_LAST_WORD_AT = IPV6_AT.payload + 20;

type Range = readonly [first: number, last: number];

/** Speakers' messages and answers to our echoes. They have their own socket, which no ARP flood can fill. */
export const CONTROL_FILTER: bpf.Filter = [
  bpf.loadHalf(ETHERTYPE_AT),
  bpf.jumpIfEqual(ETHERTYPE_IPV4, 'ipv4'),
  bpf.jumpIfEqual(ETHERTYPE_IPV6, 'ipv6'),
  bpf.jumpUnlessEqual(ETHERTYPE_HAILER, DROP),
  bpf.loadWord(ETHERNET_HEADER_BYTES),
  bpf.jumpUnlessEqual(MAGIC, DROP),
  bpf.jump(ACCEPT),

  bpf.label('ipv4'),
  bpf.loadByte(IPV4_AT.protocol),
  bpf.jumpUnlessEqual(PROTOCOL_ICMP, DROP),
  bpf.loadByte(IPV4_AT.payload),
  bpf.jumpUnlessEqual(ECHO_TYPES[4].reply, DROP),
  bpf.loadHalf(IPV4_AT.payload + ECHO_AT.identifier),
  bpf.jump('identifier'),

  bpf.label('ipv6'),
  bpf.loadByte(IPV6_AT.nextHeader),
  bpf.jumpUnlessEqual(PROTOCOL_ICMPV6, DROP),
  bpf.loadByte(IPV6_AT.payload),
  bpf.jumpUnlessEqual(ECHO_TYPES[6].reply, DROP),
  bpf.loadHalf(IPV6_AT.payload + ECHO_AT.identifier),

  bpf.label('identifier'),
  bpf.jumpUnlessEqual(ECHO_IDENTIFIER, DROP),
];

/** The blocks of 256 in which the last 32 bits of our addresses lie. They seldom change. */
export class AddressBlocks {
  readonly #counts: Readonly<Record<Family, Map<number, number>>> = { 4: new Map(), 6: new Map() };

  /** Returns whether the filter has to change. */
  count(address: Ip, change: 1 | -1): boolean {
    const bytes = ipToBytes(address);
    const block = Math.floor(bytes.readUInt32BE(bytes.length - 4) / BLOCK_SIZE);
    const counts = this.#counts[familyOf(address)];
    const before = counts.get(block) ?? 0;
    if (before + change > 0) counts.set(block, before + change);
    else counts.delete(block);
    return before === 0 || before + change === 0;
  }

  /** Ascending. Where there would be too many, the narrowest gaps are closed. */
  ranges(family: Family): Range[] {
    const blocks = [...this.#counts[family].keys()].sort((a, b) => a - b);
    const starts = blocks
      .map((block, index) => ({ index, gap: block - (blocks[index - 1] ?? Number.NEGATIVE_INFINITY) }))
      .filter(({ gap }) => gap > 1)
      .sort((a, b) => b.gap - a.gap)
      .slice(0, MAX_RANGES)
      .map(({ index }) => index)
      .sort((a, b) => a - b);
    return starts.map((start, place) => [
      (blocks[start] ?? 0) * BLOCK_SIZE,
      ((blocks[(starts[place + 1] ?? blocks.length) - 1] ?? 0) + 1) * BLOCK_SIZE - 1,
    ]);
  }
}

/** ARP replies and neighbor advertisements, and requests for addresses in our blocks. */
export function resolutionFilter(blocks: AddressBlocks): bpf.Filter {
  return [
    bpf.loadHalf(ETHERTYPE_AT),
    bpf.jumpIfEqual(ETHERTYPE_IPV6, 'ipv6'),
    bpf.jumpUnlessEqual(ETHERTYPE_ARP, DROP),
    bpf.loadHalf(ARP_AT.operation),
    bpf.jumpUnlessEqual(ARP_REQUEST, ACCEPT),
    bpf.loadWord(ARP_AT.targetIp),
    ...acceptOnly(blocks.ranges(4)),

    bpf.label('ipv6'),
    bpf.loadByte(IPV6_AT.nextHeader),
    bpf.jumpUnlessEqual(PROTOCOL_ICMPV6, DROP),
    bpf.loadByte(IPV6_AT.payload),
    bpf.jumpIfEqual(NDP_TYPES['neighbor-advertisement'], ACCEPT),
    bpf.jumpUnlessEqual(NDP_TYPES['neighbor-solicitation'], DROP),
    bpf.loadWord(NDP_TARGET_LAST_WORD_AT),
    ...acceptOnly(blocks.ranges(6)),
  ];
}

function acceptOnly(ranges: readonly Range[]): bpf.Filter {
  const steps = ranges.flatMap(([first, last]) => [
    bpf.jumpIfBelow(first, DROP),
    last === 0xffff_ffff ? bpf.jump(ACCEPT) : bpf.jumpIfBelow(last + 1, ACCEPT),
  ]);
  return [...steps, bpf.jump(DROP)];
}
