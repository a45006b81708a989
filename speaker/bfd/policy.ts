// What RFC 5881 (single hop) and RFC 5883 (multihop) and the user's profile ask of a session. No I/O.
import { familyOf } from '../../shared/net/ip.ts';
import type { BfdTarget } from '../engines.ts';
import { type ControlPacket, MULTIHOP_PORT, SINGLE_HOP_PORT } from './codec.ts';
import type { Settings } from './session.ts';

export const SEND_TTL = 255;

/** Why a packet that belongs to a session is not let in. */
export type Refusal = { readonly kind: 'ttl'; readonly ttl: number } | { readonly kind: 'authenticated' };

export function portOf({ multihop }: BfdTarget): number {
  return multihop ? MULTIHOP_PORT : SINGLE_HOP_PORT;
}

/** Targets with one key share a session, since a peer could not tell two apart (RFC 5882 §2). */
export function keyOf({ peer, local, link, vrf, multihop }: BfdTarget): string {
  return JSON.stringify([peer, local, link, vrf, multihop]);
}

export function settingsOf(target: BfdTarget): Settings {
  const { profile } = target;
  return {
    transmitUs: profile.transmitIntervalMs * 1000,
    receiveUs: profile.receiveIntervalMs * 1000,
    // The kernel returns the peer's echoes by forwarding them, which a node's firewall may not allow.
    // So they are invited only where the user asked for echo mode.
    echoReceiveUs: profile.echoMode && whyNoEcho(target) === undefined ? profile.echoIntervalMs * 1000 : 0,
    detectMultiplier: profile.detectMultiplier,
    passive: profile.passiveMode,
  };
}

export function whyNoEcho({ multihop, peer }: BfdTarget): 'multihop' | 'ipv6' | undefined {
  if (multihop) return 'multihop';
  return familyOf(peer) === 6 ? 'ipv6' : undefined;
}

/** On a single hop only 255 will do: no router can have forwarded it (RFC 5881 §5). */
export function minimumTtlOf({ multihop, profile }: BfdTarget): number {
  return multihop ? (profile.minimumTtl ?? 1) : SEND_TTL;
}

export function whyRefuse(target: BfdTarget, packet: ControlPacket, ttl: number): Refusal | undefined {
  if (ttl < minimumTtlOf(target)) return { kind: 'ttl', ttl };
  return packet.authenticated ? { kind: 'authenticated' } : undefined;
}
