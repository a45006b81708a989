// Statements as the expressions of nf_tables' register machine, after linux/netfilter/nf_tables.h. No I/O.
import type { Family } from '../../shared/net/ip.ts';
import { aligned, attribute } from './netlink.ts';
import type { AddressSource, Excess, Field, NftSet, Statement } from './nft-model.ts';

/** By number. Numbers are 32 bits, big-endian; a list holds one NFTA_LIST_ELEM for each member. */
export interface Attributes {
  readonly [type: number]: number | bigint | string | Buffer | Attributes | readonly Attributes[] | undefined;
}

const NLA_F_NESTED = 0x8000;
/** NFT_REG32_00. The fields of a key follow each other from here, each padded to 32 bits. */
const KEY = 8;
/** Clear of the longest key, an IPv6 flow. */
const DATA = 20;
const HEADER = { link: 0, network: 1, transport: 2 };
const VERDICT = { drop: 0, accept: 1, jump: -3, goto: -4 };
const COMPARISON = { '==': 0, '!=': 1, '<=': 3, '>=': 5 };
const DYNSET = { add: 0, meter: 1, delete: 2 };
const INVERTED = 1;
const META_MARK = 3;
const CT_MARK = 3;
const TTL_AT = { 4: 8, 6: 7 };
const IPV4_CHECKSUM_AT = 10;
const TCP_CHECKSUM_AT = 16;
const PORT_UNREACHABLE = { 4: 3, 6: 4 };

export function encodeAttributes(attributes: Attributes): Buffer {
  const encoded = Object.entries(attributes).flatMap(([key, value]: [string, Attributes[number]]) => {
    const type = Number(key);
    if (value === undefined) return [];
    if (typeof value === 'number') return attribute(type, bigEndian(value >>> 0, 4));
    if (typeof value === 'bigint') return attribute(type, bigEndian(Number(value), 8));
    if (typeof value === 'string') return attribute(type, Buffer.from(`${value}\0`));
    if (Buffer.isBuffer(value)) return attribute(type, value);
    const members: Attributes[] = Array.isArray(value) ? value.map((each) => ({ 1: each })) : [value];
    return attribute(type | NLA_F_NESTED, Buffer.concat(members.map(encodeAttributes)));
  });
  return Buffer.concat(encoded);
}

function bigEndian(value: number, length: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64BE(BigInt(value));
  return bytes.subarray(8 - length);
}

const expression = (name: string, attributes: Attributes = {}): Attributes => ({ 1: name, 2: attributes });

export interface Layout {
  readonly bytes: number;
  /** Its number among the data types of `nft`, which only `nft list` needs. */
  readonly type?: number;
  load(register: number): Attributes;
}

export function layoutOf(field: Field, family: Family): Layout {
  const payload = (header: number, offset: number, bytes: number, type?: number): Layout => ({
    bytes,
    type,
    load: (register) => expression('payload', { 1: register, 2: header, 3: offset, 4: bytes }),
  });
  const read = (name: string, attributes: Attributes, bytes = 4, type?: number): Layout => ({
    bytes,
    type,
    load: (register) => expression(name, { 1: register, ...attributes }),
  });
  const ipv4 = family === 4;
  switch (field) {
    case 'saddr':
      return ipv4 ? payload(HEADER.network, 12, 4, 7) : payload(HEADER.network, 8, 16, 8);
    case 'daddr':
      return ipv4 ? payload(HEADER.network, 16, 4, 7) : payload(HEADER.network, 24, 16, 8);
    case 'ttl':
      return payload(HEADER.network, TTL_AT[family], 1);
    case 'sport':
      return payload(HEADER.transport, 0, 2, 13);
    case 'dport':
      return payload(HEADER.transport, 2, 2, 13);
    case 'tcp-flags':
      return payload(HEADER.transport, 13, 1);
    case 'icmp-type':
      return payload(HEADER.transport, 0, 1);
    case 'redirect-daddr':
      return payload(HEADER.transport, 24, 16, 8);
    case 'ether-saddr':
      return payload(HEADER.link, 6, 6, 9);
    case 'l4proto':
      return read('meta', { 2: 16 }, 1, 12);
    case 'iif':
      return read('meta', { 2: 4 }, 4, 20);
    case 'iiftype':
      return read('meta', { 2: 8 }, 2);
    case 'mark':
      return read('meta', { 2: META_MARK });
    case 'ct-state':
      return read('ct', { 2: 0 });
    case 'ct-direction':
      return read('ct', { 2: 1 }, 1);
    case 'ct-mark':
      return read('ct', { 2: CT_MARK });
    case 'ct-original-daddr':
      return read('ct', { 2: ipv4 ? 20 : 22, 3: Buffer.of(0) }, ipv4 ? 4 : 16);
    case 'fib-saddr-oif':
      return read('fib', { 2: 1, 3: 1 });
  }
}

