import {
  EXCLUDE_L2_CONFIG_MAP,
  PROXY_LABEL,
  REBALANCE_CONFIG_MAP,
  SURVEY_CONFIG_MAP,
} from '../../shared/api/names.ts';
import { selects } from '../../shared/api/selector.ts';
import type { Advertisement } from '../../shared/config/model.ts';
import type { Daemon } from '../../shared/kube/daemon.ts';
import { EventRecorder } from '../../shared/kube/events.ts';
import type { Ip } from '../../shared/net/ip.ts';
import type { Protocol } from '../../shared/plan/cluster.ts';
import { addressesUnder, type NodeChange } from '../../shared/plan/node-change.ts';
import type { AddressPlan } from '../../shared/plan/planner.ts';
import type { SpeakerChange } from '../../shared/plan/speaker-change.ts';
import { sleep } from '../../shared/runtime/sleep.ts';
import { DeliveryDriver } from '../delivery/driver.ts';
import { DeliveryEngine } from '../delivery/engine.ts';
import { type BgpEngine, LATECOMERS_MS, type Layer2Engine, type OwnershipChange } from '../engines.ts';
import { RulesEngine } from '../rules/engine.ts';
import { BgpFeed } from './bgp.ts';
import { Diagnosis } from './diagnosis.ts';
import type { ForwardingCheck } from './forwarding.ts';
import { hasLatecomers } from './latecomers.ts';
import { Layer2Feed } from './layer2.ts';
import type { LocalCluster } from './local-cluster.ts';
import { Passwords } from './passwords.ts';
import { AnnouncementRecord } from './record.ts';
import { readExcludedLinks } from './settings.ts';
import { Waiver } from './waiver.ts';

export interface LoopParts {
  readonly daemon: Daemon;
  readonly cluster: LocalCluster;
  readonly layer2: Layer2Engine;
  readonly bgp: BgpEngine;
  readonly forwarding: ForwardingCheck;
  readonly drainDelayMs: number;
  readonly arpInspection: boolean;
  /** This node's report changed, or its Lease was lost. */
  publish(): void;
}

/** Work besides planning addresses. `elections` implies the rest. */
type Chore = 'elections' | 'peers' | 'survey' | 'diagnosis';

/** Addresses planned in one turn of the event loop, so that keepalives and scrapes get theirs. */
const SLICE = 500;
/** How long a starting speaker waits for the first answers of the health check ports. */
const FIRST_CHECKS_MS = 300;
/** How long after a change of the configuration the next object of the same `kubectl apply` may still come. */
const SETTLE_MS = 3000;

/** Watches only mark work as dirty. This one loop plans it from the synced cache and feeds the engines. */
export class Reconciler {
  /** Undefined without --host-rules. */
  readonly rules: RulesEngine | undefined;
  readonly #parts: LoopParts;
  readonly #cluster: LocalCluster;
  readonly #events: EventRecorder;
  readonly #layer2: Layer2Feed;
  readonly #bgp: BgpFeed;
  readonly #passwords: Passwords;
  readonly #record: AnnouncementRecord;
  readonly #diagnosis: Diagnosis;
  readonly #waiver: Waiver;
  readonly #delivery: DeliveryEngine | undefined;
  readonly #dirty = new Set<Ip>();
  /** Advertisements that select or prefer other nodes than before. */
  readonly #reselecting = new Set<Advertisement>();
  readonly #chores = new Set<Chore>();
  #state: 'starting' | 'running' | 'stopped' = 'starting';
  #turn: NodeJS.Immediate | undefined;
  #settling: NodeJS.Timeout | undefined;
  #gathering: NodeJS.Timeout | undefined;

