import type { NodeView } from '../api/node.ts';
import type { DeliveryFault } from '../api/report.ts';
import { selects } from '../api/selector.ts';
import type { ServiceView } from '../api/service.ts';
import { apiAddressesOf } from '../api/vip.ts';
import type { Advertisement, L2Advertisement, Pool } from '../config/model.ts';
import { advertisementsOf, poolOf } from '../config/pool.ts';
import { familyOf, type Ip, ipToBigInt } from '../net/ip.ts';
import type { Link } from '../net/link.ts';
import { type IpRange, rangeOfPrefix, subnetName } from '../net/prefix.ts';
import type { Cluster } from './cluster.ts';
import { avoidableFaults, covers } from './delivery.ts';
import { type L2Candidate, l2CandidateOf } from './elect.ts';
import { asLastResort, type Fitness, type LastResort } from './rank.ts';
import { type BgpCandidate, bgpCandidateOf } from './routes.ts';
import {
  allNodesAreExcludedControlPlane,
  type Exclusion,
  type Standing,
  standingOf,
  type Waiver,
} from './standing.ts';

export interface Election<Candidate> {
  /** Names of the advertisements that cover the address. */
  readonly advertisements: readonly string[];
  readonly candidates: readonly Candidate[];
  /** Every other node, with the first rule that it failed. */
  readonly excluded: ReadonlyMap<string, Exclusion>;
  /** Positions in `served` of the Local Services that have no pod on any candidate. */
  readonly stranded: readonly number[];
}

export interface AddressPlan {
  readonly address: Ip;
  /** Seeds the L2 ranking: the first address of the oldest holder. */
  readonly rankAddress: Ip;
  /** A placeholder, without ranges, while the pool that the address came from is disabled. */
  readonly pool: Pool | undefined;
  /** The holders that have usable endpoints, oldest first. With none, nobody announces. */
  readonly served: readonly ServiceView[];
  /** `hailer vip` keeps it. A Service that had it before that was known must not draw it from the API server. */
  readonly isApiAddress: boolean;
  /** Undefined when no advertisement of that kind covers the address. */
  readonly layer2: Election<L2Candidate> | undefined;
  readonly bgp: Election<BgpCandidate> | undefined;
}

/** What an election depends on, apart from the nodes and advertisements themselves. */
interface Demand {
  /** The nodes that have the address as their own, if any does. */
  readonly hosts?: readonly string[];
  /** For each served holder: the nodes with its pods if it is Local, and those of them that cannot forward yet. */
  readonly local: readonly (
    | { readonly nodes: readonly string[]; readonly unready: readonly string[] }
    | undefined
  )[];
  /** The nodes whose waiver lingers for this address. */
  readonly lingering: readonly string[];
  /** The nodes that do not deliver this address while another does. */
  readonly failing: readonly string[];
}

interface Named extends Fitness {
  readonly node: string;
}

const MAX_REMEMBERED = 2000;

/** As `AddressPlan.pool`. */
export function poolFor(cluster: Cluster, address: Ip): Pool | undefined {
  const { pools, placeholderPools } = cluster.config;
  return (
    poolOf(pools, address) ??
    placeholderPools.find(({ name }) => name === cluster.holdersOf(address)[0]?.recordedPool)
  );
}

/** Keeps the candidates that pass, unless no running one would be left. */
function prefer<Candidate extends Named>(
  election: Election<Candidate>,
  passes: (candidate: Candidate) => boolean,
  exclusion: Exclusion,
): Election<Candidate> {
  const candidates = election.candidates.filter(passes);
  if (candidates.length === election.candidates.length || !candidates.some(({ running }) => running))
    return election;
  const dropped = election.candidates
    .filter((each) => !passes(each))
    .map(({ node }) => [node, exclusion] as const);
  return { ...election, candidates, excluded: new Map([...election.excluded, ...dropped]) };
}

