import { isDeepStrictEqual } from 'node:util';
import { type Damage, damageInConfigMap, damageInLease } from '../api/damage.ts';
import { type Endpoints, type SliceView, usableEndpoints, viewSlice } from '../api/endpoints.ts';
import { labelValue } from '../api/label-value.ts';
import { LEASE_DIGEST_CONFIG_MAP, leaseDigest } from '../api/lease-digest.ts';
import { ACCEPTED_CONFIG_MAP, SPEAKER_LEASE_LABEL, STATUS_NODE_LABEL } from '../api/names.ts';
import { type NodeView, viewNode } from '../api/node.ts';
import { nodeDigest } from '../api/node-checkpoint.ts';
import type { KubeObject, ObjectMeta } from '../api/objects.ts';
import type { SpeakerView } from '../api/report.ts';
import * as api from '../api/resources.ts';
import type { Labels } from '../api/selector.ts';
import { concernsAllocation, type RawService, type ServiceView, viewService } from '../api/service.ts';
import { type StatusView, viewStatus } from '../api/service-status.ts';
import { type SpeakerLease, viewSpeakerLease } from '../api/speaker-lease.ts';
import { type AcceptedSpecs, NOTHING_ACCEPTED, readAccepted } from '../config/accepted.ts';
import type { Config, ConfigObject } from '../config/model.ts';
import { viewConfigObject } from '../config/object.ts';
import { type Resolution, resolveConfig } from '../config/resolve.ts';
import type { Ip } from '../net/ip.ts';
import type { Cluster, Protocol } from '../plan/cluster.ts';
import { type NodeChange, nodeChange } from '../plan/node-change.ts';
import { GroupIndex } from '../runtime/group-index.ts';
import { compareText } from '../runtime/words.ts';
import type { Source } from './informer.ts';

export interface Scope {
  readonly namespace: string;
  readonly lbClass: string | undefined;
  /** Set by a speaker, which reads less: only its namespace's configuration and its own BGP statuses. */
  readonly node?: string;
}

/** Told after the store has changed. Handlers only mark work as dirty. */
export interface StoreListener {
  onService?(key: string, view: ServiceView | undefined, previous: ServiceView | undefined): void;
  onEndpoints?(serviceKey: string): void;
  onStatus?(protocol: Protocol, serviceKey: string): void;
  onConfig?(): void;
  /** A label that changes no selector's answer is not told. */
  onNode?(name: string, change: NodeChange): void;
  /** Its report or its liveness changed; a plain renewal is not told. */
  onSpeaker?(node: string, view: SpeakerView | undefined, previous: SpeakerView | undefined): void;
  onNamespace?(name: string): void;
  onConfigMap?(name: string): void;
}

/** How far apart clocks may be before a Lease that is seen for the first time is misjudged. */
const CLOCK_SKEW_MS = 60_000;
/** How long a running speaker has to put its deleted Lease back, which it does at its next renewal at the latest. */
const RESTORE_MS = 15_000;

interface LeaseTimer {
  /** How much longer it holds without a renewal. */
  leftMs: number;
  readonly durationMs: number;
  readonly deleted: boolean;
}

interface ConfigMapView {
  readonly metadata: ObjectMeta;
  readonly data: Labels;
  readonly damage: Damage | undefined;
}

function byAge(a: ServiceView, b: ServiceView): number {
  return a.createdAtMs - b.createdAtMs || compareText(a.key, b.key);
}

/** What Hailer knows of a cluster, with its indexes. It does no I/O: informers or one-off lists fill `sources`. */
export class ClusterStore implements Cluster {
  readonly services = new Map<string, ServiceView>();
  readonly nodes = new Map<string, NodeView>();
  readonly speakers = new Map<string, SpeakerView>();
  /** Their labels. Empty in a speaker. */
  readonly namespaces = new Map<string, Labels>();
  readonly statuses: Readonly<Record<Protocol, Map<string, StatusView>>> = {
    layer2: new Map(),
    bgp: new Map(),
  };
  /** By kind and key. */
  readonly damaged = new Map<string, Damage>();
  readonly sources: readonly Source[];
  listener: StoreListener = {};
  /** Told once for as long as an object's damage stays the same. */
  onDamage: (damage: Damage) => void = () => undefined;

