import { isIPv6 } from 'node:net';
import type { KubeObject } from '../harness/api.ts';
import type { Host } from '../harness/host.ts';
import { bgpPeer } from '../harness/objects.ts';
import type { LabProcess } from '../harness/process.ts';
import { until } from '../harness/until.ts';

export const ROUTER_ASN = 64500;
export const CLUSTER_ASN = 64512;

export interface Neighbor {
  readonly address: string;
  /** Default: CLUSTER_ASN. GoBGP needs a number. */
  readonly asn?: number | 'external';
  /** Default: that of the address. */
  readonly families?: readonly (4 | 6)[];
  readonly password?: string;
  readonly multihop?: boolean;
  /** FRR and BIRD. Timers go in `config`. */
  readonly bfd?: boolean;
  /** Whether the router keeps the routes of a speaker that restarts. Default: true. */
  readonly gracefulRestart?: boolean;
  /** Raw lines for this neighbour: what follows `neighbor ADDRESS` in FRR, or statements of BIRD's protocol. */
  readonly extra?: readonly string[];
}

export interface RouterOptions {
  /** A host stands for its IPv4 address. */
  readonly neighbors: readonly (Neighbor | Host)[];
  /** Default: ROUTER_ASN. */
  readonly asn?: number;
  readonly port?: number;
  /** Raw configuration, added at the end. In FRR it starts inside `router bgp`. */
  readonly config?: string;
}

/** One neighbour's route to a prefix, as the router's own table shows it. */
export interface Path {
  readonly nextHop: string;
  readonly asPath: readonly number[];
  readonly localPref: number | undefined;
  readonly med: number | undefined;
  /** Such as `65535:0`. */
  readonly communities: readonly string[];
  readonly largeCommunities: readonly string[];
  /** Kept for a speaker that is restarting. BIRD does not show this. */
  readonly stale: boolean;
}

/** A BGPPeer for the speakers to reach a router with. */
export function routerPeer(peerAddress: string, spec: KubeObject = {}, name = 'router'): KubeObject {
  return bgpPeer(name, { myASN: CLUSTER_ASN, peerASN: ROUTER_ASN, peerAddress, ...spec });
}

/** A bare address stands for its /32 or /128. */
export function asPrefix(address: string): string {
  return address.includes('/') ? address : `${address}/${isIPv6(address) ? 128 : 32}`;
}

/** A routing daemon on a host of the lab. It only listens, and announces nothing unless its `config` says so. */
export abstract class Router {
  readonly host: Host;
  readonly processes: LabProcess[] = [];
  /** Its own folder, as programs in the lab see it. */
  protected readonly folder = `/run/lab/router-${crypto.randomUUID().slice(0, 8)}`;

  constructor(host: Host) {
    this.host = host;
  }

  /** Resolves once it is configured and listens. A router that is running is stopped first. */
  async start(options: RouterOptions): Promise<this> {
    await this.stop();
    const neighbors = options.neighbors.map((each) => {
      const neighbor: Neighbor = 'address' in each ? each : { address: each.ipv4 };
      const families = [isIPv6(neighbor.address) ? 6 : 4] as const;
      return { asn: CLUSTER_ASN, families, gracefulRestart: true, ...neighbor };
    });
    this.host.sysctl({ 'net.ipv4.fib_multipath_hash_policy': 1, 'net.ipv6.fib_multipath_hash_policy': 1 });
    await this.launch({ asn: ROUTER_ASN, port: 179, config: '', ...options, neighbors });
    return this;
  }

  /** As in a crash: no NOTIFICATION is sent. What it put in the kernel's table is removed. */
  async stop(): Promise<void> {
    const running = this.processes.splice(0);
    if (running.length === 0) return;
    await Promise.all(running.map((process) => process.stop('SIGKILL')));
    await this.host.run(
      'for f in -4 -6; do ip $f route flush proto bgp; ip $f route flush proto bird; done; ip nexthop flush; true',
    );
  }

  /** The addresses, or interfaces, of the neighbours whose session is up, sorted. */
  abstract established(): Promise<string[]>;
  /** Every prefix in its BGP table, sorted. */
  abstract prefixes(): Promise<string[]>;

  /** Sorted by next hop. */
  async paths(prefix: string): Promise<Path[]> {
    return (await this.readPaths(asPrefix(prefix))).sort((a, b) => a.nextHop.localeCompare(b.nextHop));
  }

  /** Waits until these are the prefix's only next hops. A host stands for its address of the prefix's family. */
  async waitForPaths(prefix: string, nextHops: readonly (Host | string)[]): Promise<Path[]> {
    const family = prefix.includes(':') ? 'ipv6' : 'ipv4';
    const wanted = nextHops.map((hop) => (typeof hop === 'string' ? hop : hop[family])).sort();
    return until(`the router has ${prefix} via [${wanted}]`, async () => {
      const paths = await this.paths(prefix);
      const found = paths.map(({ nextHop }) => nextHop).sort();
      if (found.join() !== wanted.join()) throw new Error(`via [${found}]`);
      return paths;
    });
  }

  /** The weight of each next hop in the kernel's table. GoBGP installs nothing there. */
  async forwarding(prefix: string): Promise<Record<string, number>> {
    const family = prefix.includes(':') ? '-6' : '-4';
    const [route] = JSON.parse(
      await this.host.run(['ip', family, '-json', 'route', 'show', asPrefix(prefix)]),
    );
    const hops: KubeObject[] = route?.nexthops ?? (route ? [route] : []);
    return Object.fromEntries(hops.map(({ gateway, via, weight = 1 }) => [gateway ?? via?.host, weight]));
  }

  protected abstract launch(settings: Settings): Promise<void>;
  protected abstract readPaths(prefix: string): Promise<Path[]>;

  protected spawn(command: readonly string[], program = command[0]): LabProcess {
    const process = this.host.spawn(command, { name: `${program} on ${this.host.name}` });
    this.processes.push(process);
    return process;
  }
}

export interface Settings extends Required<Omit<RouterOptions, 'neighbors'>> {
  readonly neighbors: readonly (Neighbor &
    Required<Pick<Neighbor, 'asn' | 'families' | 'gracefulRestart'>>)[];
}