/** Makes last resorts of the candidates that have a reason to be, unless no running one would be left without. */
function demote<Candidate extends Named>(
  election: Election<Candidate>,
  reasonOf: (candidate: Candidate) => LastResort | undefined,
): Election<Candidate> {
  const { candidates } = election;
  if (!candidates.some(reasonOf) || !candidates.some((each) => each.running && !reasonOf(each)))
    return election;
  return { ...election, candidates: candidates.map((each) => asLastResort(each, reasonOf(each))) };
}

/** A Service's two families part only when no node can serve both. */
function pair(election: Election<L2Candidate>, sibling: Election<L2Candidate>): Election<L2Candidate> {
  const twins = new Map(sibling.candidates.map((twin) => [twin.node, twin]));
  const serves = (candidate: L2Candidate | undefined): boolean =>
    candidate?.running === true &&
    candidate.lastResort !== 'outside-subnet' &&
    candidate.lastResort !== 'not-delivering';
  if (!election.candidates.some((each) => serves(each) && serves(twins.get(each.node)))) return election;
  const both = prefer(election, ({ node }) => twins.has(node), 'other-family');
  return {
    ...both,
    candidates: both.candidates.map((each) => asLastResort(each, twins.get(each.node)?.lastResort)),
  };
}

/**
 * Decides which nodes may announce each address. Addresses that are alike share one election, so the cost of
 * one does not grow with the cluster. Make a new planner when the configuration, a node or a speaker changes;
 * Services, endpoints and `unreadyServices` are read afresh on every call.
 */
export class Planner {
  readonly cluster: Cluster;
  readonly #wholeClusterWaiver: boolean;
  readonly #apiAddresses: ReadonlySet<Ip>;
  readonly #waivers: readonly { readonly node: string; readonly addresses: ReadonlySet<Ip> | 'all' }[];
  readonly #faults: readonly (DeliveryFault & { readonly node: string })[];
  readonly #subnets = new Map<string, { readonly range: IpRange; readonly links: Set<Link> }>();
  readonly #hosts = new Map<Ip, string[]>();
  readonly #elections = new Map<string, unknown>();
  readonly #paired = new WeakMap<object, WeakMap<object, Election<L2Candidate>>>();
  /** The speakers' links as they were when the subnets were indexed. */
  readonly #links = new Map<string, readonly Link[]>();

  constructor(cluster: Cluster) {
    const speakers = [...cluster.speakers.values()];
    this.cluster = cluster;
    this.#apiAddresses = apiAddressesOf(speakers);
    this.#wholeClusterWaiver = allNodesAreExcludedControlPlane(cluster.nodes.values());
    this.#waivers = speakers
      .filter(({ report }) => !this.#wholeClusterWaiver && report.waiver.length > 0)
      .map(({ node, report: { waiver } }) => ({
        node,
        addresses: waiver === 'all' ? waiver : new Set(waiver),
      }));
    this.#faults = speakers.flatMap(({ node, report }) =>
      avoidableFaults(report).map((fault) => ({ ...fault, node })),
    );
    for (const { name, addresses } of cluster.nodes.values()) {
      const onLinks = (cluster.speakers.get(name)?.report.links ?? []).flatMap((link) => link.addresses);
      for (const address of new Set([...addresses, ...onLinks.map((prefix) => prefix.address)])) {
        const hosts = this.#hosts.get(address) ?? [];
        hosts.push(name);
        this.#hosts.set(address, hosts);
      }
    }
    for (const { node, report } of speakers) {
      this.#links.set(node, report.links);
      for (const link of report.links) this.#indexSubnets(link);
    }
  }

  plan(address: Ip): AddressPlan {
    const { plan, oldest } = this.#planAlone(address);
    const sibling = oldest?.addresses.find((other) => other !== address);
    const other = plan.layer2 && sibling && this.#planAlone(sibling).plan.layer2;
    return plan.layer2 && other ? { ...plan, layer2: this.#pair(plan.layer2, other) } : plan;
  }

  /** The nodes that could check a pool's free address for a foreign host. */
  surveyors(pool: string, address: Ip): readonly L2Candidate[] {
    const covering = advertisementsOf(this.cluster.config.l2Advertisements, pool).map((each) =>
      this.#firstAlike(each),
    );
    return this.#electL2(address, [covering], { local: [], lingering: [], failing: [] })?.candidates ?? [];
  }

  /** One that chooses the same nodes and links, so that pools with an advertisement each can share an election. */
  #firstAlike(advertisement: L2Advertisement): L2Advertisement {
    const { name, pools, ...choice } = advertisement;
    return this.#remember(['advertisement', choice], () => advertisement);
  }

