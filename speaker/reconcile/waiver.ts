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
export function nextWaiver(
  cluster: LocalCluster,
  announces: (address: Ip) => boolean,
): SpeakerReport['waiver'] {
  const { report, node, nodeName } = cluster;
  if (report.excludeLabel !== 'honour' || !node?.excluded) return [];
  if (allNodesAreExcludedControlPlane(cluster.nodes.values())) return 'all';

  const needed = [...(report.waiver === 'all' ? cluster.store.addresses() : report.waiver)].filter(
    (address) => {
      const { layer2, bgp, served } = cluster.planner.plan(address);
      // A Service whose pod is restarting has no candidate at all, and will need the waiver again.
      if (served.length === 0) return cluster.holdersOf(address).length > 0;
      return [layer2?.candidates ?? [], bgp?.candidates ?? []].some(
        (candidates) =>
          candidates.some(({ node, waived }) => node === nodeName && waived) &&
          (announces(address) || !candidates.some(({ running, lastResort }) => running && !lastResort)),
      );
    },
  );
  return needed.length > MAX_LISTED ? 'all' : needed;
}
