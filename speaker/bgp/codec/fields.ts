// Fields that several message types share.
import { type Family, ipToBytes } from '../../../shared/net/ip.ts';
import type { Prefix } from '../../../shared/net/prefix.ts';

/** RFC 6793: stands in for an AS number where only two bytes fit. */
export const AS_TRANS = 23456;
export const AFI: Readonly<Record<Family, number>> = { 4: 1, 6: 2 };
export const SAFI_UNICAST = 1;

export function uint16(value: number): Buffer {
  return Buffer.of(value >>> 8, value);
}

export function uint32(value: number): Buffer {
  return Buffer.of(value >>> 24, value >>> 16, value >>> 8, value);
}

export function twoByteAsn(asn: number): number {
  return asn > 0xffff ? AS_TRANS : asn;
}

/** Undefined for anything but IPv4 and IPv6 unicast. */
export function unicastFamily(afi: number, safi: number): Family | undefined {
  if (safi !== SAFI_UNICAST) return undefined;
  if (afi === AFI[4]) return 4;
  return afi === AFI[6] ? 6 : undefined;
}

export function encodeAfiSafi(family: Family): Buffer {
  return Buffer.of(0, AFI[family], SAFI_UNICAST);
}

/** RFC 4271 §4.3: the length in bits, then as many bytes as that needs. */
export function encodePrefix({ address, length }: Prefix): Buffer {
  return Buffer.from([length, ...ipToBytes(address).subarray(0, Math.ceil(length / 8))]);
}