  #planAlone(address: Ip): { plan: AddressPlan; oldest: ServiceView | undefined } {
    const { cluster } = this;
    const holders = cluster.holdersOf(address);
    const withPods = holders
      .map((service) => ({ service, nodes: [...cluster.endpointsOf(service.key).usable.keys()].sort() }))
      .filter(({ nodes }) => nodes.length > 0);
    const pool = poolFor(cluster, address);
    const covering = <Adv extends Advertisement>(all: readonly Adv[]): Adv[][] =>
      holders.map(({ labels }) =>
        (pool ? advertisementsOf(all, pool.name) : []).filter((each) =>
          selects(each.serviceSelectors, labels),
        ),
      );
    const isUnready = (node: string, { key }: ServiceView): boolean =>
      cluster.speakers.get(node)?.report.forwarding.unreadyServices.includes(key) ?? false;
    const demand: Demand = {
      hosts: this.#hosts.get(address),
      local: withPods.map(({ service, nodes }) =>
        service.local ? { nodes, unready: nodes.filter((node) => isUnready(node, service)) } : undefined,
      ),
      lingering: this.#waivers
        .filter(({ addresses }) => addresses === 'all' || addresses.has(address))
        .map(({ node }) => node),
      failing: this.#faults.filter((fault) => covers(fault, address)).map(({ node }) => node),
    };
    const isApiAddress = this.#apiAddresses.has(address);
    const unlessWithheld = <Candidate>(
      election: Election<Candidate> | undefined,
    ): Election<Candidate> | undefined =>
      election && (withPods.length === 0 || isApiAddress) ? { ...election, candidates: [] } : election;
    const plan: AddressPlan = {
      address,
      rankAddress: holders[0]?.addresses[0] ?? address,
      pool,
      isApiAddress,
      served: withPods.map(({ service }) => service),
      layer2: unlessWithheld(this.#electL2(address, covering(cluster.config.l2Advertisements), demand)),
      // A route draws the whole address, so any holder's advertisement is enough.
      bgp: unlessWithheld(
        this.#electBgp(address, [[...new Set(covering(cluster.config.bgpAdvertisements).flat())]], demand),
      ),
    };
    return { plan, oldest: holders[0] };
  }

