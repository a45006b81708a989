// OPEN bodies (RFC 4271 §4.2) with their capabilities (RFC 5492).
import { type Family, type Ip, ipToBytes, readIp } from '../../../shared/net/ip.ts';
import { err, ok, type Result } from '../../../shared/runtime/result.ts';
import { AFI, encodeAfiSafi, SAFI_UNICAST, twoByteAsn, uint16, uint32, unicastFamily } from './fields.ts';
import { type Notification, notification, OPEN_ERROR } from './notification.ts';

/** RFC 4724 §3. With no families it only promises End-of-RIB. */
export interface GracefulRestart {
  readonly restarted: boolean;
  readonly restartTimeS: number;
  /** The families whose forwarding outlives the session. */
  readonly families: readonly Family[];
}

export interface Capabilities {
  /** RFC 4760. Undefined when there is no such capability at all, which means IPv4. */
  readonly families: readonly Family[] | undefined;
  /** RFC 2918. */
  readonly routeRefresh: boolean;
  /** RFC 6793. */
  readonly fourByteAs: boolean;
  /** RFC 8950: IPv4 routes may have an IPv6 next hop. */
  readonly extendedNextHop: boolean;
  readonly gracefulRestart: GracefulRestart | undefined;
}

export interface Open {
  readonly asn: number;
  readonly holdTimeS: number;
  readonly routerId: Ip;
  readonly capabilities: Capabilities;
}

export const NO_CAPABILITIES: Capabilities = {
  families: undefined,
  routeRefresh: false,
  fourByteAs: false,
  extendedNextHop: false,
  gracefulRestart: undefined,
};

const VERSION = 4;
const PARAMETERS_LENGTH_OFFSET = 9;
const CAPABILITIES_PARAMETER = 2;
const EXTENDED_PARAMETERS = 255;
const CAPABILITY = { multiprotocol: 1, refresh: 2, extendedNextHop: 5, restart: 64, fourByteAs: 65 } as const;
const RESTARTED_BIT = 0x8000;
const RESTART_TIME_MASK = 0x0fff;
const FORWARDING_BIT = 0x80;
const IPV4_VIA_IPV6 = Buffer.of(0, AFI[4], 0, SAFI_UNICAST, 0, AFI[6]);

interface Tlv {
  readonly type: number;
  readonly value: Buffer;
}

function encodeTlv(type: number, ...parts: readonly Buffer[]): Buffer {
  const value = Buffer.concat(parts);
  return Buffer.concat([Buffer.of(type, value.length), value]);
}

/** Also the data of an Unsupported Capability error, which lists what the peer lacks. */
export function encodeFamilyCapabilities(families: readonly Family[]): Buffer {
  return Buffer.concat(
    families.map((family) => encodeTlv(CAPABILITY.multiprotocol, Buffer.of(0, AFI[family], 0, SAFI_UNICAST))),
  );
}

function encodeRestart({ restarted, restartTimeS, families }: GracefulRestart): Buffer {
  return encodeTlv(
    CAPABILITY.restart,
    uint16((restarted ? RESTARTED_BIT : 0) | restartTimeS),
    ...families.flatMap((family) => [encodeAfiSafi(family), Buffer.of(FORWARDING_BIT)]),
  );
}

export function encodeOpen({ asn, holdTimeS, routerId, capabilities }: Open): Buffer {
  const list = [encodeFamilyCapabilities(capabilities.families ?? [])];
  if (capabilities.routeRefresh) list.push(encodeTlv(CAPABILITY.refresh));
  if (capabilities.extendedNextHop) list.push(encodeTlv(CAPABILITY.extendedNextHop, IPV4_VIA_IPV6));
  if (capabilities.gracefulRestart) list.push(encodeRestart(capabilities.gracefulRestart));
  if (capabilities.fourByteAs) list.push(encodeTlv(CAPABILITY.fourByteAs, uint32(asn)));
  const all = Buffer.concat(list);
  const parameters = all.length === 0 ? all : encodeTlv(CAPABILITIES_PARAMETER, all);
  return Buffer.concat([
    Buffer.of(VERSION),
    uint16(twoByteAsn(asn)),
    uint16(holdTimeS),
    ipToBytes(routerId),
    Buffer.of(parameters.length),
    parameters,
  ]);
}