/** The fields of 32 bits are all the kernel's own, and so in the host's byte order. */
export function bytesOf(value: number | Buffer, length: number): Buffer {
  if (typeof value !== 'number') return value;
  return length === 4 ? Buffer.from(Uint32Array.of(value).buffer) : bigEndian(value, length);
}

function loadKey(fields: readonly Field[], family: Family): Attributes[] {
  let register = KEY;
  return fields.map((field) => {
    const { bytes, load } = layoutOf(field, family);
    const loaded = load(register);
    register += aligned(bytes) / 4;
    return loaded;
  });
}

function lookUp(set: NftSet, family: Family, attributes: Attributes): Attributes[] {
  return [...loadKey(set.key, family), expression('lookup', { 1: set.name, 2: KEY, ...attributes })];
}

function loadAddress(source: AddressSource, family: Family): Attributes[] {
  return Buffer.isBuffer(source)
    ? [expression('immediate', { 1: DATA, 2: { 1: source } })]
    : lookUp(source, family, { 3: DATA });
}

function bitwise(length: number, and: number, xor: number): Attributes {
  const [mask, flip] = [and, xor].map((value) => ({ 1: bytesOf(value, length) }));
  return expression('bitwise', { 1: KEY, 2: KEY, 3: length, 4: mask, 5: flip });
}

function limit({ rate, seconds, burst }: Excess): Attributes {
  return expression('limit', { 1: BigInt(rate), 2: BigInt(seconds), 3: burst, 5: INVERTED });
}

export function expressionsOf(statement: Statement, family: Family): Attributes[] {
  switch (statement.kind) {
    case 'compare': {
      const { field, mask, op, value } = statement;
      const { bytes, load } = layoutOf(field, family);
      const compare = expression('cmp', { 1: KEY, 2: COMPARISON[op], 3: { 1: bytesOf(value, bytes) } });
      return [load(KEY), ...(mask === undefined ? [] : [bitwise(bytes, mask, 0)]), compare];
    }
    case 'in':
      return lookUp(statement.set, family, {});
    case 'not-in':
      return lookUp(statement.set, family, { 5: INVERTED });
    case 'add':
    case 'delete':
    case 'meter': {
      const { set, kind } = statement;
      const address = 'address' in statement ? statement.address : undefined;
      const meter = 'over' in statement ? limit(statement.over) : undefined;
      return [
        ...(address ? loadAddress(address, family) : []),
        ...loadKey(set.key, family),
        expression('dynset', { 1: set.name, 3: DYNSET[kind], 4: KEY, 5: address && DATA, 7: meter }),
      ];
    }
    case 'limit':
      return [limit(statement.over)];
    case 'set-ttl': {
      const checksum = family === 4 && { 6: 1, 7: IPV4_CHECKSUM_AT };
      return [
        expression('immediate', { 1: KEY, 2: { 1: Buffer.of(statement.ttl) } }),
        expression('payload', { 2: HEADER.network, 3: TTL_AT[family], 4: 1, 5: KEY, ...checksum }),
      ];
    }
    case 'flip-tcp-dport':
      return [
        layoutOf('dport', family).load(KEY),
        bitwise(2, 0xffff, statement.bits),
        expression('payload', { 2: HEADER.transport, 3: 2, 4: 2, 5: KEY, 6: 1, 7: TCP_CHECKSUM_AT }),
      ];
    case 'set-bits':
      return [
        layoutOf(statement.field, family).load(KEY),
        bitwise(4, ~statement.mask, statement.value),
        statement.field === 'mark'
          ? expression('meta', { 2: META_MARK, 3: KEY })
          : expression('ct', { 2: CT_MARK, 4: KEY }),
      ];
    case 'dup':
      return [...loadAddress(statement.to, family), expression('dup', { 1: DATA })];
    case 'reject':
      return [
        expression(
          'reject',
          statement.with === 'tcp-reset' ? { 1: 1 } : { 1: 0, 2: Buffer.of(PORT_UNREACHABLE[family]) },
        ),
      ];
    case 'redirect':
      return [expression('redir')];
    case 'counter':
      return [expression('counter')];
    default: {
      const chain = 'chain' in statement ? statement.chain : undefined;
      return [expression('immediate', { 1: 0, 2: { 2: { 1: VERDICT[statement.kind], 2: chain } } })];
    }
  }
}
