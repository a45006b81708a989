import { isDeepStrictEqual } from 'node:util';
import { SURVEY_CONFIG_MAP } from '../../shared/api/names.ts';
import { CONFIG_MAPS } from '../../shared/api/resources.ts';
import { MANAGED_BY_HAILER } from '../../shared/api/service-status.ts';
import type { Config, Pool } from '../../shared/config/model.ts';
import { advertisementsOf, poolContains } from '../../shared/config/pool.ts';
import { type Outcome, WorkQueue } from '../../shared/kube/work-queue.ts';
import { FAMILIES, type Family, familyOf, type Ip } from '../../shared/net/ip.ts';
import type { Allocator } from '../../shared/plan/allocation/allocator.ts';
import type { Grant } from '../../shared/plan/allocation/decision.ts';
import type { Planner } from '../../shared/plan/planner.ts';
import type { Context } from '../context.ts';

const ADDRESSES_AHEAD = 8;
const MAX_TAKEN_PER_POOL = 512;
const ANSWER_WAIT_MS = 1000;
/** A pool's advertisement is usually the next object in the same file. */
const ADVERTISEMENT_WAIT_MS = 250;

type Use = 'layer2' | 'bgp' | 'unadvertised';

interface Newness {
  readonly ranges: Pool['ranges'];
  readonly use: Use;
  readonly untilMs: number;
  readonly answered: Set<Family>;
}

function useOf({ name }: Pool, { l2Advertisements, bgpAdvertisements }: Config): Use {
  if (advertisementsOf(l2Advertisements, name).length > 0) return 'layer2';
  return advertisementsOf(bgpAdvertisements, name).length > 0 ? 'bgp' : 'unadvertised';
}

/** What speakers should check. Taken addresses stay on the list, or nobody would see them become free. */
export function addressesToSurvey(allocator: Allocator): Record<string, Ip[]> {
  const { config, foreignAddresses } = allocator.inputs;
  const taken = [...foreignAddresses.keys()]
    .filter((address) => allocator.holdersOf(address).length === 0)
    .sort();
  return Object.fromEntries(
    config.pools
      .filter((pool) => useOf(pool, config) === 'layer2')
      .map((pool) => [
        pool.name,
        [
          ...FAMILIES.flatMap((family) => allocator.upcoming(pool, family, ADDRESSES_AHEAD)),
          ...taken.filter((address) => poolContains(pool, address)).slice(0, MAX_TAKEN_PER_POOL),
        ],
      ]),
  );
}

/** Asks speakers whether other hosts use the addresses that come next, and holds a new pool until they answer. */
export class Survey {
  readonly #context: Context;
  readonly #allocator: Allocator;
  readonly #planner: () => Planner;
  readonly #queue = new WorkQueue({ perSecond: 2, burst: 8, concurrency: 1 }, () => this.#publish());
  #pools = new Map<string, Newness>();
  #wanted: string | undefined;

  constructor(context: Context, allocator: Allocator, planner: () => Planner) {
    this.#context = context;
    this.#allocator = allocator;
    this.#planner = planner;
  }

  /** To be called whenever the allocator has new inputs. */
  configured(nowMs: number): void {
    const { config } = this.#allocator.inputs;
    this.#pools = new Map(
      config.pools.map((pool): [string, Newness] => {
        const known = this.#pools.get(pool.name);
        const use = useOf(pool, config);
        if (known?.use === use && isDeepStrictEqual(known.ranges, pool.ranges)) return [pool.name, known];
        const waitMs = { layer2: ANSWER_WAIT_MS, unadvertised: ADVERTISEMENT_WAIT_MS, bgp: 0 }[use];
        return [pool.name, { ranges: pool.ranges, use, untilMs: nowMs + waitMs, answered: new Set() }];
      }),
    );
    this.changed();
  }

  /** The free addresses may be others now. */
  changed(): void {
    this.#wanted = undefined;
    this.republish();
  }

  /** Unless the ConfigMap holds what it should. */
  republish(): void {
    this.#queue.add('');
  }

  /** Until when an address must wait for the speakers' first answer about its pool. */
  holdUntilMs({ pool, address, origin }: Grant, nowMs: number): number {
    const newness = pool && this.#pools.get(pool.name);
    if (!pool || origin !== 'chosen' || !newness || nowMs >= newness.untilMs) return 0;
    if (newness.answered.has(familyOf(address)) || this.#allocator.holdersOf(address).length > 0) return 0;

    const speakers = [...this.#context.store.speakers.values()].filter(
      ({ alive, report }) => alive && report.state === 'running',
    );
    if (newness.use !== 'layer2') return speakers.length > 0 ? newness.untilMs : 0;
    if (speakers.some(({ report }) => report.survey.free.includes(address))) {
      newness.answered.add(familyOf(address));
      return 0;
    }
    const surveyors = this.#planner().surveyors(pool.name, address);
    return speakers.some(({ node }) => surveyors.some((each) => each.node === node)) ? newness.untilMs : 0;
  }

  stop(): void {
    this.#queue.stop();
  }

  async #publish(): Promise<Outcome> {
    const { client, store, namespace, mayWrite, failed } = this.#context;
    this.#wanted ??= JSON.stringify(addressesToSurvey(this.#allocator));
    const data = { addresses: this.#wanted };
    const stored = store.configMap(SURVEY_CONFIG_MAP);
    if (data.addresses === (stored?.addresses ?? '{}')) return 'idle';
    if (!mayWrite()) return 'retry';
    const target = { resource: CONFIG_MAPS, namespace, name: SURVEY_CONFIG_MAP };
    const result = stored
      ? await client.mergePatch(target, { data })
      : await client.create(target, { metadata: { name: target.name, labels: MANAGED_BY_HAILER }, data });
    return result.ok ? 'done' : failed(`ConfigMap ${SURVEY_CONFIG_MAP}`, result.error);
  }
}
