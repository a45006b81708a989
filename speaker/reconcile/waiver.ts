import type { SpeakerReport } from '../../shared/api/report.ts';
import type { Ip } from '../../shared/net/ip.ts';
import { allNodesAreExcludedControlPlane } from '../../shared/plan/standing.ts';
import type { LocalCluster } from './local-cluster.ts';

/** Beyond this the list would strain the Lease, and the waiver stays whole until fewer addresses need it. */
const MAX_LISTED = 1000;

/**
 * When the first worker joins a cluster of labelled control-plane nodes, the waiver shrinks to the addresses
 * that would otherwise go dark, and from then on only shrinks. The Lease carries it across restarts.
 */
export class Waiver {
  readonly #cluster: LocalCluster;
  readonly #announces: (address: Ip) => boolean;
  readonly #changed = new Set<Ip>();
  readonly #needed = new Set<Ip>();

  constructor(cluster: LocalCluster, announces: (address: Ip) => boolean) {
    this.#cluster = cluster;
    this.#announces = announces;
  }

  /** To be called whenever an address is planned or changes hands. */
  revisit(address: Ip): void {
    if (this.#cluster.report.waiver.length > 0) this.#changed.add(address);
  }

  next(): SpeakerReport['waiver'] {
    const { report, node, nodes } = this.#cluster;
    const applies = report.excludeLabel === 'honour' && node?.excluded;
    if (!applies || allNodesAreExcludedControlPlane(nodes.values())) {
      this.#changed.clear();
      this.#needed.clear();
      return applies ? 'all' : [];
    }
    for (const address of this.#changed) {
      if (this.#isNeeded(address)) this.#needed.add(address);
      else this.#needed.delete(address);
    }
    this.#changed.clear();
    return this.#needed.size > MAX_LISTED ? 'all' : [...this.#needed];
  }

  #isNeeded(address: Ip): boolean {
    const cluster = this.#cluster;
    const { waiver } = cluster.report;
    if (waiver !== 'all' && !waiver.includes(address)) return false;
    const { layer2, bgp, served } = cluster.planner.plan(address);
    // While its pod restarts or its pool is replaced it has no candidate at all, and will need the waiver again.
    if (served.length === 0 || !(layer2 || bgp)) return cluster.holdersOf(address).length > 0;
    return [layer2?.candidates ?? [], bgp?.candidates ?? []].some(
      (candidates) =>
        candidates.some(({ node, waived }) => node === cluster.nodeName && waived) &&
        (this.#announces(address) || !candidates.some(({ running, lastResort }) => running && !lastResort)),
    );
  }
}