  #electL2(
    address: Ip,
    covering: readonly Cluster['config']['l2Advertisements'][],
    demand: Demand,
  ): Election<L2Candidate> | undefined {
    if (covering.length === 0 || covering.some((list) => list.length === 0)) return undefined;
    const family = familyOf(address);
    const value = ipToBigInt(address);
    const subnets = [...this.#subnets].filter(
      ([, { range }]) => range.family === family && range.first <= value && value <= range.last,
    );
    const inSubnet = (link: Link): boolean => subnets.some(([, { links }]) => links.has(link));
    return this.#remember(
      ['layer2', family, subnets.map(([name]) => name), namesIn(covering), demand],
      () => {
        const election = this.#elect(covering, demand, (standing, canForward) =>
          l2CandidateOf(standing, canForward, { family, inSubnet }),
        );
        return demote(election, (candidate) => (candidate.inSubnet ? undefined : 'outside-subnet'));
      },
    );
  }

  #electBgp(
    address: Ip,
    covering: readonly Cluster['config']['bgpAdvertisements'][],
    demand: Demand,
  ): Election<BgpCandidate> | undefined {
    if (covering.some((list) => list.length === 0)) return undefined;
    const family = familyOf(address);
    return this.#remember(['bgp', family, namesIn(covering), demand], () =>
      this.#elect(covering, demand, (standing, canForward) =>
        bgpCandidateOf(standing, canForward, this.cluster.config.peers, family),
      ),
    );
  }

  #elect<Adv extends Advertisement, Candidate extends Named>(
    covering: readonly (readonly Adv[])[],
    { hosts, local, lingering, failing }: Demand,
    candidateOf: (standing: Standing<Adv>, canForward: boolean) => Candidate | Exclusion,
  ): Election<Candidate> {
    const oldestLocal = local.find((each) => each !== undefined);
    const judge = (node: NodeView): Candidate | Exclusion => {
      if (hosts && !hosts.includes(node.name)) return 'other-nodes-address';
      if (oldestLocal && !oldestLocal.nodes.includes(node.name)) return 'no-local-endpoint';
      const known = this.cluster.speakers.get(node.name);
      const speaker = known && {
        ...known,
        report: { ...known.report, links: this.#links.get(node.name) ?? [] },
      };
      const standing = standingOf(node, speaker, covering, this.#waiverFor(node.name, lingering));
      if (typeof standing === 'string') return standing;
      const canForward =
        standing.speaker.report.forwarding.ready && !local.some((each) => each?.unready.includes(node.name));
      return candidateOf(standing, canForward);
    };

    const candidates: Candidate[] = [];
    const excluded = new Map<string, Exclusion>();
    for (const node of this.cluster.nodes.values()) {
      const verdict = judge(node);
      if (typeof verdict === 'string') excluded.set(node.name, verdict);
      else candidates.push(verdict);
    }

    // Younger Local holders narrow the choice in turn, as long as a node is left for the older ones.
    let election: Election<Candidate> = {
      advertisements: [...new Set(namesIn(covering).flat())],
      candidates,
      excluded,
      stranded: [],
    };
    for (const [position, holder] of local.entries()) {
      if (holder === undefined || holder === oldestLocal) continue;
      const hasPod = ({ node }: Candidate): boolean => holder.nodes.includes(node);
      election = prefer(election, hasPod, 'no-local-endpoint');
      if (!election.candidates.every(hasPod))
        election = { ...election, stranded: [...election.stranded, position] };
    }
    const oneCanForward = election.candidates.some(({ running, canForward }) => running && canForward);
    const isStalled = (node: string): boolean =>
      oneCanForward && this.cluster.speakers.get(node)?.report.forwarding.proxyFault === 'stalled';
    return demote(election, ({ node }) =>
      failing.includes(node) || isStalled(node) ? 'not-delivering' : undefined,
    );
  }

  #waiverFor(node: string, lingering: readonly string[]): Waiver {
    if (this.#wholeClusterWaiver) return 'whole-cluster';
    return lingering.includes(node) ? 'lingering' : 'none';
  }

  #pair(election: Election<L2Candidate>, sibling: Election<L2Candidate>): Election<L2Candidate> {
    const known = this.#paired.get(election) ?? new WeakMap<object, Election<L2Candidate>>();
    const paired = known.get(sibling) ?? pair(election, sibling);
    this.#paired.set(election, known.set(sibling, paired));
    return paired;
  }

  #remember<T>(inputs: readonly unknown[], compute: () => T): T {
    const key = JSON.stringify(inputs);
    if (!this.#elections.has(key)) {
      if (this.#elections.size >= MAX_REMEMBERED) this.#elections.clear();
      this.#elections.set(key, compute());
    }
    return this.#elections.get(key) as T;
  }

  #indexSubnets(link: Link): void {
    for (const prefix of [...link.addresses, ...(link.tentative ?? [])]) {
      const name = subnetName(prefix);
      const subnet = this.#subnets.get(name) ?? { range: rangeOfPrefix(prefix), links: new Set() };
      this.#subnets.set(name, subnet);
      subnet.links.add(link);
    }
  }
}

function namesIn(covering: readonly (readonly Advertisement[])[]): string[][] {
  return covering.map((list) => list.map(({ name }) => name));
}
