// A ClusterStore filled from a few lines, through the same sources that the watches use.
import { keyOf } from '../../shared/api/objects.ts';
import { BLANK_REPORT } from '../../shared/api/speaker-lease.ts';
import { putInSource } from '../../shared/kube/informer.ts';
import { ClusterStore } from '../../shared/kube/store.ts';
import { parsePrefix } from '../../shared/net/prefix.ts';

const NAMESPACE = 'metallb-system';

export function storeOf(...objects) {
  const store = new ClusterStore({ namespace: NAMESPACE, lbClass: undefined });
  put(store, ...objects);
  return store;
}

export function put(store, ...objects) {
  for (const object of objects.flat(Number.POSITIVE_INFINITY)) {
    const source = store.sources.find(({ target }) => target.resource.kind === object.kind);
    putInSource(source, keyOf(object.metadata), object);
  }
}

export function configObject(kind, name, spec = {}, annotations = {}) {
  return { kind, metadata: { name, namespace: NAMESPACE, uid: `${kind}-${name}`, annotations }, spec };
}

export function link(name = 'eth0', addresses = ['10.1.0.11/16', 'fd00:1::11/64', 'fe80::1/64'], more = {}) {
  const basics = { mac: '02:00:00:00:00:01', memberMacs: [], up: true, gateways: [], medium: 'ethernet' };
  return { name, ...basics, addresses: addresses.map(parsePrefix), ...more };
}

/** A Node and its speaker's Lease. `report: false` leaves the speaker out; `expired` makes it long dead. */
export function node(
  name,
  { labels = {}, annotations = {}, conditions = {}, report = {}, expired = false } = {},
) {
  const status = {
    conditions: Object.entries({ Ready: 'True', ...conditions }).map(([type, status]) => ({ type, status })),
  };
  const forwarding = { proxy: 'healthy', ready: true, unreadyServices: [], ...report.forwarding };
  const published = { ...BLANK_REPORT, links: [link()], ...report, forwarding };
  const lease = {
    kind: 'Lease',
    metadata: {
      name: `hailer-speaker-${name}`,
      namespace: NAMESPACE,
      annotations: { 'hailer.dev/report': JSON.stringify(published) },
    },
    spec: { leaseDurationSeconds: 40, renewTime: new Date(expired ? 0 : Date.now()).toISOString() },
  };
  return [
    { kind: 'Node', metadata: { name, labels: { name, ...labels }, annotations }, status },
    report ? lease : [],
  ];
}

/** A Service that holds its addresses, with a ready pod on each node of `pods` and a dying one on each of `dying`. */
export function holder(
  name,
  { addresses = ['10.1.1.0'], local = false, pods = ['a'], dying = [], labels = {}, day = 1 } = {},
) {
  let count = 0;
  const endpoint = (ready) => (nodeName) => ({
    nodeName,
    addresses: [`10.244.0.${++count}`],
    conditions: { ready, serving: true, terminating: !ready },
  });
  return [
    {
      kind: 'Service',
      metadata: {
        name,
        namespace: 'default',
        uid: name,
        labels,
        creationTimestamp: `2026-01-0${day}T00:00:00Z`,
      },
      spec: {
        type: 'LoadBalancer',
        clusterIP: '10.96.0.1',
        externalTrafficPolicy: local ? 'Local' : 'Cluster',
      },
      status: { loadBalancer: { ingress: addresses.map((ip) => ({ ip })) } },
    },
    {
      kind: 'EndpointSlice',
      metadata: { name, namespace: 'default', labels: { 'kubernetes.io/service-name': name } },
      addressType: 'IPv4',
      endpoints: [...pods.map(endpoint(true)), ...dying.map(endpoint(false))],
    },
  ];
}

/** A ServiceL2Status or ServiceBGPStatus as a speaker of ours writes it. */
export function statusObject(kind, service, node, status = {}) {
  const labels = {
    'app.kubernetes.io/managed-by': 'hailer',
    'metallb.io/service-name': service,
    'metallb.io/service-namespace': 'default',
  };
  return {
    kind,
    metadata: { name: `${service}-${node}`, namespace: NAMESPACE, labels },
    status: { node, ...status },
  };
}