/** Undefined when the last one overruns. */
function readTlvs(bytes: Buffer, lengthBytes: 1 | 2): Tlv[] | undefined {
  const tlvs: Tlv[] = [];
  for (let offset = 0; offset < bytes.length; ) {
    const start = offset + 1 + lengthBytes;
    if (start > bytes.length) return undefined;
    const end = start + bytes.readUIntBE(offset + 1, lengthBytes);
    if (end > bytes.length) return undefined;
    tlvs.push({ type: bytes.readUInt8(offset), value: bytes.subarray(start, end) });
    offset = end;
  }
  return tlvs;
}

function readParameters(body: Buffer): Tlv[] | undefined {
  const length = body.readUInt8(PARAMETERS_LENGTH_OFFSET);
  const rest = body.subarray(PARAMETERS_LENGTH_OFFSET + 1);
  // RFC 9072: a first parameter of type 255 switches to two-byte lengths.
  if (length > 0 && rest[0] === EXTENDED_PARAMETERS) {
    return rest.length >= 3 && rest.readUInt16BE(1) === rest.length - 3
      ? readTlvs(rest.subarray(3), 2)
      : undefined;
  }
  return length === rest.length ? readTlvs(rest, 1) : undefined;
}

function records(bytes: Buffer, size: number): Buffer[] {
  return Array.from({ length: bytes.length / size }, (_, index) =>
    bytes.subarray(index * size, (index + 1) * size),
  );
}

/** Unknown capabilities are ignored (RFC 5492 §3), so any length will do for them. */
function isWellFormed({ type, value }: Tlv): boolean {
  if (type === CAPABILITY.multiprotocol || type === CAPABILITY.fourByteAs) return value.length === 4;
  if (type === CAPABILITY.extendedNextHop) return value.length % IPV4_VIA_IPV6.length === 0;
  return type !== CAPABILITY.restart || value.length % 4 === 2;
}

function decodeRestart(value: Buffer): GracefulRestart {
  return {
    restarted: (value.readUInt16BE(0) & RESTARTED_BIT) !== 0,
    restartTimeS: value.readUInt16BE(0) & RESTART_TIME_MASK,
    families: records(value.subarray(2), 4).flatMap(
      (record) => unicastFamily(record.readUInt16BE(0), record.readUInt8(2)) ?? [],
    ),
  };
}

/** Checks syntax only; whether the values suit this peer is for the session. The header vouches for 10 bytes. */
export function decodeOpen(body: Buffer): Result<Open, Notification> {
  if (body[0] !== VERSION) return err(notification(OPEN_ERROR.unsupportedVersion, uint16(VERSION)));
  const parameters = readParameters(body);
  if (parameters === undefined) return err(notification(OPEN_ERROR.malformed));
  const offered: Tlv[] = [];
  for (const { type, value } of parameters) {
    if (type !== CAPABILITIES_PARAMETER) return err(notification(OPEN_ERROR.unsupportedParameter));
    const tlvs = readTlvs(value, 1);
    if (!tlvs?.every(isWellFormed)) return err(notification(OPEN_ERROR.malformed));
    offered.push(...tlvs);
  }
  const valuesOf = (code: number): Buffer[] =>
    offered.filter(({ type }) => type === code).map(({ value }) => value);
  const multiprotocol = valuesOf(CAPABILITY.multiprotocol);
  const fourByteAsn = valuesOf(CAPABILITY.fourByteAs).at(-1)?.readUInt32BE(0);
  // RFC 4724 §3: of several, the last counts.
  const restart = valuesOf(CAPABILITY.restart).at(-1);
  return ok({
    asn: fourByteAsn ?? body.readUInt16BE(1),
    holdTimeS: body.readUInt16BE(3),
    routerId: readIp(body, 5, 4),
    capabilities: {
      families:
        multiprotocol.length === 0
          ? undefined
          : multiprotocol.flatMap((value) => unicastFamily(value.readUInt16BE(0), value.readUInt8(3)) ?? []),
      routeRefresh: valuesOf(CAPABILITY.refresh).length > 0,
      fourByteAs: fourByteAsn !== undefined,
      extendedNextHop: valuesOf(CAPABILITY.extendedNextHop)
        .flatMap((value) => records(value, IPV4_VIA_IPV6.length))
        .some((record) => record.equals(IPV4_VIA_IPV6)),
      gracefulRestart: restart && decodeRestart(restart),
    },
  });
}
