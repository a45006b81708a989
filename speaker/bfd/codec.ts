// The BFD Control packet (RFC 5880 §4.1). Intervals are in microseconds, as on the wire.
import { err, ok, type Result } from '../../shared/runtime/result.ts';

export const SINGLE_HOP_PORT = 3784;
export const ECHO_PORT = 3785;
export const MULTIHOP_PORT = 4784;

const STATES = ['AdminDown', 'Down', 'Init', 'Up'] as const;
export type State = (typeof STATES)[number];

export const DIAGNOSTIC = {
  none: 0,
  detectionTimeExpired: 1,
  echoFailed: 2,
  neighborSignaledDown: 3,
  administrativelyDown: 7,
} as const;

export interface ControlPacket {
  readonly state: State;
  readonly diagnostic: number;
  readonly poll: boolean;
  readonly final: boolean;
  readonly demand: boolean;
  /** The A bit. The section itself is not read, and never written. */
  readonly authenticated: boolean;
  readonly detectMultiplier: number;
  readonly myDiscriminator: number;
  readonly yourDiscriminator: number;
  readonly desiredMinTxUs: number;
  readonly requiredMinRxUs: number;
  readonly requiredMinEchoRxUs: number;
}

export type ControlDrop =
  | 'truncated'
  | 'bad-version'
  | 'bad-length'
  | 'zero-multiplier'
  | 'multipoint'
  | 'zero-my-discriminator'
  | 'zero-your-discriminator';

const VERSION = 1;
const PACKET_BYTES = 24;
const MIN_AUTHENTICATED_BYTES = 26;
// The Control Plane Independent bit, 0x08, stays clear: BFD stops when the speaker does.
const FLAG = { poll: 0x20, final: 0x10, authenticated: 0x04, demand: 0x02, multipoint: 0x01 };

export function encodeControl(packet: Omit<ControlPacket, 'authenticated'>): Buffer {
  const bytes = Buffer.allocUnsafe(PACKET_BYTES);
  const flags =
    (packet.poll ? FLAG.poll : 0) | (packet.final ? FLAG.final : 0) | (packet.demand ? FLAG.demand : 0);
  bytes.writeUInt8((VERSION << 5) | packet.diagnostic, 0);
  bytes.writeUInt8((STATES.indexOf(packet.state) << 6) | flags, 1);
  bytes.writeUInt8(packet.detectMultiplier, 2);
  bytes.writeUInt8(PACKET_BYTES, 3);
  bytes.writeUInt32BE(packet.myDiscriminator, 4);
  bytes.writeUInt32BE(packet.yourDiscriminator, 8);
  bytes.writeUInt32BE(packet.desiredMinTxUs, 12);
  bytes.writeUInt32BE(packet.requiredMinRxUs, 16);
  bytes.writeUInt32BE(packet.requiredMinEchoRxUs, 20);
  return bytes;
}

/** Applies the checks of §6.8.6 that need no session. */
export function decodeControl(bytes: Buffer): Result<ControlPacket, ControlDrop> {
  if (bytes.length < PACKET_BYTES) return err('truncated');
  if (bytes.readUInt8(0) >> 5 !== VERSION) return err('bad-version');
  const flags = bytes.readUInt8(1);
  const packet: ControlPacket = {
    state: STATES[flags >> 6] ?? 'Down',
    diagnostic: bytes.readUInt8(0) & 0x1f,
    poll: (flags & FLAG.poll) !== 0,
    final: (flags & FLAG.final) !== 0,
    demand: (flags & FLAG.demand) !== 0,
    authenticated: (flags & FLAG.authenticated) !== 0,
    detectMultiplier: bytes.readUInt8(2),
    myDiscriminator: bytes.readUInt32BE(4),
    yourDiscriminator: bytes.readUInt32BE(8),
    desiredMinTxUs: bytes.readUInt32BE(12),
    requiredMinRxUs: bytes.readUInt32BE(16),
    requiredMinEchoRxUs: bytes.readUInt32BE(20),
  };
  const length = bytes.readUInt8(3);
  if (length < (packet.authenticated ? MIN_AUTHENTICATED_BYTES : PACKET_BYTES)) return err('bad-length');
  if (length > bytes.length) return err('bad-length');
  if (packet.detectMultiplier === 0) return err('zero-multiplier');
  if (flags & FLAG.multipoint) return err('multipoint');
  if (packet.myDiscriminator === 0) return err('zero-my-discriminator');
  if (packet.yourDiscriminator === 0 && (packet.state === 'Init' || packet.state === 'Up')) {
    return err('zero-your-discriminator');
  }
  return ok(packet);
}
