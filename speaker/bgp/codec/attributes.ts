// The path attributes that we send (RFC 4271 §4.3, §5).
import type { LargeCommunity } from '../../../shared/config/model.ts';
import { twoByteAsn, uint16, uint32 } from './fields.ts';

export const ATTRIBUTE = {
  ORIGIN: 1,
  AS_PATH: 2,
  NEXT_HOP: 3,
  MULTI_EXIT_DISC: 4,
  LOCAL_PREF: 5,
  ATOMIC_AGGREGATE: 6,
  AGGREGATOR: 7,
  COMMUNITIES: 8,
  ORIGINATOR_ID: 9,
  CLUSTER_LIST: 10,
  MP_REACH_NLRI: 14,
  MP_UNREACH_NLRI: 15,
  EXTENDED_COMMUNITIES: 16,
  AS4_PATH: 17,
  AS4_AGGREGATOR: 18,
  IPV6_EXTENDED_COMMUNITIES: 25,
  LARGE_COMMUNITIES: 32,
} as const;

export const OPTIONAL = 0x80;
export const TRANSITIVE = 0x40;
export const WELL_KNOWN = TRANSITIVE;
export const EXTENDED_LENGTH = 0x10;

const ORIGIN_IGP = 0;
const AS_SEQUENCE = 2;
/** Transitive and two-byte-AS specific, subtype 4: the form that FRR sends. */
const LINK_BANDWIDTH = 0x0004;

export interface PathAttributes {
  readonly asPath: readonly number[];
  readonly med: number | undefined;
  readonly localPref: number | undefined;
  readonly communities: readonly number[];
  readonly largeCommunities: readonly LargeCommunity[];
  readonly linkBandwidth: { readonly asn: number; readonly bytesPerSecond: number } | undefined;
}

export function encodeAttribute(flags: number, type: number, ...parts: readonly Buffer[]): Buffer {
  const value = Buffer.concat(parts);
  const header =
    value.length > 0xff
      ? Buffer.of(flags | EXTENDED_LENGTH, type, value.length >>> 8, value.length)
      : Buffer.of(flags, type, value.length);
  return Buffer.concat([header, value]);
}

function encodeAsPath(path: readonly number[], encodeAsn: (asn: number) => Buffer): Buffer[] {
  return path.length === 0 ? [] : [Buffer.of(AS_SEQUENCE, path.length), ...path.map(encodeAsn)];
}

/** In ascending order of type. `nextHop` is given for plain IPv4 only; other routes have theirs in MP_REACH_NLRI. */
export function encodeAttributes(path: PathAttributes, fourByteAs: boolean, nextHop?: Buffer): Buffer {
  const { asPath, med, localPref, communities, largeCommunities, linkBandwidth } = path;
  const list: Buffer[] = [];
  const add = (flags: number, type: number, parts: readonly Buffer[]): void => {
    list.push(encodeAttribute(flags, type, Buffer.concat(parts)));
  };
  add(WELL_KNOWN, ATTRIBUTE.ORIGIN, [Buffer.of(ORIGIN_IGP)]);
  add(
    WELL_KNOWN,
    ATTRIBUTE.AS_PATH,
    encodeAsPath(asPath, fourByteAs ? uint32 : (asn) => uint16(twoByteAsn(asn))),
  );
  if (nextHop !== undefined) add(WELL_KNOWN, ATTRIBUTE.NEXT_HOP, [nextHop]);
  if (med !== undefined) add(OPTIONAL, ATTRIBUTE.MULTI_EXIT_DISC, [uint32(med)]);
  if (localPref !== undefined) add(WELL_KNOWN, ATTRIBUTE.LOCAL_PREF, [uint32(localPref)]);
  if (communities.length > 0) add(OPTIONAL | TRANSITIVE, ATTRIBUTE.COMMUNITIES, communities.map(uint32));
  if (linkBandwidth !== undefined) {
    const rate = Buffer.alloc(4);
    rate.writeFloatBE(linkBandwidth.bytesPerSecond);
    const community = [uint16(LINK_BANDWIDTH), uint16(twoByteAsn(linkBandwidth.asn)), rate];
    add(OPTIONAL | TRANSITIVE, ATTRIBUTE.EXTENDED_COMMUNITIES, community);
  }
  // RFC 6793 §4.2.2: only for a two-byte peer, and only if AS_PATH lost something.
  if (!fourByteAs && asPath.some((asn) => twoByteAsn(asn) !== asn)) {
    add(OPTIONAL | TRANSITIVE, ATTRIBUTE.AS4_PATH, encodeAsPath(asPath, uint32));
  }
  if (largeCommunities.length > 0) {
    add(OPTIONAL | TRANSITIVE, ATTRIBUTE.LARGE_COMMUNITIES, largeCommunities.flat().map(uint32));
  }
  return Buffer.concat(list);
}