  readonly #scope: Scope;
  readonly #holders = new GroupIndex<Ip, ServiceView>();
  readonly #slices = new GroupIndex<string, SliceView>();
  readonly #statuses = {
    layer2: new GroupIndex<string, StatusView>(),
    bgp: new GroupIndex<string, StatusView>(),
  };
  readonly #configObjects = api.CONFIG_RESOURCES.map((resource) => ({
    resource,
    items: new Map<string, ConfigObject>(),
  }));
  readonly #configMaps = new Map<string, ConfigMapView>();
  readonly #leases = new Map<string, LeaseTimer>();
  /** Outlives the deletion of its ConfigMap, since it may hold specs that exist nowhere else. */
  #storedSpecs = NOTHING_ACCEPTED;
  #leaseDigest: string | undefined;
  #nodeDigest: string | undefined;
  #resolved: Resolution | undefined;

  constructor(scope: Scope) {
    this.#scope = scope;
    this.sources = [
      this.#serviceSource(),
      this.#sliceSource(),
      this.#leaseSource(),
      this.#statusSource('layer2'),
      this.#statusSource('bgp'),
      ...this.#configSources(),
      ...this.#plainSources(),
    ];
  }

  get config(): Config {
    return this.#resolve().config;
  }

  /** What the ConfigMap of accepted specs should hold now. */
  get accepted(): AcceptedSpecs {
    return this.#resolve().accepted;
  }

  get configObjects(): ConfigObject[] {
    return this.#configObjects.flatMap(({ items }) => [...items.values()]);
  }

  /** Of who is alive in this store's own view. */
  get leaseDigest(): string {
    this.#leaseDigest ??= leaseDigest(this.speakers.values());
    return this.#leaseDigest;
  }

  get nodeDigest(): string {
    this.#nodeDigest ??= nodeDigest(this.nodes);
    return this.#nodeDigest;
  }

  /** Every address that a Service of ours holds. */
  addresses(): Iterable<Ip> {
    return this.#holders.keys();
  }

  holdersOf(address: Ip): readonly ServiceView[] {
    return this.#holders.get(address).toSorted(byAge);
  }

  endpointsOf(serviceKey: string): Endpoints {
    return usableEndpoints(this.#slices.get(serviceKey), this.services.get(serviceKey)?.uid);
  }

  statusesOf(protocol: Protocol, serviceKey: string): readonly StatusView[] {
    return this.#statuses[protocol].get(serviceKey);
  }

  /** The data of a ConfigMap in Hailer's namespace. */
  configMap(name: string): Labels | undefined {
    return this.#configMaps.get(`${this.#scope.namespace}/${name}`)?.data;
  }

  /** For an update, which then fails unless `configMap` is current. */
  configMapMetadata(name: string): ObjectMeta | undefined {
    return this.#configMaps.get(`${this.#scope.namespace}/${name}`)?.metadata;
  }

  /** Resolves once it holds what the API server had at the call, as far as it ever will. */
  async confirm(): Promise<void> {}

  /** Leases age by the time spent watching them, never by comparing clocks. */
  ageLeases(watchedMs: number): void {
    for (const [node, lease] of this.#leases) {
      lease.leftMs -= watchedMs;
      const speaker = this.speakers.get(node);
      if (lease.leftMs > 0 || !speaker?.alive) continue;
      if (lease.deleted) this.#forgetSpeaker(node);
      else this.#setSpeaker(node, { ...speaker, alive: false });
    }
  }

  leaseExpiresWithin(ms: number): boolean {
    return [...this.#leases.values()].some(({ leftMs }) => leftMs > 0 && leftMs <= ms);
  }

  leaseHasLessThan(share: number, node: string): boolean {
    const lease = this.#leases.get(node);
    return lease !== undefined && lease.leftMs < share * lease.durationMs;
  }

  /** Leaves no Lease more than this share of its duration. */
  shortenLeases(share: number): void {
    for (const lease of this.#leases.values())
      lease.leftMs = Math.min(lease.leftMs, share * lease.durationMs);
  }

  /** Nobody can renew while the API server is away, so live speakers get their whole time again. */
  excuseLeases(): void {
    for (const lease of this.#leases.values()) if (lease.leftMs > 0) lease.leftMs = lease.durationMs;
  }

  protected onDigest(): void {}

  #resolve(): Resolution {
    this.#resolved ??= resolveConfig(this.#scope.namespace, this.configObjects, this.#storedSpecs);
    return this.#resolved;
  }

  #configChanged(): void {
    this.#resolved = undefined;
    this.listener.onConfig?.();
  }

  #setDamage(key: string, damage: Damage | undefined): void {
    if (!damage) this.damaged.delete(key);
    else if (!isDeepStrictEqual(damage, this.damaged.get(key))) {
      this.damaged.set(key, damage);
      this.onDamage(damage);
    }
  }

  #setSpeaker(node: string, view: SpeakerView | undefined): void {
    const previous = this.speakers.get(node);
    if (isDeepStrictEqual(view, previous)) return;
    if (view) this.speakers.set(node, view);
    else this.speakers.delete(node);
    if (view?.alive !== previous?.alive) this.#leaseDigest = undefined;
    this.listener.onSpeaker?.(node, view, previous);
  }

  #forgetSpeaker(node: string): void {
    this.#leases.delete(node);
    this.#setSpeaker(node, undefined);
  }

  /** To drop a running speaker at once would move all of its addresses. A speaker hears of its own at once. */
  #leaseDeleted({ node, report }: SpeakerLease): void {
    const runs = this.speakers.get(node)?.alive && report.state === 'running';
    if (!runs || node === this.#scope.node) this.#forgetSpeaker(node);
    else this.#leases.set(node, { leftMs: RESTORE_MS, durationMs: RESTORE_MS, deleted: true });
  }

  #serviceSource(): Source<RawService, ServiceView> {
    const { lbClass, node } = this.#scope;
    return {
      target: { resource: api.SERVICES },
      items: this.services,
      view: (raw) => {
        const view = viewService(raw, lbClass);
        if (node === undefined) return concernsAllocation(view) ? view : undefined;
        // What only the controller needs is blanked, so that a condition's update is no change to a speaker.
        const announceable = view.ours && view.addresses.length > 0;
        return announceable ? { ...view, ...CONTROLLER_ONLY } : undefined;
      },
      onChange: (key, view, previous) => {
        if (previous?.ours) for (const address of previous.addresses) this.#holders.remove(address, previous);
        if (view?.ours) for (const address of new Set(view.addresses)) this.#holders.add(address, view);
        this.listener.onService?.(key, view, previous);
      },
    };
  }

  #sliceSource(): Source<Parameters<typeof viewSlice>[0], SliceView> {
    return {
      target: { resource: api.ENDPOINT_SLICES, labelSelector: '!service.kubernetes.io/headless' },
      items: new Map(),
      view: viewSlice,
      onChange: (_key, view, previous) =>
        regroup(this.#slices, view, previous, (serviceKey) => this.listener.onEndpoints?.(serviceKey)),
    };
  }

  #statusSource(protocol: Protocol): Source<KubeObject, StatusView> {
    const { namespace, node } = this.#scope;
    const ownOnly = protocol === 'bgp' && node !== undefined;
    return {
      target: {
        resource: protocol === 'bgp' ? api.BGP_STATUSES : api.L2_STATUSES,
        namespace,
        labelSelector: ownOnly ? `${STATUS_NODE_LABEL}=${labelValue(node)}` : undefined,
      },
      items: this.statuses[protocol],
      view: viewStatus,
      onChange: (_key, view, previous) =>
        regroup(this.#statuses[protocol], view, previous, (key) => this.listener.onStatus?.(protocol, key)),
    };
  }

  #leaseSource(): Source<KubeObject, { readonly lease?: SpeakerLease; readonly damage?: Damage }> {
    return {
      target: { resource: api.LEASES, namespace: this.#scope.namespace, labelSelector: SPEAKER_LEASE_LABEL },
      items: new Map(),
      view: (raw) => {
        const lease = viewSpeakerLease(raw);
        return lease ? { lease } : { damage: damageInLease(raw) };
      },
      onChange: (key, { lease, damage } = {}, { lease: previous } = {}) => {
        this.#setDamage(`Lease ${key}`, damage);
        if (lease) {
          const { node, report, durationMs, renewedAtMs } = lease;
          const alive = this.#leases.has(node) || Date.now() - renewedAtMs < durationMs + CLOCK_SKEW_MS;
          this.#leases.set(node, { leftMs: alive ? durationMs : 0, durationMs, deleted: false });
          this.#setSpeaker(node, { node, alive, report });
        } else if (previous) this.#leaseDeleted(previous);
      },
    };
  }

  #configSources(): Source<KubeObject, ConfigObject>[] {
    const { namespace, node } = this.#scope;
    return this.#configObjects.map(({ resource, items }) => ({
      target: { resource, namespace: node === undefined ? undefined : namespace },
      items,
      view: (raw) => viewConfigObject(resource.kind, raw),
      onChange: () => this.#configChanged(),
    }));
  }

  #plainSources(): Source[] {
    const { namespace, node } = this.#scope;
    const nodes: Source<KubeObject, NodeView> = {
      target: { resource: api.NODES },
      items: this.nodes,
      view: viewNode,
      onChange: (name, view, previous) => {
        this.#nodeDigest = undefined;
        const change = nodeChange(this, view, previous);
        if (change) this.listener.onNode?.(name, change);
      },
    };
    const configMaps: Source<KubeObject & { data?: Labels }, ConfigMapView> = {
      target: { resource: api.CONFIG_MAPS, namespace },
      items: this.#configMaps,
      view: (raw) =>
        /^(hailer|metallb)-/.test(raw.metadata.name)
          ? {
              metadata: { ...raw.metadata, managedFields: undefined },
              data: raw.data ?? {},
              damage: damageInConfigMap(raw),
            }
          : undefined,
      onChange: (key, view) => {
        this.#setDamage(`ConfigMap ${key}`, view?.damage);
        const name = key.slice(namespace.length + 1);
        if (name === ACCEPTED_CONFIG_MAP) {
          if (view) this.#storedSpecs = readAccepted(view.data);
          if (this.#resolved?.restsOnAccepted) this.#configChanged();
        }
        if (name === LEASE_DIGEST_CONFIG_MAP) this.onDigest();
        this.listener.onConfigMap?.(name);
      },
    };
    const namespaces: Source<KubeObject, Labels> = {
      target: { resource: api.NAMESPACES },
      items: this.namespaces,
      view: ({ metadata }) => metadata.labels ?? {},
      onChange: (name) => this.listener.onNamespace?.(name),
    };
    return node === undefined ? [nodes, configMaps, namespaces] : [nodes, configMaps];
  }
}

const CONTROLLER_ONLY = {
  resourceVersion: '',
  annotations: {},
  selector: {},
  conditions: [],
  ingressManager: undefined,
} as const satisfies Partial<ServiceView>;

function regroup<View extends { readonly serviceKey: string }>(
  index: GroupIndex<string, View>,
  view: View | undefined,
  previous: View | undefined,
  notify: (serviceKey: string) => void,
): void {
  if (previous) index.remove(previous.serviceKey, previous);
  if (view) index.add(view.serviceKey, view);
  if (previous && previous.serviceKey !== view?.serviceKey) notify(previous.serviceKey);
  if (view) notify(view.serviceKey);
}
