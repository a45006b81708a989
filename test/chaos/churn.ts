// What users do meanwhile: they edit Services, move pods, and edit and break the configuration.
import type { KubeObject } from '../lab/harness/api.ts';
import type { Lab, Placement } from '../lab/harness/lab.ts';
import { bgpAdvertisement, pool, type ServiceOptions, service } from '../lab/harness/objects.ts';
import type { Random } from '../sim/world/random.ts';
import { BROKEN } from './observer/cluster.ts';
import { BOTH, CONFIG, NODES, POOLS } from './site.ts';

/** It may be tried many times, while the API server is away. */
export interface Edit {
  readonly kind: string;
  readonly description: string;
  run(lab: Lab): Promise<unknown>;
}

const SLOTS = 12;
const ADDRESS_STEMS: Record<string, Record<string, string>> = {
  tight: { IPv4: '10.1.2.', IPv6: 'fd00:1::2:' },
  elastic: { IPv4: '10.1.3.', IPv6: 'fd00:1::3:' },
  routed: { IPv4: '10.200.0.', IPv6: 'fd00:200::' },
};

const withSpec = (object: KubeObject, spec: KubeObject): KubeObject => ({
  ...object,
  spec: { ...object.spec, ...spec },
});

/** Each is an edit of an object of CONFIG, or a new object. */
const BREAKAGES: Record<string, KubeObject> = {
  'a malformed entry': withSpec(CONFIG.steady, { addresses: ['10.1.1.0-15'] }),
  'an overlap': withSpec(CONFIG.tight, { addresses: POOLS.steady }),
  'a reversed range': withSpec(CONFIG.routed, { addresses: ['10.200.0.7-10.200.0.0'] }),
  'a bad selector': withSpec(CONFIG.l2, {
    nodeSelectors: [{ matchExpressions: [{ key: 'rack', operator: 'In' }] }],
  }),
  'a bad community': withSpec(CONFIG.bgp, { communities: ['64512:99999999'] }),
  'a bad address': withSpec(CONFIG.router, { peerAddress: '10.1.0' }),
  'a new overlap': pool('intruder', ['10.1.0.0/22']),
  'a new bad aggregate': bgpAdvertisement('too-wide', { ipAddressPools: ['routed'], aggregationLength: 8 }),
};

/** Plans edits from the seed and its own earlier plans alone, so that a seed gives the same ones every time. */
export class Churn {
  readonly #random: Random;
  readonly #services = new Map<string, ServiceOptions>();
  #broken: KubeObject | undefined;

  constructor(random: Random) {
    this.#random = random;
  }

