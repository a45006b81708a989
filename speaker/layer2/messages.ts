// Speakers' messages in whole Ethernet frames. docs/internals/layer2-protocol.md has the layout.
import { hash } from 'node:crypto';
import { familyOf, ipToBytes, readIp } from '../../shared/net/ip.ts';
import { MAC_BYTES, type Mac, macToBytes, readMac } from '../../shared/net/mac.ts';
import { err, ok, type Result } from '../../shared/runtime/result.ts';
import { LAST_EPOCH } from '../ownership/wire/epoch.ts';
import {
  type BeatState,
  type Claim,
  claimBytes,
  type LinkStatus,
  type Message,
  NO_STATUS,
  type Reach,
} from '../ownership/wire/packets.ts';
import {
  ETHERNET_HEADER_BYTES,
  ETHERNET_SOURCE_AT,
  ETHERTYPE_AT,
  type EthernetAddresses,
  type EthernetDrop,
  isMulticastAt,
  newFrame,
  readEthernetAddresses,
} from '../packet/ethernet.ts';

/** IEEE 802's first local experimental EtherType. Others use it too, hence the magic. */
export const ETHERTYPE_HAILER = 0x88b5;
/** "HLR" and the version. */
const MAGIC = 0x484c5201;
/** A locally administered group: 03 and "HAILR". */
export const ALL_SPEAKERS = '03:48:41:49:4c:52' as Mac;

export interface MessageFrame extends EthernetAddresses {
  /** The sender's name for its link. */
  readonly from: string;
  readonly message: Message;
}

export type MessageDrop = EthernetDrop | 'unknown-message' | 'bad-message';

/** A kind's code is its place here, from 1. */
const KINDS = [
  'beat',
  'hail',
  'pull',
  'inventory',
  'claim',
  'release',
  'offer',
  'reminder',
  'alarm',
  'vouch',
] as const;
const STATES: readonly BeatState[] = ['starting', 'ready', 'restarting'];
const REACHES: readonly Reach[] = ['unknown', 'reached', 'lost'];
const DEPARTING = 0x10;
/** Speakers of 0.1.0 end a beat before its status, or pad it with zeros. */
const BEAT_AT = { state: 0, digest: 1, status: 5, nameHash: 6, end: 10 } as const;
const AT = { magic: ETHERNET_HEADER_BYTES, kind: 18, flag: 19, link: 20, body: 36 } as const;
const LINK_NAME_BYTES = AT.body - AT.link;
const LIST_HEADER_BYTES = 6;

/** The offsets and bytes that mark a beat which nobody asked for, from a speaker that is ready. */
export const ROUTINE_BEAT: readonly (readonly [number, number])[] = [
  [AT.kind, KINDS.indexOf('beat') + 1],
  [AT.flag, 0],
  [AT.body + BEAT_AT.state, STATES.indexOf('ready')],
];

/**
 * Processes that share a MAC tell their messages apart by the magic. A named group's covers the version too, and
 * has its top bit set, so that it is never "HLR".
 */
export function magicOf(group: string | undefined): number {
  return group === undefined
    ? MAGIC
    : (hash('sha256', `HLR1 ${group}`, 'buffer').readUInt32BE() | 0x8000_0000) >>> 0;
}

export function encodeMessage({ from, message, ...addresses }: MessageFrame, magic = MAGIC): Buffer {
  const body = encodeBody(message);
  const frame = newFrame(addresses, ETHERTYPE_HAILER, AT.body - ETHERNET_HEADER_BYTES + body.length);
  frame.writeUInt32BE(magic, AT.magic);
  frame[AT.kind] = KINDS.indexOf(message.kind) + 1;
  frame[AT.flag] = Number(flagOf(message));
  frame.write(from, AT.link, LINK_NAME_BYTES);
  frame.set(body, AT.body);
  return frame;
}

/** Bytes after the body are ignored, which leaves room for later versions to add fields. */
export function decodeMessage(frame: Buffer, magic = MAGIC): Result<MessageFrame, MessageDrop> {
  if (frame.length < AT.body) return err('truncated');
  if (frame.readUInt16BE(ETHERTYPE_AT) !== ETHERTYPE_HAILER) return err('wrong-ethertype');
  if (isMulticastAt(frame, ETHERNET_SOURCE_AT)) return err('multicast-source');
  const kind = KINDS[frame.readUInt8(AT.kind) - 1];
  if (frame.readUInt32BE(AT.magic) !== magic || kind === undefined) return err('unknown-message');
  const message = decodeBody(kind, (frame.readUInt8(AT.flag) & 1) === 1, frame.subarray(AT.body));
  if (message === undefined) return err('bad-message');
  const [from = ''] = frame.toString('utf8', AT.link, AT.body).split('\0', 1);
  return ok({ ...readEthernetAddresses(frame), from, message });
}

