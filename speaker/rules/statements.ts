// Short names for the statements that the chains have in common.
import type { Family } from '../../shared/net/ip.ts';
import type { Field, PlainSet, Statement } from '../host/nft-model.ts';

export const PROTOCOLS: Readonly<Record<string, number>> = { TCP: 6, UDP: 17, SCTP: 132 };
const ICMP = {
  4: { protocol: 1, 'echo-request': 8, 'too-big': 3 },
  6: { protocol: 58, 'echo-request': 128, 'too-big': 2 },
};

export const is = (field: Field, value: number | Buffer, mask?: number): Statement => ({
  kind: 'compare',
  field,
  mask,
  op: '==',
  value,
});
export const within = (set: PlainSet): Statement => ({ kind: 'in', set });
export const outside = (set: PlainSet): Statement => ({ kind: 'not-in', set });
export const goto = (chain: string): Statement => ({ kind: 'goto', chain });
export const jump = (chain: string): Statement => ({ kind: 'jump', chain });
/** Any of these bits of CT_STATE. */
export const inState = (mask: number): Statement => ({
  kind: 'compare',
  field: 'ct-state',
  mask,
  op: '!=',
  value: 0,
});

export const TCP = is('l4proto', 6);
export const NDP_REDIRECT = [is('l4proto', ICMP[6].protocol), is('icmp-type', 137)];
export const ETHERNET = is('iiftype', Buffer.of(1, 0));
export const ACCEPT: Statement = { kind: 'accept' };
export const DROP: Statement = { kind: 'drop' };
export const COUNT: Statement = { kind: 'counter' };

export function icmp(family: Family, type: 'echo-request' | 'too-big'): Statement[] {
  return [is('l4proto', ICMP[family].protocol), is('icmp-type', ICMP[family][type])];
}