  editService(): Edit {
    const random = this.#random;
    const slot = random.integer(1, SLOTS);
    const name = `churn-${slot}`;
    const options = this.#services.get(name);
    if (!options) return this.#write('create', name, this.#newService(slot), this.#pods());
    // The observer does not model edits that break sharing.
    const change = random.pick([
      'pods',
      'pods',
      'delete',
      ...(options.sharingKey ? [] : ['policy', 'request', 'type']),
    ]);
    if (change === 'pods') return this.#write('move the pods of', name, options, this.#pods());
    if (change === 'policy')
      return this.#write('change the policy of', name, {
        ...options,
        policy: options.policy === 'Local' ? 'Cluster' : 'Local',
      });
    if (change === 'request')
      return this.#write('change the request of', name, {
        ...options,
        addresses: this.#request(options, 0.8),
      });
    if (change === 'type') {
      const spec = options.spec ? undefined : { type: 'ClusterIP', externalTrafficPolicy: undefined };
      return this.#write('change the type of', name, { ...options, spec });
    }
    this.#services.delete(name);
    const run = async ({ api }: Lab): Promise<void> => {
      await api.delete('Service', name);
      for (const family of BOTH) await api.delete('EndpointSlice', `${name}-${family.toLowerCase()}`);
    };
    return { kind: 'Service edit', description: `delete ${name}`, run };
  }

  /** A broken object stays so until a later call, so that the cluster has to settle around it. */
  editConfig(): Edit {
    const random = this.#random;
    const broken = this.#broken;
    this.#broken = undefined;
    if (broken) {
      const { kind, metadata } = broken;
      const good = Object.values(CONFIG).find((each) => each.metadata.name === metadata.name);
      const run = (lab: Lab) => (good ? lab.apply(good) : lab.api.delete(kind, metadata.name));
      return { kind: 'configuration repair', description: `repair ${kind} ${metadata.name}`, run };
    }
    if (random.chance(0.5)) {
      const [what, object] = random.pick(Object.entries(BREAKAGES));
      const marked = { ...object, metadata: { ...object.metadata, annotations: { [BROKEN]: what } } };
      this.#broken = marked;
      const description = `break ${object.kind} ${object.metadata.name} with ${what}`;
      return { kind: 'configuration breakage', description, run: (lab) => lab.apply(marked) };
    }
    const elastic = [
      random.pick(['10.1.3.0/29', '10.1.3.0/30', '10.1.3.4/30']),
      random.pick(['fd00:1::3:0/125', 'fd00:1::3:4/126']),
    ];
    const [object, spec] = random.pick<[KubeObject, KubeObject]>([
      [CONFIG.elastic, { addresses: elastic }],
      [CONFIG.elastic, { addresses: elastic }],
      [CONFIG.steady, { autoAssign: random.chance(0.5) }],
      [CONFIG.l2, { interfaces: random.pick([[], ['eth0']]) }],
      [CONFIG.bgp, { communities: [`64512:${random.integer(1, 999)}`] }],
      [CONFIG.monitor, { holdTime: `${random.integer(9, 30)}s` }],
      [CONFIG.bfd, { detectMultiplier: random.integer(3, 6) }],
    ]);
    const description = `edit ${object.kind} ${object.metadata.name}: ${JSON.stringify(spec)}`;
    return { kind: 'configuration edit', description, run: (lab) => lab.apply(withSpec(object, spec)) };
  }

  #newService(slot: number): ServiceOptions {
    const random = this.#random;
    const options: ServiceOptions = {
      pool: random.pick(Object.keys(ADDRESS_STEMS)),
      families: random.pick([['IPv4'], ['IPv4'], ['IPv6'], BOTH]),
      policy: random.pick(['Cluster', 'Local']),
      ports: [1000 + slot],
    };
    if (random.chance(0.7)) return { ...options, addresses: this.#request(options, 0.3) };
    const isLocal = options.policy === 'Local';
    const address = `${ADDRESS_STEMS[options.pool === 'routed' ? 'routed' : 'elastic'].IPv4}${isLocal ? 6 : 7}`;
    const pool = options.pool === 'routed' ? 'routed' : 'elastic';
    return { ...options, pool, families: ['IPv4'], addresses: [address], sharingKey: options.policy };
  }

  #request({ pool = '', families = [] }: ServiceOptions, probability: number): string[] | undefined {
    if (!this.#random.chance(probability)) return undefined;
    return families.map((family) => `${ADDRESS_STEMS[pool][family]}${this.#random.integer(1, 4)}`);
  }

  #pods(): Placement[] {
    if (this.#random.chance(0.08)) return [];
    const states = ['ready', 'ready', 'ready', 'ready', 'serving', 'unready', 'terminating'] as const;
    return this.#random.some(NODES).map((node) => ({ node, state: this.#random.pick(states) }));
  }

  #write(verb: string, name: string, options: ServiceOptions, pods?: readonly Placement[]): Edit {
    this.#services.set(name, options);
    const { pool, families, policy, addresses, sharingKey, spec } = options;
    const words = [spec?.type, pool, families, policy, addresses, sharingKey && 'shared'].filter(Boolean);
    const placed = pods ? `; pods [${pods.map((each) => Object.values(each).join(' '))}]` : '';
    const run = async (lab: Lab): Promise<void> => {
      await lab.apply(service(name, options));
      if (pods) await lab.placePods(name, pods);
    };
    return { kind: 'Service edit', description: `${verb} ${name}: ${words.join(' ')}${placed}`, run };
  }
}