function flagOf(message: Message): boolean {
  if (message.kind === 'beat') return message.hailed;
  if (message.kind === 'pull') return message.remind;
  return message.kind === 'vouch' && message.speaking;
}

function encodeBody(message: Message): Buffer {
  switch (message.kind) {
    case 'hail':
    case 'pull':
      return Buffer.alloc(0);
    case 'beat': {
      const { gateways, departing } = message.status;
      const body = Buffer.alloc(BEAT_AT.end);
      body[BEAT_AT.state] = STATES.indexOf(message.state);
      body.writeUInt32BE(message.digest, BEAT_AT.digest);
      body[BEAT_AT.status] =
        REACHES.indexOf(gateways[4]) | (REACHES.indexOf(gateways[6]) << 2) | (departing ? DEPARTING : 0);
      body.writeUInt32BE(message.nameHash, BEAT_AT.nameHash);
      return body;
    }
    case 'alarm':
    case 'vouch':
      return macToBytes(message.suspect);
    case 'inventory':
      return encodeList(message.claims, message.part, message.parts);
    default:
      return encodeList(message.claims, 0, 0);
  }
}

function decodeBody(kind: Message['kind'], flag: boolean, body: Buffer): Message | undefined {
  switch (kind) {
    case 'hail':
      return { kind };
    case 'pull':
      return { kind, remind: flag };
    case 'beat': {
      const state = body.length >= BEAT_AT.status ? STATES[body.readUInt8(BEAT_AT.state)] : undefined;
      const nameHash = body.length >= BEAT_AT.end ? body.readUInt32BE(BEAT_AT.nameHash) : 0;
      const status = decodeStatus(body[BEAT_AT.status]);
      return (
        state && { kind, state, digest: body.readUInt32BE(BEAT_AT.digest), hailed: flag, status, nameHash }
      );
    }
    case 'alarm':
      return body.length < MAC_BYTES ? undefined : { kind, suspect: readMac(body, 0) };
    case 'vouch':
      return body.length < MAC_BYTES ? undefined : { kind, suspect: readMac(body, 0), speaking: flag };
    default: {
      const claims = decodeClaims(body);
      if (claims === undefined) return undefined;
      if (kind !== 'inventory') return { kind, claims };
      const [part, parts] = [body.readUInt16BE(0), body.readUInt16BE(2)];
      return part < parts ? { kind, part, parts, claims } : undefined;
    }
  }
}

function decodeStatus(bits: number | undefined): LinkStatus {
  if (!bits) return NO_STATUS;
  const gateways = { 4: REACHES[bits & 3] ?? 'unknown', 6: REACHES[(bits >> 2) & 3] ?? 'unknown' };
  return { gateways, departing: (bits & DEPARTING) !== 0 };
}

function encodeList(claims: readonly Claim[], part: number, parts: number): Buffer {
  const body = Buffer.alloc(
    claims.reduce((sum, { address }) => sum + claimBytes(address), LIST_HEADER_BYTES),
  );
  body.writeUInt16BE(part, 0);
  body.writeUInt16BE(parts, 2);
  let at = body.writeUInt16BE(claims.length, 4);
  for (const { address, epoch } of claims) {
    at = body.writeUInt8(familyOf(address), at);
    at = body.writeUInt32BE(epoch, at);
    at += ipToBytes(address).copy(body, at);
  }
  return body;
}

function decodeClaims(body: Buffer): Claim[] | undefined {
  if (body.length < LIST_HEADER_BYTES) return undefined;
  const claims: Claim[] = [];
  let at = LIST_HEADER_BYTES;
  for (let left = body.readUInt16BE(4); left > 0; left--) {
    const family = body[at];
    const end = at + 5 + (family === 4 ? 4 : 16);
    if ((family !== 4 && family !== 6) || end > body.length) return undefined;
    claims.push({
      address: readIp(body, at + 5, family),
      epoch: Math.min(LAST_EPOCH, body.readUInt32BE(at + 1)),
    });
    at = end;
  }
  return claims;
}
