import type { V1EndpointSlice } from '@kubernetes/client-node';
import { intern } from '../runtime/intern.ts';
import { keyOf, type Wire } from './objects.ts';

export type RawSlice = Wire<V1EndpointSlice>;

/** Pods counted by node. Endpoints that name no node are counted under the empty name. */
export type PodsByNode = Readonly<Record<string, number>>;

export interface SliceView {
  readonly serviceKey: string;
  /** Of the Service that owns it. One that was written by hand has none. */
  readonly serviceUid: string | undefined;
  readonly pods: {
    readonly addressType: string;
    readonly ready: PodsByNode;
    readonly terminating: PodsByNode;
  };
}

export interface Endpoints {
  /** The nodes that have usable endpoints, and how many each. */
  readonly usable: ReadonlyMap<string, number>;
  /** No endpoint is ready, so those that terminate but still serve are used. */
  readonly terminatingOnly: boolean;
}

type Endpoint = NonNullable<RawSlice['endpoints']>[number];

/** As kube-proxy sorts them. The API defines an unset `ready` or `serving` as true, and `terminating` as false. */
export function endpointUse({ conditions }: Endpoint): 'ready' | 'terminating' | undefined {
  if (conditions?.ready ?? true) return 'ready';
  return conditions?.terminating && (conditions.serving ?? true) ? 'terminating' : undefined;
}

/** kube-proxy forwards to addresses only. */
export function endpointsIn({ addressType, endpoints }: RawSlice): readonly Endpoint[] {
  return addressType === 'FQDN' ? [] : (endpoints ?? []);
}

export function viewSlice(slice: RawSlice): SliceView | undefined {
  const { metadata, addressType } = slice;
  const name = metadata.labels?.['kubernetes.io/service-name'];
  if (!name) return undefined;
  const ready = new Map<string, number>();
  const terminating = new Map<string, number>();
  for (const endpoint of endpointsIn(slice)) {
    const { addresses, nodeName = '' } = endpoint;
    const use = endpointUse(endpoint);
    if (!use || !addresses?.length) continue;
    const pods = use === 'ready' ? ready : terminating;
    pods.set(nodeName, (pods.get(nodeName) ?? 0) + 1);
  }
  return {
    serviceKey: keyOf({ namespace: metadata.namespace, name }),
    serviceUid: metadata.ownerReferences?.find((owner) => owner.kind === 'Service' && owner.name === name)
      ?.uid,
    pods: intern({
      addressType,
      ready: Object.fromEntries(ready),
      terminating: Object.fromEntries(terminating),
    }),
  };
}

/** A dual-stack pod is in a slice of each family, so families are compared, not added. */
function countPods(slices: readonly SliceView[], state: 'ready' | 'terminating'): Map<string, number> {
  const byFamily = new Map<string, number>();
  const byNode = new Map<string, number>();
  for (const { pods } of slices) {
    for (const [node, count] of Object.entries(pods[state])) {
      const total = (byFamily.get(`${pods.addressType}/${node}`) ?? 0) + count;
      byFamily.set(`${pods.addressType}/${node}`, total);
      byNode.set(node, Math.max(total, byNode.get(node) ?? 0));
    }
  }
  return byNode;
}

/**
 * Services and slices come by different watches. After a Service is made again under its name, the new one's pods
 * must not draw traffic for the old one's address, which another Service may hold by then.
 */
export function belongsTo(slice: SliceView | undefined, uid: string | undefined): boolean {
  return !slice?.serviceUid || !uid || slice.serviceUid === uid;
}

export function usableEndpoints(named: readonly SliceView[], uid: string | undefined): Endpoints {
  const slices = named.filter((slice) => belongsTo(slice, uid));
  const ready = countPods(slices, 'ready');
  if (ready.size > 0) return { usable: ready, terminatingOnly: false };
  const terminating = countPods(slices, 'terminating');
  return { usable: terminating, terminatingOnly: terminating.size > 0 };
}
