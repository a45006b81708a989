// Received UPDATEs are checked (RFC 4271 §6.3, RFC 7606) and their prefixes counted. Nothing is kept.
import { ADDRESS_BITS, type Family } from '../../../shared/net/ip.ts';
import { checkAttribute, HANDLINGS, type Handling, type UpdateContext } from './attribute-check.ts';
import { ATTRIBUTE, EXTENDED_LENGTH } from './attributes.ts';
import { unicastFamily } from './fields.ts';
import { type ErrorCode, type Notification, notification, UPDATE_ERROR } from './notification.ts';

export interface UpdateFault {
  readonly handling: Handling;
  /** Sent if the session is reset; otherwise it only names the fault. */
  readonly notification: Notification;
  /** The type of the attribute at fault, if it is one. */
  readonly attribute: number | undefined;
}

export interface UpdateSummary {
  readonly announced: number;
  readonly withdrawn: number;
  /** The strongest, if there are several (RFC 7606 §3 h). */
  readonly fault: UpdateFault | undefined;
}

interface Attribute {
  readonly flags: number;
  readonly type: number;
  readonly value: Buffer;
  /** With its header, as a NOTIFICATION quotes it. */
  readonly whole: Buffer;
}

/** RFC 4760, RFC 2545 and RFC 8950. */
const NEXT_HOP_BYTES: Readonly<Record<Family, readonly number[]>> = { 4: [4, 16, 32], 6: [16, 32] };

/** Undefined if a prefix is too long or overruns the field (RFC 7606 §5.3). */
function countPrefixes(bytes: Buffer, family: Family): number | undefined {
  let count = 0;
  let offset = 0;
  for (; offset < bytes.length; count++) {
    const bits = bytes[offset] ?? 0;
    if (bits > ADDRESS_BITS[family]) return undefined;
    offset += 1 + Math.ceil(bits / 8);
  }
  return offset === bytes.length ? count : undefined;
}

/** Families that we do not know count as empty. */
function countMultiprotocol({ type, value }: Attribute): number | undefined {
  const reach = type === ATTRIBUTE.MP_REACH_NLRI;
  if (value.length < (reach ? 5 : 3)) return undefined;
  const family = unicastFamily(value.readUInt16BE(0), value.readUInt8(2));
  if (family === undefined) return 0;
  if (!reach) return countPrefixes(value.subarray(3), family);
  const nextHopBytes = value.readUInt8(3);
  const start = 5 + nextHopBytes;
  if (!NEXT_HOP_BYTES[family].includes(nextHopBytes) || start > value.length) return undefined;
  return countPrefixes(value.subarray(start), family);
}

/** Undefined if it overruns the list. */
function readAttribute(list: Buffer, offset: number): Attribute | undefined {
  const flags = list.readUInt8(offset);
  const lengthBytes = flags & EXTENDED_LENGTH ? 2 : 1;
  const start = offset + 2 + lengthBytes;
  if (start > list.length) return undefined;
  const end = start + list.readUIntBE(offset + 2, lengthBytes);
  if (end > list.length) return undefined;
  const type = list.readUInt8(offset + 1);
  return { flags, type, value: list.subarray(start, end), whole: list.subarray(offset, end) };
}

function isMultiprotocol(type: number | undefined): boolean {
  return type === ATTRIBUTE.MP_REACH_NLRI || type === ATTRIBUTE.MP_UNREACH_NLRI;
}

function faultOf(handling: Handling, error: ErrorCode, attribute?: number, data?: Buffer): UpdateFault {
  return { handling, notification: notification(error, data), attribute };
}

function stronger(known: UpdateFault | undefined, found: UpdateFault): UpdateFault {
  return known && HANDLINGS.indexOf(known.handling) >= HANDLINGS.indexOf(found.handling) ? known : found;
}

