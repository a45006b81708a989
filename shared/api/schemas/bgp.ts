import { z } from 'zod';
import { ATOMIC_MAP, int32, int64, rule, selectors, UINT32_MAX } from './common.ts';

const asn = int64.min(0).max(UINT32_MAX);
const port = z.int().max(16_384).describe("The router's TCP port.");

const inBothVersions = {
  myASN: asn.describe('The AS number of the nodes.'),
  peerASN: asn.optional().describe('The AS number of the router. Give this or dynamicASN.'),
  peerAddress: z.string().optional().describe('The address of the router. Give this or interface.'),
  sourceAddress: z.string().optional().describe('The local address to connect from.'),
  routerID: z
    .string()
    .optional()
    .describe('The BGP identifier, as an IPv4 address. Chosen per node if unset.'),
  holdTime: z.string().optional().describe('A duration of 3s or more; 90s if unset. 0s turns the timer off.'),
  keepaliveTime: z.string().optional().describe('A duration; a third of holdTime if unset or 0s.'),
  nodeSelectors: selectors.optional().describe('Nodes that open this session. Empty means all.'),
  password: z.string().optional().describe('The TCP-MD5 key. passwordSecret keeps it out of this object.'),
  bfdProfile: z.string().optional().describe('Turns BFD on, with the settings of this BFDProfile.'),
  ebgpMultiHop: z.boolean().optional().describe('The eBGP router is more than one hop away.'),
};

export const peerSpec = z.strictObject({
  ...inBothVersions,
  peerPort: port.min(1).default(179),
  dynamicASN: z
    .enum(['internal', 'external'])
    .optional()
    .describe('In place of peerASN: accept our own AS (internal) or any other (external).'),
  localASN: int64
    .min(1)
    .max(UINT32_MAX)
    .optional()
    .describe('The AS number that this router sees in place of myASN.'),
  interface: z.string().optional().describe('In place of peerAddress: peer unnumbered over this interface.'),
  connectTime: z
    .string()
    .meta(
      rule(
        "duration(self) >= duration('1s') && duration(self) <= duration('65535s') && duration(self).getMilliseconds() % 1000 == 0",
        'must be a whole number of seconds from 1s to 65535s',
      ),
    )
    .optional()
    .describe('A fixed wait between connection attempts. If unset, the wait grows.'),
  passwordSecret: z
    .strictObject({
      name: z.string().optional().describe('A Secret of type kubernetes.io/basic-auth.'),
      namespace: z.string().optional().describe("Ignored: the Secret is read from Hailer's namespace."),
    })
    .meta(ATOMIC_MAP)
    .optional()
    .describe('In place of password: the Secret whose "password" is the TCP-MD5 key.'),
  enableGracefulRestart: z
    .boolean()
    .optional()
    .describe('Asks the router to keep our routes while a speaker restarts (RFC 4724).'),
  vrf: z.string().optional().describe('The VRF device that the session is bound to.'),
  dualStackAddressFamily: z
    .boolean()
    .default(false)
    .describe('Sends IPv4 and IPv6 routes over this one session.'),
  disableMP: z.boolean().default(false).describe('Has no effect.'),
});

/**
 * With no conversion webhook both versions show one stored object. So this one keeps the fields that it does
 * not declare, and requires nothing that v1beta2 lets a peer leave out.
 */
export const peerSpecV1beta1 = z
  .looseObject({ ...inBothVersions, peerPort: port.min(0).optional() })
  .meta({ 'x-kubernetes-preserve-unknown-fields': true });

const intervalMs = int32.min(10).max(60_000).optional();

export const bfdProfileSpec = z.strictObject({
  receiveInterval: intervalMs.describe('The shortest gap between received packets, in ms; 300 if unset.'),
  transmitInterval: intervalMs.describe('The shortest gap between sent packets, in ms; 300 if unset.'),
  detectMultiplier: int32
    .min(2)
    .max(255)
    .optional()
    .describe('How many of our packets the router may miss before it ends the session; 3 if unset.'),
  echoMode: z.boolean().optional().describe('Also sends echo packets, on single-hop IPv4 sessions.'),
  echoInterval: intervalMs.describe('The shortest gap between echo packets, in ms; 50 if unset.'),
  passiveMode: z.boolean().optional().describe('Sends nothing until the router has.'),
  minimumTtl: int32.min(1).max(254).optional().describe('Multihop packets with a lower TTL are dropped.'),
});

export const communitySpec = z.strictObject({
  communities: z
    .array(
      z.strictObject({
        name: z.string().optional().describe('What BGPAdvertisements call it.'),
        value: z.string().optional().describe('64512:100 or large:64512:1:2.'),
      }),
    )
    .optional()
    .describe('Each name may be defined once, across all Community objects.'),
});

export type PeerSpec = z.input<typeof peerSpec>;
export type BfdProfileSpec = z.input<typeof bfdProfileSpec>;
export type CommunitySpec = z.input<typeof communitySpec>;
