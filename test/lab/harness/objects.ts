import { type KubeObject, NAMESPACE } from './api.ts';
import { ECHO_PORT } from './echo.ts';

/** Free addresses on the LAN. */
export const LAN_POOL = ['10.1.1.0/24', 'fd00:1::1:0/120'];
/** Addresses on no segment, for BGP. */
export const ROUTED_POOL = ['10.200.0.0/24', 'fd00:200::/120'];

export type Family = 'IPv4' | 'IPv6';

export function metallb(
  kind: string,
  name: string,
  spec: KubeObject = {},
  metadata: KubeObject = {},
): KubeObject {
  const apiVersion = `metallb.io/${kind === 'BGPPeer' ? 'v1beta2' : 'v1beta1'}`;
  return { apiVersion, kind, metadata: { name, namespace: NAMESPACE, ...metadata }, spec };
}

export function pool(
  name = 'lan',
  addresses = LAN_POOL,
  spec?: KubeObject,
  metadata?: KubeObject,
): KubeObject {
  return metallb('IPAddressPool', name, { addresses, ...spec }, metadata);
}

export function l2Advertisement(name = 'l2', spec?: KubeObject, metadata?: KubeObject): KubeObject {
  return metallb('L2Advertisement', name, spec, metadata);
}

export function bgpAdvertisement(name = 'bgp', spec?: KubeObject, metadata?: KubeObject): KubeObject {
  return metallb('BGPAdvertisement', name, spec, metadata);
}

export function bgpPeer(name: string, spec: KubeObject, metadata?: KubeObject): KubeObject {
  return metallb('BGPPeer', name, spec, metadata);
}

export interface ServiceOptions {
  readonly policy?: 'Cluster' | 'Local';
  /** Default: IPv4. Two families make it RequireDualStack. */
  readonly families?: readonly Family[];
  /** Each is served over TCP and UDP. Default: 80. */
  readonly ports?: readonly number[];
  /** Requested addresses. */
  readonly addresses?: readonly string[];
  readonly pool?: string;
  readonly sharingKey?: string;
  readonly annotations?: Record<string, string>;
  readonly labels?: Record<string, string>;
  /** Overrides fields of the spec. */
  readonly spec?: KubeObject;
}

/** A LoadBalancer Service called "name" or "namespace/name". */
export function service(qualifiedName: string, options: ServiceOptions = {}): KubeObject {
  const [name, namespace = 'default'] = qualifiedName.split('/').reverse();
  const { families = ['IPv4'], ports = [80] } = options;
  const annotations = {
    'metallb.io/loadBalancerIPs': options.addresses?.join(),
    'metallb.io/address-pool': options.pool,
    'metallb.io/allow-shared-ip': options.sharingKey,
    ...options.annotations,
  };
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, namespace, labels: options.labels, annotations },
    spec: {
      type: 'LoadBalancer',
      selector: { app: name },
      externalTrafficPolicy: options.policy ?? 'Cluster',
      ipFamilies: families,
      ipFamilyPolicy: families.length > 1 ? 'RequireDualStack' : 'SingleStack',
      ports: ports.flatMap((port) =>
        ['TCP', 'UDP'].map((protocol) => ({
          name: `${protocol.toLowerCase()}-${port}`,
          protocol,
          port,
          targetPort: ECHO_PORT,
        })),
      ),
      ...options.spec,
    },
  };
}

/** "serving" is a terminating pod that still serves; "terminating" is one that no longer does. */
const POD_STATES = {
  ready: { ready: true, serving: true, terminating: false },
  unready: { ready: false, serving: false, terminating: false },
  serving: { ready: false, serving: true, terminating: true },
  terminating: { ready: false, serving: false, terminating: true },
};

export type PodState = keyof typeof POD_STATES;

export interface PlacedPod {
  readonly nodeName: string;
  readonly address: string;
  readonly state?: PodState;
}

export function endpointSlice(
  { metadata, spec }: KubeObject,
  family: Family,
  pods: readonly PlacedPod[],
): KubeObject {
  return {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: {
      name: `${metadata.name}-${family.toLowerCase()}`,
      namespace: metadata.namespace,
      labels: { 'kubernetes.io/service-name': metadata.name },
      ownerReferences: metadata.uid && [
        { apiVersion: 'v1', kind: 'Service', name: metadata.name, uid: metadata.uid },
      ],
    },
    addressType: family,
    ports: spec.ports.map(({ name = '', protocol }: KubeObject) => ({ name, protocol, port: ECHO_PORT })),
    endpoints: pods.map(({ nodeName, address, state = 'ready' }) => ({
      nodeName,
      addresses: [address],
      conditions: POD_STATES[state],
    })),
  };
}