function checkAttributes(list: Buffer, hasPlainPrefixes: boolean, context: UpdateContext): UpdateSummary {
  const seen = new Set<number>();
  const counts = { announced: 0, withdrawn: 0 };
  let fault: UpdateFault | undefined;
  const found = (...parts: Parameters<typeof faultOf>): void => {
    fault = stronger(fault, faultOf(...parts));
  };
  for (let offset = 0; offset < list.length; ) {
    const attribute = readAttribute(list, offset);
    if (attribute === undefined) {
      // RFC 7606 §4, and §3 j: prefixes that cannot be read cannot be treated as withdrawn.
      const handling = isMultiprotocol(list[offset + 1]) ? 'session-reset' : 'treat-as-withdraw';
      found(handling, UPDATE_ERROR.malformedAttributeList);
      break;
    }
    const { flags, type, value, whole } = attribute;
    offset += whole.length;
    if (seen.has(type)) {
      // RFC 7606 §3 g.
      const handling = isMultiprotocol(type) ? 'session-reset' : 'attribute-discard';
      found(handling, UPDATE_ERROR.malformedAttributeList, type);
      continue;
    }
    seen.add(type);
    // RFC 4760 §3: NEXT_HOP means nothing beside multiprotocol prefixes alone.
    if (type === ATTRIBUTE.NEXT_HOP && !hasPlainPrefixes) continue;
    const malformed = checkAttribute(flags, type, value, context);
    if (malformed) found(malformed.handling, malformed.error, type, whole);
    if (!isMultiprotocol(type)) continue;
    const count = countMultiprotocol(attribute);
    if (count === undefined) found('session-reset', UPDATE_ERROR.optionalAttribute, type, whole);
    else counts[type === ATTRIBUTE.MP_REACH_NLRI ? 'announced' : 'withdrawn'] = count;
  }
  const mandatory: number[] =
    hasPlainPrefixes || counts.announced > 0 ? [ATTRIBUTE.ORIGIN, ATTRIBUTE.AS_PATH] : [];
  if (hasPlainPrefixes) mandatory.push(ATTRIBUTE.NEXT_HOP);
  const missing = mandatory.find((type) => !seen.has(type));
  if (missing) found('treat-as-withdraw', UPDATE_ERROR.missingWellKnown, missing, Buffer.of(missing));
  // RFC 7606 §5.2: attributes with no prefixes in sight suggest that the prefixes were missed.
  if (fault?.handling === 'treat-as-withdraw' && !hasPlainPrefixes && !seen.has(ATTRIBUTE.MP_REACH_NLRI)) {
    return { ...counts, fault: { ...fault, handling: 'session-reset' } };
  }
  return { ...counts, fault };
}

function reset(error: ErrorCode): UpdateSummary {
  return { announced: 0, withdrawn: 0, fault: faultOf('session-reset', error) };
}

/** The header vouches for 4 bytes. */
export function checkUpdate(body: Buffer, context: UpdateContext): UpdateSummary {
  const withdrawnEnd = 2 + body.readUInt16BE(0);
  if (withdrawnEnd + 2 > body.length) return reset(UPDATE_ERROR.malformedAttributeList);
  const attributesEnd = withdrawnEnd + 2 + body.readUInt16BE(withdrawnEnd);
  if (attributesEnd > body.length) return reset(UPDATE_ERROR.malformedAttributeList);
  const plainWithdrawn = countPrefixes(body.subarray(2, withdrawnEnd), 4);
  const plainAnnounced = countPrefixes(body.subarray(attributesEnd), 4);
  if (plainWithdrawn === undefined || plainAnnounced === undefined) return reset(UPDATE_ERROR.invalidNetwork);

  const list = body.subarray(withdrawnEnd + 2, attributesEnd);
  const { fault, ...multiprotocol } = checkAttributes(list, plainAnnounced > 0, context);
  const announced = plainAnnounced + multiprotocol.announced;
  const withdrawn = plainWithdrawn + multiprotocol.withdrawn;
  if (fault?.handling !== 'treat-as-withdraw') return { announced, withdrawn, fault };
  return { announced: 0, withdrawn: withdrawn + announced, fault };
}
