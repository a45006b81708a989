// A cluster made of a few lines, read by the commands' own gathering code.
import { assess } from '../../../cli/diagnosis/situation.ts';
import { gatherFacts } from '../../../cli/facts/gather.ts';
import { plain } from '../../../cli/output/text.ts';
import { configObject, holder, statusObject } from '../../support/cluster.ts';

export const NAMESPACE = 'metallb-system';

export const leader = () => ({
  kind: 'Lease',
  metadata: { name: 'hailer-controller', namespace: NAMESPACE },
  spec: {
    holderIdentity: 'controller-x_1_abc',
    leaseDurationSeconds: 600,
    renewTime: new Date().toISOString(),
  },
});
export const lan = (addresses = ['10.1.1.0/24'], spec = {}, name = 'lan') =>
  configObject('IPAddressPool', name, { addresses, ...spec });
export const l2 = (spec = {}) => configObject('L2Advertisement', 'l2', spec);
export const bgp = (spec = {}) => [
  configObject('BGPAdvertisement', 'bgp', spec),
  configObject('BGPPeer', 'tor', { myASN: 64512, peerASN: 64500, peerAddress: '10.1.0.1' }),
];
export const session = (more = {}) => ({
  peer: 'tor',
  target: '10.1.0.1',
  state: 'Established',
  families: [4],
  gracefulRestart: false,
  ...more,
});

/** A complete Service. `owner` and `routes` are the nodes that confirm announcing it. */
export function service(
  name,
  { owner = undefined, routes = [], spec = {}, annotations = {}, conditions = [], ...options } = {},
) {
  const [object, slice] = holder(name, options);
  const dual = options.addresses?.some((address) => address.includes(':'));
  const clusterIPs = dual ? ['10.96.0.9', 'fd00:96::9'] : ['10.96.0.9'];
  return [
    {
      ...object,
      metadata: { ...object.metadata, annotations },
      spec: {
        ...object.spec,
        clusterIPs,
        selector: { app: name },
        ports: [{ port: 80, nodePort: 30080 }],
        ...spec,
      },
      status: { ...object.status, conditions },
    },
    slice,
    owner ? statusObject('ServiceL2Status', name, owner) : [],
    routes.map((node) => statusObject('ServiceBGPStatus', name, node, { peers: ['tor'] })),
  ];
}

export function workload(kind, name, container, more = {}) {
  const podSpec = { containers: [{ name: 'main', ...container }] };
  const spec = kind === 'Pod' ? podSpec : { template: { spec: podSpec }, ...more.spec };
  return { kind, ...more, metadata: { name, namespace: 'kube-system', ...more.metadata }, spec };
}

/** `refuse` maps plural names to the status with which their list fails. */
export function sessionOf(objects, { refuse = {}, flags = {}, hailer = {}, serverTimeMs = undefined } = {}) {
  const all = objects.flat(Number.POSITIVE_INFINITY);
  const list = async ({ resource, namespace, fieldSelector }, onItem) => {
    if (refuse[resource.plural])
      return { ok: false, error: { status: refuse[resource.plural], message: 'refused' } };
    for (const object of all) {
      const { name, namespace: own } = object.metadata;
      const selected =
        (namespace ?? own) === own && (fieldSelector ?? `metadata.name=${name}`) === `metadata.name=${name}`;
      if (object.kind === resource.kind && selected) onItem(object);
    }
    return { ok: true, value: '1' };
  };
  const client = { list, server: 'https://cluster.test', serverTimeMs };
  return {
    client,
    flags,
    namespace: 'default',
    hailer: { namespace: NAMESPACE, lbClass: undefined, pods: [], ...hailer },
  };
}

export async function situationOf(objects, options = {}) {
  return assess(await gatherFacts(sessionOf(objects, options)));
}

/** As one run of words, so that a sentence is matched wherever it wraps. */
export function words(lines) {
  return lines
    .map(plain)
    .join(' ')
    .replace(/[\s│]+/g, ' ');
}

export function tooWide(lines) {
  return lines.map((line) => plain(line).trimEnd()).filter((line) => line.length > 100);
}
