// Builders for BGP tests, and a reader of UPDATEs that shares no code with the encoder.
import type { Peer } from '../../shared/config/model.ts';
import { type Family, type Ip, readIp } from '../../shared/net/ip.ts';
import { parsePrefix } from '../../shared/net/prefix.ts';
import type { Route, RouteAttributes } from '../../shared/plan/route.ts';
import type { Capabilities, Open } from '../../speaker/bgp/codec/open.ts';
import type { Terms } from '../../speaker/bgp/negotiate.ts';

export const hex = (text: string): Buffer => Buffer.from(text.replace(/\s/g, ''), 'hex');

export function peer(fields: Partial<Peer> & { address?: string } = {}): Peer {
  const { address = '10.1.0.1', ...rest } = fields;
  return {
    name: 'router',
    uid: 'uid',
    nodeSelectors: [],
    myAsn: 64512,
    peerAsn: 64500,
    localAsn: undefined,
    target: { address: address as Ip },
    port: 179,
    sourceAddress: undefined,
    routerId: undefined,
    holdTimeMs: 90_000,
    keepaliveTimeMs: 30_000,
    connectTimeMs: undefined,
    password: undefined,
    passwordSecret: undefined,
    passwordLost: false,
    bfd: undefined,
    gracefulRestart: false,
    multihop: false,
    vrf: undefined,
    dualStack: false,
    ...rest,
  };
}

export function attributes(fields: Partial<RouteAttributes> = {}): RouteAttributes {
  const unset = { localPref: undefined, med: undefined, weight: undefined };
  return {
    peers: [],
    communities: [],
    largeCommunities: [],
    prepend: 0,
    draining: false,
    ...unset,
    ...fields,
  };
}

export function route(text: string, fields?: Partial<RouteAttributes>): Route {
  const prefix = parsePrefix(text);
  if (!prefix) throw new Error(`${text} is not a prefix`);
  return { prefix, attributes: attributes(fields) };
}

/** 10.128.0.0/32, 10.128.0.1/32, ... */
export function nthPrefix(index: number): string {
  return `10.${128 + (index >> 16)}.${(index >> 8) & 255}.${index & 255}/32`;
}

export function terms(fields: Partial<Terms> = {}): Terms {
  return {
    localAsn: 64512,
    peerAsn: 64500,
    internal: false,
    holdTimeMs: 90_000,
    families: [4, 6],
    fourByteAs: true,
    extendedNextHop: false,
    gracefulRestart: false,
    ...fields,
  };
}

export type OpenFields = Partial<
  Omit<Open, 'capabilities' | 'routerId'> & Capabilities & { routerId: string }
>;

/** What a modern router says. */
export function routerOpen(fields: OpenFields = {}): Open {
  const { asn = 64500, holdTimeS = 90, routerId = '10.1.0.1', ...capabilities } = fields;
  const gracefulRestart = { restarted: false, restartTimeS: 120, families: [] };
  const usual = { routeRefresh: true, fourByteAs: true, extendedNextHop: false, gracefulRestart };
  return {
    asn,
    holdTimeS,
    routerId: routerId as Ip,
    capabilities: { families: [4, 6], ...usual, ...capabilities },
  };
}

/** ORIGIN, an AS_PATH of 64500 in four bytes, and NEXT_HOP 10.1.0.1. */
export const MANDATORY = '400101 00  400206 0201 0000fbf4  400304 0a010001';

/** The body of an UPDATE, from fields in hex. */
export function updateBody(attributesHex: string, reachable = '18 0a0900', withdrawn = ''): Buffer {
  const counted = (bytes: Buffer): Buffer[] => [Buffer.of(bytes.length >> 8, bytes.length), bytes];
  return Buffer.concat([...counted(hex(withdrawn)), ...counted(hex(attributesHex)), hex(reachable)]);
}

export interface SeenPath {
  nextHops: string[];
  asPath: number[];
  as4Path?: number[];
  med?: number;
  localPref?: number;
  communities: number[];
  largeCommunities: number[][];
  bandwidth?: { asn: number; bytesPerSecond: number };
}

export interface SeenUpdate {
  announced: string[];
  withdrawn: string[];
  endOfRib: Family | undefined;
  path: SeenPath;
  attributeTypes: number[];
}

function slices(bytes: Buffer, size: number): Buffer[] {
  if (bytes.length % size !== 0) throw new Error(`${bytes.length} bytes are no multiple of ${size}`);
  return Array.from({ length: bytes.length / size }, (_, index) =>
    bytes.subarray(index * size, (index + 1) * size),
  );
}

const numbers = (bytes: Buffer, size = 4): number[] =>
  slices(bytes, size).map((each) => each.readUIntBE(0, size));

function readPrefixes(bytes: Buffer, family: Family): string[] {
  const prefixes: string[] = [];
  for (let at = 0; at < bytes.length; at += 1 + Math.ceil(bytes[at] / 8)) {
    const address = Buffer.alloc(16);
    bytes.copy(address, 0, at + 1, at + 1 + Math.ceil(bytes[at] / 8));
    prefixes.push(`${readIp(address, 0, family)}/${bytes[at]}`);
  }
  return prefixes;
}

export function readUpdate(body: Buffer, fourByteAs = true): SeenUpdate {
  const listAt = 4 + body.readUInt16BE(0);
  const listEnd = listAt + body.readUInt16BE(listAt - 2);
  const path: SeenPath = { nextHops: [], asPath: [], communities: [], largeCommunities: [] };
  const seen: SeenUpdate = {
    withdrawn: readPrefixes(body.subarray(2, listAt - 2), 4),
    announced: readPrefixes(body.subarray(listEnd), 4),
    endOfRib: body.length === 4 ? 4 : undefined,
    path,
    attributeTypes: [],
  };
  for (let at = listAt; at < listEnd; ) {
    const lengthBytes = body[at] & 0x10 ? 2 : 1;
    const type = body[at + 1];
    const start = at + 2 + lengthBytes;
    at = start + body.readUIntBE(at + 2, lengthBytes);
    const value = body.subarray(start, at);
    const family = value[1] === 1 ? 4 : 6;
    seen.attributeTypes.push(type);
    if (type === 2) path.asPath = numbers(value.subarray(2), fourByteAs ? 4 : 2);
    if (type === 3) path.nextHops = [readIp(value, 0, 4)];
    if (type === 4) path.med = value.readUInt32BE();
    if (type === 5) path.localPref = value.readUInt32BE();
    if (type === 8) path.communities = numbers(value);
    if (type === 14) {
      path.nextHops = slices(value.subarray(4, 4 + value[3]), 16).map((each) => readIp(each, 0, 6));
      seen.announced = readPrefixes(value.subarray(5 + value[3]), family);
    }
    if (type === 15) seen.withdrawn = readPrefixes(value.subarray(3), family);
    if (type === 15 && value.length === 3) seen.endOfRib = family;
    if (type === 16) path.bandwidth = { asn: value.readUInt16BE(2), bytesPerSecond: value.readFloatBE(4) };
    if (type === 17) path.as4Path = numbers(value.subarray(2));
    if (type === 32) path.largeCommunities = slices(value, 12).map((each) => numbers(each));
  }
  return seen;
}

/** What a router's table does with an UPDATE. */
export function applyUpdate(table: Map<string, SeenPath>, { announced, withdrawn, path }: SeenUpdate): void {
  for (const prefix of withdrawn) table.delete(prefix);
  for (const prefix of announced) table.set(prefix, path);
}
