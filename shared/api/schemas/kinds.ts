import { z } from 'zod';
import {
  BFD_PROFILES,
  BGP_ADVERTISEMENTS,
  BGP_PEERS,
  BGP_STATUSES,
  COMMUNITIES,
  CONFIGURATION_STATES,
  L2_ADVERTISEMENTS,
  L2_STATUSES,
  POOLS,
  type Resource,
} from '../resources.ts';
import { bgpAdvertisementSpec, l2AdvertisementSpec } from './advertisement.ts';
import { bfdProfileSpec, communitySpec, peerSpec, peerSpecV1beta1 } from './bgp.ts';
import { poolSpec, poolStatus } from './pool.ts';
import { bgpStatus, configurationStatus, l2Status } from './status.ts';

export interface Column {
  readonly name: string;
  readonly jsonPath: string;
  readonly type: 'string' | 'integer' | 'boolean' | 'date';
  /** 1 shows it only under `-o wide`. */
  readonly priority?: 1;
}

export interface KindSchema {
  /** Its `apiVersion` is the stored one. */
  readonly resource: Resource;
  readonly description: string;
  /** The fields beside `metadata`, for each served apiVersion. */
  readonly versions: Readonly<Record<string, z.ZodRawShape>>;
  readonly columns: readonly Column[];
}

const V1BETA1 = 'metallb.io/v1beta1';
const unused = z.strictObject({}).optional().describe('Unused.');

function column(name: string, jsonPath: string, type: Column['type'] = 'string'): Column {
  return { name, jsonPath, type };
}

function wide(name: string, jsonPath: string, type: Column['type'] = 'string'): Column {
  return { name, jsonPath, type, priority: 1 };
}

function settings(spec: z.ZodType): z.ZodRawShape {
  return { spec: spec.optional().describe('The settings.'), status: unused };
}

function report(status: z.ZodType): z.ZodRawShape {
  return { status: status.optional().describe('Written by Hailer.') };
}

const POOL_COLUMNS = [
  column('Pools', '.spec.ipAddressPools'),
  column('Pool Selectors', '.spec.ipAddressPoolSelectors'),
];
const SELECTOR_COLUMNS = [
  wide('Node Selectors', '.spec.nodeSelectors'),
  wide('Service Selectors', '.spec.serviceSelectors'),
];
const ANNOUNCEMENT_COLUMNS = [
  column('Node', '.status.node'),
  column('Service', '.status.serviceName'),
  column('Service Namespace', '.status.serviceNamespace'),
];

export const KIND_SCHEMAS: readonly KindSchema[] = [
  {
    resource: POOLS,
    description: 'Addresses that LoadBalancer Services may be given. An advertisement makes them reachable.',
    versions: { [V1BETA1]: { spec: poolSpec.describe('The settings.'), ...report(poolStatus) } },
    columns: [
      column('Addresses', '.spec.addresses'),
      column('Auto Assign', '.spec.autoAssign', 'boolean'),
      column('IPv4 Used', '.status.assignedIPv4', 'integer'),
      column('IPv4 Free', '.status.availableIPv4', 'integer'),
      column('IPv6 Used', '.status.assignedIPv6', 'integer'),
      wide('IPv6 Free', '.status.availableIPv6', 'integer'),
      wide('Priority', '.spec.serviceAllocation.priority', 'integer'),
      wide('Avoid Buggy IPs', '.spec.avoidBuggyIPs', 'boolean'),
    ],
  },
  {
    resource: L2_ADVERTISEMENTS,
    description: 'Has one node answer ARP or NDP for each address in use from the chosen pools.',
    versions: { [V1BETA1]: settings(l2AdvertisementSpec) },
    columns: [...POOL_COLUMNS, column('Interfaces', '.spec.interfaces'), ...SELECTOR_COLUMNS],
  },
  {
    resource: BGP_ADVERTISEMENTS,
    description: 'Has the nodes send their BGP peers a route to each address in use from the chosen pools.',
    versions: { [V1BETA1]: settings(bgpAdvertisementSpec) },
    columns: [
      ...POOL_COLUMNS,
      column('Peers', '.spec.peers'),
      wide('Communities', '.spec.communities'),
      wide('Local Pref', '.spec.localPref', 'integer'),
      ...SELECTOR_COLUMNS,
    ],
  },
  {
    resource: BGP_PEERS,
    description: 'A router that the nodes open BGP sessions to.',
    versions: { [V1BETA1]: settings(peerSpecV1beta1), [BGP_PEERS.apiVersion]: settings(peerSpec) },
    columns: [
      column('Address', '.spec.peerAddress'),
      column('Interface', '.spec.interface'),
      column('Peer ASN', '.spec.peerASN', 'integer'),
      column('My ASN', '.spec.myASN', 'integer'),
      column('BFD Profile', '.spec.bfdProfile'),
      wide('Multihop', '.spec.ebgpMultiHop', 'boolean'),
      wide('VRF', '.spec.vrf'),
    ],
  },
  {
    resource: BFD_PROFILES,
    description: 'BFD timers, for the BGPPeers that name this profile.',
    versions: { [V1BETA1]: settings(bfdProfileSpec) },
    columns: [
      column('Transmit ms', '.spec.transmitInterval', 'integer'),
      column('Receive ms', '.spec.receiveInterval', 'integer'),
      column('Multiplier', '.spec.detectMultiplier', 'integer'),
      column('Passive', '.spec.passiveMode', 'boolean'),
    ],
  },
  {
    resource: COMMUNITIES,
    description: 'Names for BGP communities, for use in BGPAdvertisements.',
    versions: { [V1BETA1]: settings(communitySpec) },
    columns: [column('Communities', '.spec.communities')],
  },
  {
    resource: L2_STATUSES,
    description: "Records which node answers ARP or NDP for a Service's addresses.",
    versions: { [V1BETA1]: { spec: unused, ...report(l2Status) } },
    columns: [...ANNOUNCEMENT_COLUMNS, wide('Interfaces', '.status.interfaces')],
  },
  {
    resource: BGP_STATUSES,
    description: "Records that a node advertises a Service's addresses over BGP.",
    versions: { [V1BETA1]: { spec: unused, ...report(bgpStatus) } },
    columns: [...ANNOUNCEMENT_COLUMNS, column('Peers', '.status.peers')],
  },
  {
    resource: CONFIGURATION_STATES,
    description: 'What the controller, or one speaker, makes of the configuration.',
    versions: { [V1BETA1]: report(configurationStatus) },
    columns: [column('Result', '.status.result'), column('Errors', '.status.errorSummary')],
  },
];
