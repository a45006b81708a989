// Kernel filters, so that the speaker is woken only for frames that may concern it.
import * as bpf from '../host/bpf.ts';
import { ARP_AT, ARP_REQUEST } from '../packet/arp.ts';
import { ECHO_AT, ECHO_TYPES } from '../packet/echo.ts';
import {
  ETHERNET_HEADER_BYTES,
  ETHERTYPE_ARP,
  ETHERTYPE_AT,
  ETHERTYPE_IPV4,
  ETHERTYPE_IPV6,
} from '../packet/ethernet.ts';
import { IPV4_AT, IPV6_AT, PROTOCOL_ICMP, PROTOCOL_ICMPV6 } from '../packet/icmp.ts';
import { NDP_TYPES } from '../packet/ndp.ts';
import { type AddressBlocks, acceptIfAmong, requireRange } from './address-tests.ts';
import { ECHO_IDENTIFIER } from './frames.ts';
import { ETHERTYPE_HAILER, ROUTINE_BEAT } from './messages.ts';

const { ACCEPT, DROP } = bpf;
/** A socket's old and new filter must fit in net.core.optmem_max together, which is 20 KB on older kernels. */
const BITMAP_SIZE = { target: 4096, sender: 1024 };
const NDP_TARGET_LAST_WORD_AT = IPV6_AT.payload + 20;

const messagesOf = (magic: number, verdicts: { routineBeat: string; other: string }): bpf.Filter => [
  bpf.jumpUnlessEqual(ETHERTYPE_HAILER, DROP),
  bpf.loadWord(ETHERNET_HEADER_BYTES),
  bpf.jumpUnlessEqual(magic, DROP),
  ...ROUTINE_BEAT.flatMap(([at, byte]) => [bpf.loadByte(at), bpf.jumpUnlessEqual(byte, verdicts.other)]),
  bpf.jump(verdicts.routineBeat),
];

export const routineBeatFilter = (magic: number): bpf.Filter => [
  bpf.loadHalf(ETHERTYPE_AT),
  ...messagesOf(magic, { routineBeat: ACCEPT, other: DROP }),
];

/** All other messages, and answers to our echoes. They have their own socket, which no ARP flood can fill. */
export const controlFilter = (magic: number): bpf.Filter => [
  bpf.loadHalf(ETHERTYPE_AT),
  bpf.jumpIfEqual(ETHERTYPE_IPV4, 'ipv4'),
  bpf.jumpIfEqual(ETHERTYPE_IPV6, 'ipv6'),
  ...messagesOf(magic, { routineBeat: DROP, other: ACCEPT }),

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

/**
 * ARP replies, neighbor advertisements and gratuitous requests, and requests for or from our addresses.
 * `answered` narrows those to the addresses that end in one of these words.
 */
export function resolutionFilter(
  blocks: Pick<AddressBlocks, 'ranges'>,
  answered: readonly number[] | undefined,
): bpf.Filter {
  const acceptIfAnswered = (name: string, size: number): bpf.Filter =>
    answered === undefined ? [bpf.jump(ACCEPT)] : acceptIfAmong(name, answered, size);
  const ipv4 = blocks.ranges(4);
  return [
    bpf.loadHalf(ETHERTYPE_AT),
    bpf.jumpIfEqual(ETHERTYPE_ARP, 'arp'),
    bpf.jumpUnlessEqual(ETHERTYPE_IPV6, DROP),
    bpf.loadByte(IPV6_AT.nextHeader),
    bpf.jumpUnlessEqual(PROTOCOL_ICMPV6, DROP),
    bpf.loadByte(IPV6_AT.payload),
    bpf.jumpIfEqual(NDP_TYPES['neighbor-advertisement'], ACCEPT),
    bpf.jumpUnlessEqual(NDP_TYPES['neighbor-solicitation'], DROP),
    bpf.loadWord(NDP_TARGET_LAST_WORD_AT),
    ...requireRange('our IPv6 target', blocks.ranges(6), DROP),
    bpf.jump('target'),
    bpf.verdicts,

    bpf.label('arp'),
    bpf.loadHalf(ARP_AT.operation),
    bpf.jumpUnlessEqual(ARP_REQUEST, ACCEPT),
    bpf.loadWord(ARP_AT.senderIp),
    ...requireRange('our sender', ipv4, 'question'),
    bpf.copyToIndex,
    bpf.loadWord(ARP_AT.targetIp),
    bpf.jumpIfEqualsIndex(ACCEPT),
    bpf.loadWord(ARP_AT.senderIp),
    ...acceptIfAnswered('sender', BITMAP_SIZE.sender),
    bpf.jump('question'),
    bpf.verdicts,

    bpf.label('question'),
    bpf.loadWord(ARP_AT.targetIp),
    ...requireRange('our IPv4 target', ipv4, DROP),
    bpf.jump('target'),
    bpf.verdicts,

    bpf.label('target'),
    ...acceptIfAnswered('target', BITMAP_SIZE.target),
    bpf.jump(DROP),
  ];
}

/** All ARP and NDP, in so few instructions that the kernel always has room for them. */
export const ALL_ARP_AND_NDP: bpf.Filter = resolutionFilter({ ranges: () => [[0, 0xffff_ffff]] }, undefined);
