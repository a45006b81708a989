// The way of a packet from a client to a pod, and who does each step.
import { PROXY_LABEL } from '../../shared/api/names.ts';
import { familyOf } from '../../shared/net/ip.ts';
import { formatPrefix } from '../../shared/net/prefix.ts';
import { sessionsCarrying } from '../../shared/plan/announcement.ts';
import { routesOf } from '../../shared/plan/routes.ts';
import { counted, listInWords } from '../../shared/runtime/words.ts';
import { proxyReplacement } from '../diagnosis/kube-proxy.ts';
import type { Delivery } from '../diagnosis/situation.ts';
import { podNodesOf, type Target } from './target.ts';

export interface Step {
  /** Who does it. */
  readonly by: string;
  readonly action: string;
  readonly works: boolean;
  /** Where the packet is afterwards. */
  readonly to: readonly string[];
}

export interface Path {
  readonly via: 'layer2' | 'bgp' | 'address' | 'nodePort' | 'clusterIP';
  readonly from: string;
  /** They end at the first that does not work. */
  readonly steps: readonly Step[];
}

const CONTROLLER = 'Hailer controller';
const SPEAKER = 'Hailer speaker';
const MOST_PLACES = 6;
const SOURCE_RANGES_ANNOTATION = 'service.beta.kubernetes.io/load-balancer-source-ranges';

const step = (by: string, action: string, to: readonly string[]): Step => ({ by, action, works: true, to });
const stop = (by: string, action: string): Step => ({ by, action, works: false, to: [] });
const distinct = (items: readonly string[]): string[] => [...new Set(items)];

function some(places: readonly string[]): string[] {
  return places.length > MOST_PLACES
    ? [...places.slice(0, MOST_PLACES - 1), `and ${places.length - MOST_PLACES + 1} more`]
    : [...places];
}

function portsOf({ spec }: Target, field: 'port' | 'nodePort'): string {
  return (spec.ports ?? []).map((port) => `${port[field]}/${port.protocol ?? 'TCP'}`).join(', ');
}

function addressStep(target: Target): Step {
  const { service, assessment } = target;
  const places = service.addresses.map((address) => `${address}, port ${portsOf(target, 'port')}`);
  if (!service.ours) {
    return places.length > 0
      ? step('another balancer', 'gave the Service its address.', places)
      : stop('nobody', 'has given the Service an address.');
  }
  if (places.length === 0) return stop(CONTROLLER, 'has given the Service no address.');
  const pools = distinct(assessment?.deliveries.flatMap(({ pool }) => pool?.name ?? []) ?? []);
  const source = pools.length > 0 ? ` from pool ${listInWords(pools)}` : '';
  return step(
    CONTROLLER,
    `gave the Service ${places.length > 1 ? 'these addresses' : 'this address'}${source}.`,
    places,
  );
}

function layer2Steps({ situation }: Target, deliveries: readonly Delivery[]): Step[] {
  const question = (list: readonly Delivery[]): string =>
    listInWords(distinct(list.map(({ address }) => (familyOf(address) === 4 ? 'ARP' : 'NDP'))));
  const owned = deliveries.filter(({ owner }) => owner);
  if (owned.length === 0) return [stop(SPEAKER, `answers ${question(deliveries)} for it on no node.`)];
  const owners = owned.flatMap(({ owner }) => owner ?? []);
  const places = owners.map(({ node, probeLink }) => {
    const mac = situation.store.speakers.get(node)?.report.links.find(({ name }) => name === probeLink)?.mac;
    return `${node}, interface ${probeLink} (${mac})`;
  });
  const nodes = listInWords(distinct(owners.map(({ node }) => node)));
  const action = `answers ${question(owned)} for it on ${nodes}, so the network delivers there. The packet itself never passes through Hailer.`;
  return [step(SPEAKER, action, distinct(places))];
}

function bgpSteps({ situation: { store } }: Target, deliveries: readonly Delivery[]): Step[] {
  const routes = deliveries.flatMap(({ address, bgpAnnouncers }) =>
    bgpAnnouncers.map((candidate) => ({
      node: candidate.node,
      prefixes: routesOf(address, candidate, 1, false).map(({ prefix }) => formatPrefix(prefix)),
      sessions: sessionsCarrying(store, candidate, address),
    })),
  );
  if (routes.length === 0) return [stop(SPEAKER, 'has a route to it at no BGP peer.')];
  const nodes = distinct(routes.map(({ node }) => node)).sort();
  const peers = routes.flatMap(({ sessions }) =>
    sessions.map(({ peer, target }) => {
      const asn = store.config.peers.find(({ name }) => name === peer)?.peerAsn;
      return `BGP peer ${peer} (${target}, ${typeof asn === 'number' ? `AS ${asn}` : asn})`;
    }),
  );
  const prefixes = listInWords(distinct(routes.flatMap((route) => route.prefixes)));
  const choice =
    nodes.length > 1
      ? 'picks a node for each connection if it has multipath (ECMP) on, and else one for all.'
      : 'forwards to that node.';
  return [
    step(
      SPEAKER,
      `announces ${prefixes} from ${counted(nodes.length, 'node')}. The packet itself never passes through Hailer.`,
      some(distinct(peers).sort()),
    ),
    step('the router', choice, [listInWords(nodes, 8)]),
  ];
}

