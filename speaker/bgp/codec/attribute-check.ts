// What makes a received attribute malformed, and how much that costs (RFC 7606 §3, §7).
import { ATTRIBUTE, OPTIONAL, TRANSITIVE, WELL_KNOWN } from './attributes.ts';
import { type ErrorCode, UPDATE_ERROR } from './notification.ts';

/** RFC 7606 §2, from the mildest to the strongest. */
export const HANDLINGS = ['attribute-discard', 'treat-as-withdraw', 'session-reset'] as const;
export type Handling = (typeof HANDLINGS)[number];

export interface UpdateContext {
  readonly fourByteAs: boolean;
  readonly internal: boolean;
}

export interface AttributeFault {
  readonly handling: Handling;
  readonly error: ErrorCode;
}

type Check = (value: Buffer, context: UpdateContext) => ErrorCode | undefined;

interface Rule {
  readonly flags: number;
  readonly handling: Handling;
  readonly check: Check;
  /** From an external peer it is dropped unread. */
  readonly internalOnly?: true;
}

const MAX_ORIGIN = 2;
const MAX_SEGMENT_TYPE = 4;
const FIRST_MULTICAST_OCTET = 224;

function exactly(bytes: number): Check {
  return (value) => (value.length === bytes ? undefined : UPDATE_ERROR.attributeLength);
}

function listOf(bytes: number): Check {
  return (value) =>
    value.length > 0 && value.length % bytes === 0 ? undefined : UPDATE_ERROR.attributeLength;
}

function checkOrigin(value: Buffer): ErrorCode | undefined {
  if (value.length !== 1) return UPDATE_ERROR.attributeLength;
  return value.readUInt8(0) > MAX_ORIGIN ? UPDATE_ERROR.invalidOrigin : undefined;
}

function checkNextHop(value: Buffer): ErrorCode | undefined {
  if (value.length !== 4) return UPDATE_ERROR.attributeLength;
  const isHost = value.readUInt32BE(0) !== 0 && value.readUInt8(0) < FIRST_MULTICAST_OCTET;
  return isHost ? undefined : UPDATE_ERROR.invalidNextHop;
}

function checkAsPath(value: Buffer, asnBytes: 2 | 4): ErrorCode | undefined {
  for (let offset = 0; offset < value.length; ) {
    const type = value.readUInt8(offset);
    const count = value[offset + 1] ?? 0;
    const end = offset + 2 + count * asnBytes;
    if (type === 0 || type > MAX_SEGMENT_TYPE || count === 0 || end > value.length) {
      return UPDATE_ERROR.malformedAsPath;
    }
    for (offset += 2; offset < end; offset += asnBytes) {
      // RFC 7607.
      if (value.readUIntBE(offset, asnBytes) === 0) return UPDATE_ERROR.malformedAsPath;
    }
  }
  return undefined;
}

function checkAs4Path(value: Buffer): ErrorCode | undefined {
  // RFC 6793 §6: unlike AS_PATH, it cannot be empty.
  return value.length === 0 ? UPDATE_ERROR.attributeLength : checkAsPath(value, 4);
}

function checkAggregator(value: Buffer, asnBytes: 2 | 4): ErrorCode | undefined {
  if (value.length !== asnBytes + 4) return UPDATE_ERROR.attributeLength;
  // RFC 7607 §2.
  return value.readUIntBE(0, asnBytes) === 0 ? UPDATE_ERROR.optionalAttribute : undefined;
}

function withdrawUnless(flags: number, check: Check): Rule {
  return { flags, check, handling: 'treat-as-withdraw' };
}

function discardUnless(flags: number, check: Check): Rule {
  return { flags, check, handling: 'attribute-discard' };
}

/** Their contents are checked where their prefixes are counted. */
const MULTIPROTOCOL: Rule = { flags: OPTIONAL, check: () => undefined, handling: 'session-reset' };

const RULES: Readonly<Record<number, Rule>> = {
  [ATTRIBUTE.ORIGIN]: withdrawUnless(WELL_KNOWN, checkOrigin),
  [ATTRIBUTE.AS_PATH]: withdrawUnless(WELL_KNOWN, (value, { fourByteAs }) =>
    checkAsPath(value, fourByteAs ? 4 : 2),
  ),
  [ATTRIBUTE.NEXT_HOP]: withdrawUnless(WELL_KNOWN, checkNextHop),
  [ATTRIBUTE.MULTI_EXIT_DISC]: withdrawUnless(OPTIONAL, exactly(4)),
  [ATTRIBUTE.LOCAL_PREF]: { ...withdrawUnless(WELL_KNOWN, exactly(4)), internalOnly: true },
  [ATTRIBUTE.ATOMIC_AGGREGATE]: discardUnless(WELL_KNOWN, exactly(0)),
  [ATTRIBUTE.AGGREGATOR]: discardUnless(OPTIONAL | TRANSITIVE, (value, { fourByteAs }) =>
    checkAggregator(value, fourByteAs ? 4 : 2),
  ),
  [ATTRIBUTE.COMMUNITIES]: withdrawUnless(OPTIONAL | TRANSITIVE, listOf(4)),
  [ATTRIBUTE.ORIGINATOR_ID]: { ...withdrawUnless(OPTIONAL, exactly(4)), internalOnly: true },
  [ATTRIBUTE.CLUSTER_LIST]: { ...withdrawUnless(OPTIONAL, listOf(4)), internalOnly: true },
  [ATTRIBUTE.MP_REACH_NLRI]: MULTIPROTOCOL,
  [ATTRIBUTE.MP_UNREACH_NLRI]: MULTIPROTOCOL,
  [ATTRIBUTE.EXTENDED_COMMUNITIES]: withdrawUnless(OPTIONAL | TRANSITIVE, listOf(8)),
  [ATTRIBUTE.AS4_PATH]: discardUnless(OPTIONAL | TRANSITIVE, checkAs4Path),
  [ATTRIBUTE.AS4_AGGREGATOR]: discardUnless(OPTIONAL | TRANSITIVE, (value) => checkAggregator(value, 4)),
  [ATTRIBUTE.IPV6_EXTENDED_COMMUNITIES]: withdrawUnless(OPTIONAL | TRANSITIVE, listOf(20)),
  [ATTRIBUTE.LARGE_COMMUNITIES]: withdrawUnless(OPTIONAL | TRANSITIVE, listOf(12)),
};

export function checkAttribute(
  flags: number,
  type: number,
  value: Buffer,
  context: UpdateContext,
): AttributeFault | undefined {
  const rule = RULES[type];
  if (rule === undefined) {
    return flags & OPTIONAL
      ? undefined
      : { handling: 'session-reset', error: UPDATE_ERROR.unrecognizedWellKnown };
  }
  if (rule.internalOnly && !context.internal) return undefined;
  if ((flags & (OPTIONAL | TRANSITIVE)) !== rule.flags) {
    // RFC 7606 §3 c: discarding is not enough for wrong flags.
    const handling = rule.handling === 'session-reset' ? rule.handling : 'treat-as-withdraw';
    return { handling, error: UPDATE_ERROR.attributeFlags };
  }
  const error = rule.check(value, context);
  return error && { handling: rule.handling, error };
}

export function attributeName(type: number): string {
  return Object.entries(ATTRIBUTE).find(([, code]) => code === type)?.[0] ?? `attribute ${type}`;
}
