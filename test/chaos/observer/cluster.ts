// The cluster as the observer understands it. Written from the manual, not from the product's code.
import { BlockList, isIPv6 } from 'node:net';
import type { KubeObject } from '../../lab/harness/api.ts';

/** Marks a revision of a configuration object that Hailer must refuse. */
export const BROKEN = 'chaos.test/broken';

export interface Violation {
  /** The promise's number in docs/internals/architecture.md, or what else was expected. */
  readonly promise:
    | 1
    | 2
    | 3
    | 4
    | 5
    | 6
    | 7
    | 8
    | 9
    | 10
    | 'convergence'
    | 'no crash'
    | 'no leak'
    | 'the lab works';
  readonly message: string;
}

export interface Change {
  readonly object: KubeObject;
  readonly deleted?: boolean;
}

export interface Condition {
  readonly status: string;
  readonly reason: string;
  readonly message: string;
}

export interface Service {
  readonly name: string;
  readonly uid: string;
  readonly balanced: boolean;
  readonly local: boolean;
  readonly families: readonly string[];
  readonly ports: readonly number[];
  readonly udpNodePort: number;
  readonly pool: string;
  readonly requested: readonly string[];
  readonly sharingKey: string;
  readonly addresses: readonly string[];
  readonly allocated: Condition | undefined;
  readonly announced: Condition | undefined;
}

export const familyOf = (address: string): string => (isIPv6(address) ? 'IPv6' : 'IPv4');

export const same = (a: readonly string[], b: readonly string[]): boolean =>
  a.toSorted().join() === b.toSorted().join();

export function serviceOf({ metadata, spec, status }: KubeObject): Service {
  const annotation = (name: string): string => metadata.annotations?.[`metallb.io/${name}`] ?? '';
  const condition = (name: string): Condition | undefined =>
    status?.conditions?.find(({ type }: KubeObject) => type === `hailer.dev/${name}`);
  return {
    name: metadata.name,
    uid: metadata.uid,
    balanced: spec.type === 'LoadBalancer',
    local: spec.externalTrafficPolicy === 'Local',
    families: spec.ipFamilies,
    ports: spec.ports.map(({ port }: KubeObject) => port),
    udpNodePort: spec.ports.find(({ protocol }: KubeObject) => protocol === 'UDP')?.nodePort,
    pool: annotation('address-pool'),
    requested: annotation('loadBalancerIPs').split(',').filter(Boolean),
    sharingKey: annotation('allow-shared-ip'),
    addresses: (status?.loadBalancer?.ingress ?? []).map(({ ip }: KubeObject) => ip),
    allocated: condition('Allocated'),
    announced: condition('Announced'),
  };
}

export function mayShare(a: Service, b: Service): boolean {
  return (
    a.sharingKey !== '' && a.sharingKey === b.sharingKey && !a.ports.some((port) => b.ports.includes(port))
  );
}

/** The run writes every pool entry as a prefix. */
export function contains(prefixes: readonly string[], address: string): boolean {
  const list = new BlockList();
  const type = (ip: string): 'ipv4' | 'ipv6' => (isIPv6(ip) ? 'ipv6' : 'ipv4');
  for (const [network = '', length] of prefixes.map((prefix) => prefix.split('/')))
    list.addSubnet(network, Number(length), type(network));
  return list.check(address, type(address));
}

export function sizeOf(prefixes: readonly string[], family: string): number {
  return prefixes
    .map((prefix) => prefix.split('/'))
    .filter(([network = '']) => familyOf(network) === family)
    .reduce((sum, [, length]) => sum + 2 ** ((family === 'IPv6' ? 128 : 32) - Number(length)), 0);
}

export class Cluster {
  readonly services = new Map<string, Service>();
  /** Each pool's entries, from its last revision that was not broken. */
  readonly pools = new Map<string, readonly string[]>();
  readonly #objects = new Map<string, Map<string, KubeObject>>();

  apply({ object, deleted }: Change): void {
    const { kind, metadata } = object;
    const objects = this.#objects.get(kind) ?? new Map();
    this.#objects.set(kind, objects);
    if (deleted) objects.delete(metadata.name);
    else objects.set(metadata.name, object);

    if (kind === 'Service' && deleted) this.services.delete(metadata.name);
    else if (kind === 'Service') this.services.set(metadata.name, serviceOf(object));
    else if (kind === 'IPAddressPool' && deleted) this.pools.delete(metadata.name);
    else if (kind === 'IPAddressPool' && !metadata.annotations?.[BROKEN])
      this.pools.set(metadata.name, object.spec.addresses);
  }

  all(kind: string): KubeObject[] {
    return [...(this.#objects.get(kind)?.values() ?? [])];
  }

  find(kind: string, name: string): KubeObject | undefined {
    return this.#objects.get(kind)?.get(name);
  }

  get nodes(): string[] {
    return this.all('Node').map(({ metadata }) => metadata.name);
  }

  get balanced(): Service[] {
    return [...this.services.values()].filter(({ balanced }) => balanced);
  }

  get addresses(): string[] {
    return [...new Set(this.balanced.flatMap(({ addresses }) => addresses))];
  }

  get broken(): KubeObject[] {
    return [...this.#objects.keys()]
      .flatMap((kind) => this.all(kind))
      .filter(({ metadata }) => metadata.annotations?.[BROKEN]);
  }

  holdersOf(address: string): Service[] {
    return this.balanced.filter(({ addresses }) => addresses.includes(address));
  }

  /** Ready pods are usable; those that only serve are usable while there is no ready one. */
  podNodes({ name }: Service, family: string): string[] {
    const endpoints: KubeObject[] =
      this.find('EndpointSlice', `${name}-${family.toLowerCase()}`)?.endpoints ?? [];
    const ready = endpoints.filter(({ conditions }) => conditions.ready);
    const usable = ready.length > 0 ? ready : endpoints.filter(({ conditions }) => conditions.serving);
    return [...new Set(usable.map(({ nodeName }) => nodeName))].sort();
  }

  /** The nodes that a connection may be passed on to. Under Local there are none. */
  nodesBehind(service: Service, address: string): string[] {
    return service.local ? [] : this.podNodes(service, familyOf(address));
  }

  /**
   * The sets of nodes that may be an address's candidates. There are several only when Local sharers have
   * no node in common: the oldest is served then, and ages are known to the second only.
   */
  candidateSets(address: string): string[][] {
    const holders = this.holdersOf(address);
    const placed = holders
      .map((each) => this.podNodes(each, familyOf(address)))
      .filter(({ length }) => length > 0);
    if (placed.length === 0) return [[]];
    if (!holders.some(({ local }) => local)) return [this.nodes.sort()];
    const common = placed.reduce((a, b) => a.filter((node) => b.includes(node)));
    if (common.length > 0) return [common];
    const overlaps = placed.flatMap((a) => placed.map((b) => a.filter((node) => b.includes(node))));
    return overlaps.filter(({ length }) => length > 0);
  }
}
