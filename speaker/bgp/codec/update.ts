// The UPDATEs that we send. Each only announces or only withdraws, in one family (RFC 7606 §5.1).
import { ADDRESS_BITS, type Family, familyOf, type Ip, ipToBytes } from '../../../shared/net/ip.ts';
import type { Prefix } from '../../../shared/net/prefix.ts';
import { ATTRIBUTE, encodeAttribute, encodeAttributes, OPTIONAL, type PathAttributes } from './attributes.ts';
import { encodeAfiSafi, encodePrefix, uint16 } from './fields.ts';
import { encodeFrame, MAX_MESSAGE_BYTES } from './frame.ts';

export interface NextHop {
  readonly address: Ip;
  /** RFC 2545 §3: added for a peer on the same link. */
  readonly linkLocal: Ip | undefined;
}

export interface Announcement {
  readonly family: Family;
  readonly nextHop: NextHop;
  readonly attributes: PathAttributes;
  readonly fourByteAs: boolean;
}

/** Builds one message around a run of encoded prefixes. */
type Wrap = (prefixes: Buffer) => Buffer;

const NOTHING = Buffer.alloc(0);

function encodeUpdate(withdrawn: Buffer, attributes: Buffer, reachable: Buffer): Buffer {
  const fields = [uint16(withdrawn.length), withdrawn, uint16(attributes.length), attributes, reachable];
  return encodeFrame('update', ...fields);
}

function announcing({ family, nextHop, attributes, fourByteAs }: Announcement): Wrap {
  const address = ipToBytes(nextHop.address);
  if (family === 4 && familyOf(nextHop.address) === 4) {
    const encoded = encodeAttributes(attributes, fourByteAs, address);
    return (prefixes) => encodeUpdate(NOTHING, encoded, prefixes);
  }
  const hops = nextHop.linkLocal ? Buffer.concat([address, ipToBytes(nextHop.linkLocal)]) : address;
  const head = Buffer.concat([encodeAfiSafi(family), Buffer.of(hops.length), hops, Buffer.of(0)]);
  const encoded = encodeAttributes(attributes, fourByteAs);
  return (prefixes) => {
    // RFC 7606 §5.1: first, so that the prefixes can be found even if another attribute is damaged.
    const reach = encodeAttribute(OPTIONAL, ATTRIBUTE.MP_REACH_NLRI, head, prefixes);
    return encodeUpdate(NOTHING, Buffer.concat([reach, encoded]), NOTHING);
  };
}

function withdrawing(family: Family): Wrap {
  if (family === 4) return (prefixes) => encodeUpdate(prefixes, NOTHING, NOTHING);
  return (prefixes) => {
    const unreach = encodeAttribute(OPTIONAL, ATTRIBUTE.MP_UNREACH_NLRI, encodeAfiSafi(family), prefixes);
    return encodeUpdate(NOTHING, unreach, NOTHING);
  };
}

/** One byte is kept back for an MP attribute whose length field grows to two. */
function roomForPrefixes(wrap: Wrap): number {
  return MAX_MESSAGE_BYTES - wrap(NOTHING).length - 1;
}

function pack(wrap: Wrap, prefixes: readonly Prefix[]): Buffer[] {
  const messages: Buffer[] = [];
  const run = Buffer.allocUnsafe(roomForPrefixes(wrap));
  let used = 0;
  for (const prefix of prefixes) {
    const encoded = encodePrefix(prefix);
    if (used + encoded.length > run.length) {
      messages.push(wrap(run.subarray(0, used)));
      used = 0;
    }
    used += encoded.copy(run, used);
  }
  if (used > 0) messages.push(wrap(run.subarray(0, used)));
  return messages;
}

/** As few messages as hold the prefixes, or undefined if the attributes leave no room for one. */
export function encodeAnnouncements(what: Announcement, prefixes: readonly Prefix[]): Buffer[] | undefined {
  const longestPrefixBytes = 1 + ADDRESS_BITS[what.family] / 8;
  const { communities, largeCommunities } = what.attributes;
  // Checked first, since a length beyond 16 bits cannot even be written down.
  if (communities.length * 4 + largeCommunities.length * 12 > MAX_MESSAGE_BYTES) return undefined;
  const wrap = announcing(what);
  return roomForPrefixes(wrap) < longestPrefixBytes ? undefined : pack(wrap, prefixes);
}

export function encodeWithdrawals(family: Family, prefixes: readonly Prefix[]): Buffer[] {
  return prefixes.length === 0 ? [] : pack(withdrawing(family), prefixes);
}

/** RFC 4724 §2: a withdrawal of nothing. */
export function encodeEndOfRib(family: Family): Buffer {
  return withdrawing(family)(NOTHING);
}
