import { BROKEN, Cluster } from '../../chaos/observer/cluster.ts';
import { endpointSlice, pool, service } from '../../lab/harness/objects.ts';

export const NODES = ['a', 'b', 'c'].map((name) => ({ kind: 'Node', metadata: { name } }));
export const lan = (entries = ['10.0.0.0/31']) => pool('lan', entries);
export const brokenLan = () => pool('lan', ['nonsense'], {}, { annotations: { [BROKEN]: 'yes' } });

/** A condition is 'True', or its reason when false. */
export function svc(name, has, { uid = name, allocated = 'True', announced = 'True', ...options } = {}) {
  const object = service(name, { pool: 'lan', ...options });
  const conditions = Object.entries({ Allocated: allocated, Announced: announced }).map(([type, reason]) => ({
    type: `hailer.dev/${type}`,
    status: reason === 'True' ? 'True' : 'False',
    reason,
    message: 'why',
  }));
  const status = { conditions, loadBalancer: { ingress: has.map((ip) => ({ ip })) } };
  return { ...object, metadata: { ...object.metadata, uid }, status };
}

/** Each is "node" or "node:state". */
export function pods(name, ...placed) {
  const each = placed.map((text) => ({
    nodeName: text[0],
    address: '10.244.0.1',
    state: text.split(':')[1],
  }));
  return endpointSlice(service(name), 'IPv4', each);
}

export function clusterOf(...objects) {
  const cluster = new Cluster();
  for (const object of [...NODES, lan(), ...objects]) cluster.apply({ object });
  return cluster;
}

export const promisesOf = (violations) => [...new Set(violations.map(({ promise }) => promise))];