  /** The cache must be synced. */
  constructor(parts: LoopParts) {
    const { daemon, cluster, drainDelayMs } = parts;
    this.#parts = parts;
    this.#cluster = cluster;
    this.#events = new EventRecorder(
      daemon.client,
      { component: 'metallb-speaker', host: cluster.nodeName },
      daemon.log,
    );
    this.#layer2 = new Layer2Feed(cluster, parts.layer2);
    this.#bgp = new BgpFeed(cluster, parts.bgp, {
      drainDelayMs,
      revisit: (addresses) => this.#revisit(addresses),
    });
    this.#passwords = new Passwords(daemon, () => this.#schedule('peers', 'diagnosis'));
    this.#record = new AnnouncementRecord(daemon, cluster, this.#events, this.#bgp.announced);
    this.#diagnosis = new Diagnosis(daemon, cluster, this.#events);
    this.#delivery =
      cluster.report.delivery &&
      new DeliveryEngine({
        view: cluster,
        driver: new DeliveryDriver(daemon.log),
        metrics: daemon.metrics,
        before: cluster.report.delivery,
        onChange: (delivery) => cluster.amendReport({ delivery }),
      });
    this.rules =
      cluster.report.hostRules &&
      new RulesEngine({
        view: cluster,
        log: daemon.log,
        shortensRetry: !parts.arpInspection,
        announcesAny: () => this.#record.owned.size + this.#bgp.announced.size > 0,
        revisit: (addresses) => this.#revisit(addresses),
      });
    this.#waiver = new Waiver(
      cluster,
      (address) => this.#record.owned.has(address) || this.#bgp.announced.has(address),
    );
  }

  /** Hands the engines the whole desired state, and only then lets them act. */
  async start(sameBoot: boolean): Promise<void> {
    const { store } = this.#cluster;
    this.#listen();
    for (const [node, view] of store.speakers)
      if (node !== this.#cluster.nodeName) this.#cluster.setSpeaker(node, view);
    for (const key of store.services.keys()) this.#trackForwarding(key);
    this.#parts.forwarding.report();
    await this.#applyExcludedLinks();
    for (let ms = 0; ms < FIRST_CHECKS_MS && this.#parts.forwarding.checking; ms += 10) await sleep(10);
    if (this.#isStopped()) return;

    this.#layer2.refreshMoves();
    this.#chores.add('elections');
    this.#bgp.resuming = sameBoot;
    this.#planAll();
    this.#bgp.resuming = false;
    await this.rules?.start();
    if (this.#isStopped()) return;
    this.#state = 'running';
    // Or the first speaker up would take every address, and keep it.
    if (hasLatecomers(this.#cluster)) {
      this.#parts.layer2.awaitPeers(true);
      this.#gathering = setTimeout(() => this.#endGathering(), LATECOMERS_MS);
    }
    this.#parts.layer2.confirmViewWith(async () => {
      await store.confirm();
      if (this.#state === 'running') this.#planAll();
    });
    this.#layer2.begin();
    this.#parts.bgp.begin();
    this.#record.begin();
    this.#delivery?.begin();
    this.#schedule();
  }

  /** Acts on the report's departure at once. */
  depart(): void {
    this.#parts.layer2.depart();
    this.#planAll();
  }

  #planAll(): void {
    do this.#work();
    while (this.#dirty.size > 0);
  }

  onOwnership(changes: readonly OwnershipChange[]): void {
    this.#record.onOwnership(changes);
    for (const { address } of changes) this.#waiver.revisit(address);
    this.#schedule();
  }

  stop(): void {
    this.#state = 'stopped';
    clearImmediate(this.#turn);
    clearTimeout(this.#settling);
    clearTimeout(this.#gathering);
    this.#delivery?.stop();
    for (const part of [this.#bgp, this.#passwords, this.#record, this.#diagnosis, this.#events]) part.stop();
  }

  #isStopped(): boolean {
    return this.#state === 'stopped';
  }

  #listen(): void {
    const cluster = this.#cluster;
    cluster.onSpeakerChange = (node, change) => this.#onSpeakerChange(node, change);
    cluster.store.listener = {
      onService: (key, _view, previous) => {
        this.#revisit(previous?.addresses ?? []);
        this.#revisitService(key);
        this.#record.revisit('layer2', key);
        this.#record.revisit('bgp', key);
      },
      onEndpoints: (key) => this.#revisitService(key),
      onStatus: (protocol, key) => this.#state === 'running' && this.#record.revisit(protocol, key),
      onConfig: () => this.#onConfig(),
      onNode: (name, change) => this.#onNodeChange(name, change),
      onSpeaker: (node, view) => {
        if (node !== cluster.nodeName) cluster.setSpeaker(node, view);
        else if (!view) this.#parts.publish();
      },
      onConfigMap: (name) => {
        if (name === SURVEY_CONFIG_MAP) this.#schedule('survey');
        if (name === REBALANCE_CONFIG_MAP) this.#revisit(this.#layer2.refreshMoves());
        if (name === EXCLUDE_L2_CONFIG_MAP) void this.#applyExcludedLinks();
      },
    };
  }

  #endGathering(): void {
    clearTimeout(this.#gathering);
    this.#gathering = undefined;
    this.#parts.layer2.awaitPeers(false);
  }

  #onConfig(): void {
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settling = undefined;
      this.#revisit(this.#cluster.store.addresses());
    }, SETTLE_MS);
    this.#schedule('elections');
  }

  #onNodeChange(node: string, { everything, advertisements }: NodeChange): void {
    const cluster = this.#cluster;
    if (node === cluster.nodeName) this.#parts.forwarding.report();
    this.#schedule(everything ? 'elections' : 'peers', 'diagnosis');
    if (advertisements.length === 0) return;
    cluster.discardPlanner();
    for (const advertisement of advertisements) this.#reselecting.add(advertisement);
    this.#schedule('survey');
  }

  #onSpeakerChange(node: string, { everything, serviceKeys }: SpeakerChange): void {
    if (everything) this.#schedule('elections');
    for (const key of serviceKeys) this.#revisitService(key);
    if (node === this.#cluster.nodeName) this.#parts.publish();
    this.#schedule(node === this.#cluster.nodeName ? 'diagnosis' : 'peers');
  }

  #revisitService(key: string): void {
    this.#trackForwarding(key);
    for (const address of this.#cluster.store.services.get(key)?.addresses ?? []) {
      this.#delivery?.noteChanged(address);
      // The families of a Service keep together, so a change on a shared address reaches its holders' others.
      for (const { addresses } of this.#cluster.holdersOf(address)) this.#revisit(addresses);
    }
  }

  #trackForwarding(key: string): void {
    const { store, nodeName } = this.#cluster;
    const service = store.services.get(key);
    // Another proxy need not open the health check port, and kube-proxy's counts no terminating pod, though it uses one.
    const pods = service?.local && !(PROXY_LABEL in service.labels) ? store.endpointsOf(key) : undefined;
    const here = pods?.usable.has(nodeName) && !pods.terminatingOnly;
    this.#parts.forwarding.track(key, here ? service?.healthCheckNodePort : undefined);
  }

  #revisit(addresses: Iterable<Ip>): void {
    for (const address of addresses) this.#dirty.add(address);
    this.#schedule();
  }

  #schedule(...chores: Chore[]): void {
    for (const chore of chores) this.#chores.add(chore);
    if (chores.includes('elections')) this.#cluster.discardPlanner();
    if (this.#state !== 'running') return;
    this.#turn ??= setImmediate(() => {
      this.#turn = undefined;
      this.#work();
      if (this.#dirty.size > 0) this.#schedule();
    });
  }

  #work(): void {
    const cluster = this.#cluster;
    const chores = new Set(this.#chores);
    const due = (chore: Chore): boolean => chores.has(chore) || chores.has('elections');
    this.#chores.clear();
    if (due('elections')) for (const address of cluster.store.addresses()) this.#dirty.add(address);
    else for (const address of addressesUnder(cluster.store, this.#reselecting)) this.#dirty.add(address);
    this.#reselecting.clear();
    if (due('peers')) this.#refreshPeers();
    if (due('peers') || due('diagnosis')) this.rules?.refresh();
    this.#planSlice();
    if (due('survey')) this.#layer2.refreshSurvey();
    if (this.#dirty.size === 0) cluster.amendReport({ waiver: this.#waiver.next() });
    if (this.#gathering && this.#dirty.size === 0 && !hasLatecomers(cluster)) this.#endGathering();
    if (due('diagnosis')) this.#diagnosis.refresh();
  }

  #planSlice(): void {
    const cluster = this.#cluster;
    const plans: AddressPlan[] = [];
    for (const address of this.#dirty) {
      this.#dirty.delete(address);
      this.#waiver.revisit(address);
      const plan = cluster.planner.plan(address);
      // Only the controller takes an address away. Until it does, one whose pool vanished stays as it is.
      if (!plan.pool && cluster.holdersOf(address).length > 0) continue;
      if (plans.push(plan) === SLICE) break;
    }
    // An address that has just lost its advertisement may be about to get another, and goes on meanwhile.
    const settled = (protocol: Protocol): AddressPlan[] =>
      plans.filter((plan) => !this.#settling || plan[protocol] || plan.served.length === 0);
    this.#layer2.apply(settled('layer2'));
    for (const plan of settled('bgp')) this.#bgp.apply(plan);
    if (this.rules)
      for (const plan of new Set([...settled('layer2'), ...settled('bgp')])) this.rules.apply(plan);
    for (const { key } of plans.flatMap(({ address }) => cluster.holdersOf(address))) {
      this.#record.revisit('layer2', key);
      this.#record.revisit('bgp', key);
    }
    this.#parts.daemon.updates.total += plans.length;
  }

  #refreshPeers(): void {
    const { config, node } = this.#cluster;
    const selecting = config.peers.filter(({ nodeSelectors }) => node && selects(nodeSelectors, node.labels));
    const { peers, faults } = this.#passwords.resolve(selecting);
    this.#diagnosis.peerFaults = faults;
    this.#parts.bgp.setPeers(peers);
    this.#layer2.refreshPeers();
  }

  async #applyExcludedLinks(): Promise<void> {
    const patterns = await readExcludedLinks(this.#cluster.store.configMap(EXCLUDE_L2_CONFIG_MAP));
    if (patterns.ok) this.#parts.layer2.excludeLinks(patterns.value);
    this.#diagnosis.settingsError = patterns.ok ? undefined : patterns.error;
    this.#schedule('diagnosis');
  }
}