/** The field wins over the annotation that it replaced. */
function sourceRangesOf({ service, spec }: Target): string[] {
  if (service.type !== 'LoadBalancer') return [];
  const written = spec.loadBalancerSourceRanges?.length
    ? spec.loadBalancerSourceRanges
    : (service.annotations[SOURCE_RANGES_ANNOTATION]?.split(',') ?? []);
  return written.map((range) => range.trim()).filter(Boolean);
}

/** `entry` are the nodes at which the packet may have arrived; undefined for any. */
function proxyStep(target: Target, entry: readonly string[] | undefined, external = true): Step {
  const { situation, service, pods, spec } = target;
  const otherProxy = service.labels[PROXY_LABEL];
  if (otherProxy !== undefined) {
    const action = `must forward it: kube-proxy ignores a Service with the label ${PROXY_LABEL}=${otherProxy}.`;
    return step('another proxy', action, ["the Service's pods"]);
  }
  const proxies = (entry ?? [...situation.store.speakers.keys()]).map(
    (node) => situation.store.speakers.get(node)?.report.forwarding.proxy,
  );
  const replaced =
    proxies.length > 0 && proxies.every((proxy) => proxy === 'absent') && proxyReplacement(situation);
  const by = replaced ? 'the CNI' : 'kube-proxy';
  if (entry && proxies.length > 0 && proxies.every((proxy) => proxy === 'unhealthy'))
    return stop(
      by,
      `is not healthy on ${listInWords(distinct(entry))}, so its rules may be missing or out of date.`,
    );
  const local = external ? service.local : spec.internalTrafficPolicy === 'Local';
  const reached = pods?.filter(
    ({ usable, node }) => usable && (!local || !entry || entry.includes(node ?? '')),
  );
  if (reached?.length === 0) return stop(by, 'has no ready pod to send it to.');
  const port = distinct((spec.ports ?? []).map(({ targetPort, port }) => String(targetPort ?? port))).join(
    ', ',
  );
  const places = reached?.map(
    ({ name, address, node }) =>
      `pod ${name ? `${name} at ` : ''}${address}, port ${port}${node ? `, on ${node}` : ''}`,
  );
  const source =
    external && !local ? "and the source to the node's own address" : 'and leaves the source alone';
  const policy = external ? ` (externalTrafficPolicy: ${local ? 'Local' : 'Cluster'})` : '';
  const ranges = sourceRangesOf(target);
  const filter =
    ranges.length > 0 ? ` It drops clients outside ${listInWords(ranges)} (loadBalancerSourceRanges).` : '';
  const action = `rewrites the destination to a pod on ${local ? 'the same' : 'any'} node, ${source}${policy}.${filter}`;
  return step(by, action, some(places ?? ["the Service's pods"]));
}

function pathOf(via: Path['via'], steps: readonly Step[], from = 'client'): Path {
  const end = steps.findIndex(({ works }) => !works);
  return { via, from, steps: end < 0 ? steps : steps.slice(0, end + 1) };
}

function loadBalancerPaths(target: Target): Path[] {
  const { assessment, service } = target;
  const first = addressStep(target);
  const deliveries = assessment?.deliveries ?? [];
  const inLayer2 = deliveries.filter(({ layer2 }) => layer2);
  const byBgp = deliveries.filter(({ bgp }) => bgp);
  const paths: Path[] = [];
  if (inLayer2.length > 0) {
    const entry = inLayer2.flatMap(({ owner }) => owner?.node ?? []);
    paths.push(pathOf('layer2', [first, ...layer2Steps(target, inLayer2), proxyStep(target, entry)]));
  }
  if (byBgp.length > 0) {
    const entry = byBgp.flatMap(({ bgpAnnouncers }) => bgpAnnouncers.map(({ node }) => node));
    paths.push(pathOf('bgp', [first, ...bgpSteps(target, byBgp), proxyStep(target, entry)]));
  }
  if (paths.length > 0) return paths;
  const announcing =
    service.ours && !assessment?.served
      ? stop(SPEAKER, 'announces it from no node.')
      : step(service.ours ? SPEAKER : 'another balancer', 'draws its traffic to a node.', ['a node']);
  return [pathOf('address', [first, announcing, proxyStep(target, undefined)])];
}

export function pathsOf(target: Target): Path[] {
  const { service, spec } = target;
  if (service.type === 'LoadBalancer') return loadBalancerPaths(target);
  if (service.type === 'NodePort') {
    const nodes = service.local ? listInWords(podNodesOf(target), 8) || 'a node with a pod' : 'any node';
    const dial = step(
      'the client',
      "picks a node's own address. If that node fails, nothing moves it to another.",
      [`${nodes}, port ${portsOf(target, 'nodePort')}`],
    );
    return [pathOf('nodePort', [dial, proxyStep(target, undefined)])];
  }
  if (service.families.length === 0) return [];
  const places = (spec.clusterIPs ?? []).map((address) => `${address}, port ${portsOf(target, 'port')}`);
  const resolve = step(
    'cluster DNS',
    `resolves ${service.name}.${service.namespace}.svc to the ClusterIP.`,
    places,
  );
  return [pathOf('clusterIP', [resolve, proxyStep(target, undefined, false)], 'client in the cluster')];
}
