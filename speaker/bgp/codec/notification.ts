// NOTIFICATION bodies (RFC 4271 §4.5) and their meaning in words.
import { isUtf8 } from 'node:buffer';

export interface Notification {
  readonly code: number;
  readonly subcode: number;
  readonly data: Buffer;
}

export type ErrorCode = readonly [code: number, subcode: number];

export const HEADER_ERROR = { notSynchronized: [1, 1], badLength: [1, 2], badType: [1, 3] } as const;
export const OPEN_ERROR = {
  malformed: [2, 0],
  unsupportedVersion: [2, 1],
  badPeerAs: [2, 2],
  badIdentifier: [2, 3],
  unsupportedParameter: [2, 4],
  unacceptableHoldTime: [2, 6],
  unsupportedCapability: [2, 7],
} as const;
export const UPDATE_ERROR = {
  malformedAttributeList: [3, 1],
  unrecognizedWellKnown: [3, 2],
  missingWellKnown: [3, 3],
  attributeFlags: [3, 4],
  attributeLength: [3, 5],
  invalidOrigin: [3, 6],
  invalidNextHop: [3, 8],
  optionalAttribute: [3, 9],
  invalidNetwork: [3, 10],
  malformedAsPath: [3, 11],
} as const;
export const HOLD_TIMER_EXPIRED = [4, 0] as const;
/** RFC 6608: the subcode is the state in which the message was unexpected. */
export const FSM_ERROR = { OpenSent: [5, 1], OpenConfirm: [5, 2], Established: [5, 3] } as const;
/** RFC 4486, RFC 8538 and RFC 9384. */
export const CEASE = {
  maxPrefixes: [6, 1],
  shutdown: [6, 2],
  deconfigured: [6, 3],
  reset: [6, 4],
  rejected: [6, 5],
  configurationChange: [6, 6],
  collision: [6, 7],
  outOfResources: [6, 8],
  hardReset: [6, 9],
  bfdDown: [6, 10],
} as const;
/** RFC 9687. */
export const SEND_HOLD_TIMER_EXPIRED = [8, 0] as const;

/** By code: its name, then the names of its subcodes from 1. */
const NAMES: Readonly<Record<number, readonly (string | undefined)[]>> = {
  1: ['Message Header Error', 'Connection Not Synchronized', 'Bad Message Length', 'Bad Message Type'],
  2: [
    'OPEN Message Error',
    'Unsupported Version Number',
    'Bad Peer AS',
    'Bad BGP Identifier',
    'Unsupported Optional Parameter',
    'Authentication Failure',
    'Unacceptable Hold Time',
    'Unsupported Capability',
    undefined,
    undefined,
    undefined,
    'Role Mismatch',
  ],
  3: [
    'UPDATE Message Error',
    'Malformed Attribute List',
    'Unrecognized Well-known Attribute',
    'Missing Well-known Attribute',
    'Attribute Flags Error',
    'Attribute Length Error',
    'Invalid ORIGIN Attribute',
    'AS Routing Loop',
    'Invalid NEXT_HOP Attribute',
    'Optional Attribute Error',
    'Invalid Network Field',
    'Malformed AS_PATH',
  ],
  4: ['Hold Timer Expired'],
  5: [
    'Finite State Machine Error',
    'Unexpected Message in OpenSent',
    'Unexpected Message in OpenConfirm',
    'Unexpected Message in Established',
  ],
  6: [
    'Cease',
    'Maximum Number of Prefixes Reached',
    'Administrative Shutdown',
    'Peer De-configured',
    'Administrative Reset',
    'Connection Rejected',
    'Other Configuration Change',
    'Connection Collision Resolution',
    'Out of Resources',
    'Hard Reset',
    'BFD Down',
  ],
  7: ['ROUTE-REFRESH Message Error', 'Invalid Message Length'],
  8: ['Send Hold Timer Expired'],
};

/** RFC 9003 allows 255 bytes, but peers that know only RFC 8203 stop at 128. */
const MAX_SENT_TEXT_BYTES = 128;

/** Copies `data`, which is often a view of a whole TCP chunk. */
export function notification([code, subcode]: ErrorCode, data: Uint8Array = new Uint8Array()): Notification {
  return { code, subcode, data: Buffer.from(data) };
}

export function hasCode({ code, subcode }: Notification, ...candidates: readonly ErrorCode[]): boolean {
  return candidates.some((candidate) => candidate[0] === code && candidate[1] === subcode);
}

/** An Administrative Shutdown that tells the router's operator why (RFC 9003). */
export function shutdownNotification(text: string): Notification {
  const data = new Uint8Array(1 + MAX_SENT_TEXT_BYTES);
  const { written } = new TextEncoder().encodeInto(text, data.subarray(1));
  data[0] = written;
  return notification(CEASE.shutdown, data.subarray(0, 1 + written));
}

export function encodeNotification({ code, subcode, data }: Notification): Buffer {
  return Buffer.concat([Buffer.of(code, subcode), data]);
}

export function decodeNotification(body: Buffer): Notification {
  const outer = notification([body[0] ?? 0, body[1] ?? 0], body.subarray(2));
  // RFC 8538 §3.1: a Hard Reset wraps the real cause.
  if (!hasCode(outer, CEASE.hardReset) || outer.data.length < 2) return outer;
  return notification([outer.data.readUInt8(0), outer.data.readUInt8(1)], outer.data.subarray(2));
}

/** The operator's words in a shutdown or reset, with control characters blanked (RFC 9003 §4, §6). */
export function shutdownText(received: Notification): string | undefined {
  const length = received.data[0] ?? 0;
  const text = received.data.subarray(1, 1 + length);
  if (!hasCode(received, CEASE.shutdown, CEASE.reset)) return undefined;
  if (length === 0 || text.length < length || !isUtf8(text)) return undefined;
  return text.toString().replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, ' ');
}

/** Such as `Cease: Administrative Shutdown (6/2) "back at noon"`. */
export function describeNotification(described: Notification): string {
  const { code, subcode } = described;
  const name = NAMES[code]?.[0] ?? 'Unknown Error';
  const detail = subcode === 0 ? undefined : NAMES[code]?.[subcode];
  const text = shutdownText(described);
  const title = `${detail === undefined ? name : `${name}: ${detail}`} (${code}/${subcode})`;
  if (text !== undefined) return `${title} "${text}"`;
  // RFC 9003 §4.
  const isMalformed = hasCode(described, CEASE.shutdown, CEASE.reset) && (described.data[0] ?? 0) > 0;
  return isMalformed ? `${title} with a malformed message` : title;
}
