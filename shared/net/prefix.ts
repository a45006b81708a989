import { memoize } from '../runtime/memo.ts';
import { ADDRESS_BITS, type Family, familyOf, type Ip, ipFromBigInt, ipToBigInt, parseIp } from './ip.ts';

/** An address with a prefix length. Host bits may be set, as in a link's own address. */
export interface Prefix {
  readonly address: Ip;
  readonly length: number;
}

/** Both ends are included. */
export interface IpRange {
  readonly family: Family;
  readonly first: bigint;
  readonly last: bigint;
}

export function parsePrefix(text: string): Prefix | undefined {
  const [, addressText, lengthText] = /^([^/]+)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  const address = parseIp(addressText ?? '');
  const length = Number(lengthText);
  return address !== undefined && length <= ADDRESS_BITS[familyOf(address)] ? { address, length } : undefined;
}

export function formatPrefix({ address, length }: Prefix): string {
  return `${address}/${length}`;
}

export function rangeOfPrefix({ address, length }: Prefix): IpRange {
  const family = familyOf(address);
  const hostMask = (1n << BigInt(ADDRESS_BITS[family] - length)) - 1n;
  const first = ipToBigInt(address) & ~hostMask;
  return { family, first, last: first | hostMask };
}

/** False for a host prefix, /32 or /128. */
export function isSubnet({ address, length }: Prefix): boolean {
  return length < ADDRESS_BITS[familyOf(address)];
}

/** The same prefix with its host bits cleared. */
export function networkOf(prefix: Prefix): Prefix {
  if (prefix.length === ADDRESS_BITS[familyOf(prefix.address)]) return prefix;
  const { family, first } = rangeOfPrefix(prefix);
  return { address: ipFromBigInt(first, family), length: prefix.length };
}

/** Equal for all addresses of a subnet. It is asked of every node's links whenever one node changes. */
export const subnetName = memoize((prefix: Prefix): string => formatPrefix(networkOf(prefix)));

export function rangeContains(range: IpRange, ip: Ip): boolean {
  if (range.family !== familyOf(ip)) return false;
  const value = ipToBigInt(ip);
  return range.first <= value && value <= range.last;
}

export function rangesOverlap(a: IpRange, b: IpRange): boolean {
  return a.family === b.family && a.first <= b.last && b.first <= a.last;
}

export function prefixContains(prefix: Prefix, ip: Ip): boolean {
  return familyOf(prefix.address) === familyOf(ip) && rangeContains(rangeOfPrefix(prefix), ip);
}

/** The first of a link's addresses whose subnet holds `ip`. */
export function subnetOf(
  ip: Ip,
  { addresses }: { readonly addresses: readonly Prefix[] },
): Prefix | undefined {
  return addresses.find((prefix) => prefixContains(prefix, ip));
}
