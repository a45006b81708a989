import { ALLOCATED_CONDITION, ANNOUNCED_CONDITION } from '../shared/api/names.ts';
import type { ServiceView } from '../shared/api/service.ts';
import type { Pool } from '../shared/config/model.ts';
import { FAMILIES, type Family } from '../shared/net/ip.ts';
import type { Metrics, Sample } from '../shared/observe/metrics.ts';
import type { Allocator } from '../shared/plan/allocation/allocator.ts';
import type { Cluster } from '../shared/plan/cluster.ts';
import { conditionOf } from './reconcile/status.ts';
import { capacityOf } from './upkeep/pool-status.ts';

/** Undefined on a replica that does not lead, which then reports no pool or Service, so that sums are right. */
type Leading = () => Allocator | undefined;

function registerPoolMetrics(metrics: Metrics, leading: Leading): void {
  const perPool = (
    name: string,
    help: string,
    families: readonly Family[],
    count: (allocator: Allocator, pool: Pool, family: Family) => number,
  ): void =>
    metrics.gauge({ name: `metallb_allocator_${name}`, help, labelNames: ['pool'] }, () => {
      const allocator = leading();
      if (!allocator) return [];
      return allocator.inputs.config.pools.map(
        (pool): Sample<'pool'> => [
          { pool: pool.name },
          families.reduce((sum, family) => sum + count(allocator, pool, family), 0),
        ],
      );
    });
  for (const [prefix, what, families] of [
    ['', 'Addresses', FAMILIES],
    ['ipv4_', 'IPv4 addresses', [4]],
    ['ipv6_', 'IPv6 addresses', [6]],
  ] as const) {
    perPool(`${prefix}addresses_total`, `${what} in the pool.`, families, (_, pool, family) =>
      Number(capacityOf(pool, family)),
    );
    perPool(
      `${prefix}addresses_in_use_total`,
      `${what} that Services hold.`,
      families,
      (allocator, pool, family) => allocator.heldCount(pool, family),
    );
  }
}

/** These read the conditions, so that a metric and `kubectl describe` never disagree. */
function registerServiceMetrics(metrics: Metrics, leading: Leading): void {
  const services = (): ServiceView[] =>
    leading()
      ?.services()
      .filter(({ ours }) => ours) ?? [];
  const holds = (service: ServiceView, type: string): boolean =>
    conditionOf(service, type)?.status === 'True';
  const failing = (candidates: readonly ServiceView[], type: string): Sample<'service' | 'reason'>[] =>
    candidates.flatMap((service) => {
      const condition = conditionOf(service, type);
      return condition?.status === 'False'
        ? [[{ service: service.key, reason: condition.reason }, 1] as const]
        : [];
    });

  metrics.gauge(
    {
      name: 'hailer_services',
      help: 'LoadBalancer Services, by their conditions.',
      labelNames: ['allocated', 'announced'],
    },
    () => {
      const all = services();
      return (leading() ? [true, false] : []).flatMap((allocated) =>
        [true, false].map((announced): Sample<'allocated' | 'announced'> => {
          const fits = (service: ServiceView): boolean =>
            holds(service, ALLOCATED_CONDITION) === allocated &&
            holds(service, ANNOUNCED_CONDITION) === announced;
          return [{ allocated: String(allocated), announced: String(announced) }, all.filter(fits).length];
        }),
      );
    },
  );
  const labelNames = ['service', 'reason'] as const;
  metrics.gauge(
    {
      name: 'hailer_service_waiting',
      help: '1 for a Service that lacks the addresses it asks for.',
      labelNames,
    },
    () => failing(services(), ALLOCATED_CONDITION),
  );
  metrics.gauge(
    {
      name: 'hailer_service_unannounced',
      help: '1 for a Service whose address is not announced.',
      labelNames,
    },
    () =>
      failing(
        services().filter(({ addresses }) => addresses.length > 0),
        ANNOUNCED_CONDITION,
      ),
  );
}

/** The label is not `node`, which scrape jobs often set to the controller's own. */
function registerSpeakerMetrics(metrics: Metrics, leading: Leading, { nodes, speakers }: Cluster): void {
  metrics.gauge(
    {
      name: 'hailer_speaker_up',
      help: "1 while a node's speaker renews its Lease.",
      labelNames: ['speaker'],
    },
    () =>
      (leading() ? [...speakers.values()] : [])
        .filter(({ node }) => nodes.has(node))
        .map(({ node, alive }): Sample<'speaker'> => [{ speaker: node }, Number(alive)]),
  );
}

export function registerMetrics(metrics: Metrics, leading: Leading, cluster: Cluster): void {
  metrics.gauge({ name: 'hailer_controller_leader', help: '1 on the replica that leads.' }, () => [
    [{}, Number(leading() !== undefined)],
  ]);
  registerPoolMetrics(metrics, leading);
  registerServiceMetrics(metrics, leading);
  registerSpeakerMetrics(metrics, leading, cluster);
}
