import { LEASE_CHANGED, LEASE_DIGEST_CONFIG_MAP, leaseDigest, PUNCTUAL_SHARE } from '../api/lease-digest.ts';
import { SPEAKER_LEASE_LABEL } from '../api/names.ts';
import { type NodeView, type RawNode, viewNode } from '../api/node.ts';
import { MIN_NODES_FOR_CHECKPOINT, type NodeCheckpoint, readCheckpoint } from '../api/node-checkpoint.ts';
import { LEASES, NODES, type Resource, SERVICES } from '../api/resources.ts';
import type { ApiErrorLog } from './api-errors.ts';
import type { KubeClient } from './client.ts';
import { Informer } from './informer.ts';
import { isFresh, type LeaseWatch, stepLeaseWatch, WATCHING_ALL } from './lease-watch.ts';
import { ClusterStore, type Scope } from './store.ts';

const LEASE_TICK_MS = 1000;
const REVISION_CHECK_MS = 20_000;
const NODE_READ_MS = 1000;
/**
 * While a daemon is paused or cut off for this long, etcd may be restored and pass the daemon's revision again.
 * Its watches would then resume in another history, without any sign.
 */
const OUT_OF_TOUCH_MS = 5000;

/** A ClusterStore that watches keep current. */
export class ClusterCache extends ClusterStore {
  readonly #client: KubeClient;
  readonly #informers: ReadonlyMap<Resource, Informer>;
  #leaseTimer: NodeJS.Timeout | undefined;
  #revisionTimer: NodeJS.Timeout | undefined;
  #listingLeases = false;
  /** A controller has none, and always watches all. */
  #leaseWatch: LeaseWatch | undefined;

  constructor(client: KubeClient, apiErrors: ApiErrorLog, scope: Scope) {
    super(scope);
    this.#client = client;
    this.#leaseWatch = scope.node === undefined ? undefined : WATCHING_ALL;
    this.#informers = new Map(
      this.sources.map((source) => [source.target.resource, new Informer(client, source, apiErrors)]),
    );
  }

  /** Starts the watches, and tells when their first lists are complete. It waits out any fault. */
  start(): { readonly nodes: Promise<void>; readonly all: Promise<unknown> } {
    let tickedMs = performance.now();
    this.#leaseTimer = setInterval(() => {
      this.#relistIfOutOfTouchSince(tickedMs + LEASE_TICK_MS);
      tickedMs = performance.now();
      void this.#tickLeases();
      this.#followCheckpoint();
    }, LEASE_TICK_MS);
    this.#revisionTimer = setInterval(async () => {
      const askedMs = performance.now();
      if (!(await this.#informers.get(SERVICES)?.checkRevision())) this.#relistIfOutOfTouchSince(askedMs);
    }, REVISION_CHECK_MS);
    const nodes = this.relist([NODES]);
    const others = this.relist([...this.#informers.keys()].filter((resource) => resource !== NODES));
    return { nodes, all: Promise.all([nodes, others]) };
  }

  /** Resolves once these resources reflect consistent lists begun after this call. */
  async relist(resources: readonly Resource[]): Promise<void> {
    await Promise.all(resources.map((resource) => this.#informers.get(resource)?.relist()));
  }

  /** Resolves once the API server has been reached since this call, and no watch is known to lag. */
  override async confirm(): Promise<void> {
    const informers = [...this.#informers.values()];
    const reached = await this.#informers.get(NODES)?.checkRevision();
    if (!reached || !informers.every(({ connected }) => connected))
      await Promise.all(informers.map((informer) => informer.relist()));
  }

  /** For a controller to publish. Undefined while it sees no renewals. */
  witnessedLeaseDigest(): string | undefined {
    if (!this.#informers.get(LEASES)?.connected) return undefined;
    return leaseDigest(this.speakers.values(), (node) => this.leaseHasLessThan(PUNCTUAL_SHARE, node));
  }

  /** For a controller to publish. Undefined in a small cluster, and while it sees no changes. */
  nodeCheckpoint(): NodeCheckpoint | undefined {
    const revision = this.#informers.get(NODES)?.revision;
    if (revision === undefined || this.nodes.size < MIN_NODES_FOR_CHECKPOINT) return undefined;
    return { digest: this.nodeDigest, revision };
  }

  /** For a decision that cannot wait for a checkpoint: the controller may just have gone down with that node. */
  async currentNode(name: string): Promise<NodeView | undefined> {
    let node = this.nodes.get(name);
    if (!this.#informers.get(NODES)?.paused) return node;
    const onItem = (raw: RawNode): void => {
      node = viewNode(raw);
    };
    // A speaker may list Nodes, but not get one.
    const target = { resource: NODES, fieldSelector: `metadata.name=${name}` };
    await this.#client.list(target, onItem, { timeoutMs: NODE_READ_MS });
    return node;
  }

  stop(): void {
    clearInterval(this.#leaseTimer);
    clearInterval(this.#revisionTimer);
    for (const informer of this.#informers.values()) informer.stop();
  }

  protected override onDigest(): void {
    this.#followCheckpoint();
  }

  #followCheckpoint(): void {
    const published = this.configMap(LEASE_DIGEST_CONFIG_MAP);
    const isRenewed = published && this.#leaseWatch && isFresh(this.#leaseWatch, published);
    const checkpoint = isRenewed ? readCheckpoint(published) : undefined;
    const informer = this.#informers.get(NODES);
    if (checkpoint && checkpoint.digest === this.nodeDigest) informer?.pauseAt(checkpoint.revision);
    else informer?.resume();
  }

  #relistIfOutOfTouchSince(sinceMs: number): void {
    if (performance.now() - sinceMs >= OUT_OF_TOUCH_MS) void this.relist([...this.#informers.keys()]);
  }

  async #tickLeases(): Promise<void> {
    const informer = this.#informers.get(LEASES);
    if (!informer?.connected) return this.excuseLeases();
    if (this.#listingLeases) return;
    const before = this.#leaseWatch;
    const ownDigest = (): string => this.leaseDigest;
    this.#leaseWatch =
      before && stepLeaseWatch(before, LEASE_TICK_MS, this.configMap(LEASE_DIGEST_CONFIG_MAP), ownDigest);
    if (this.#leaseWatch?.scope === 'changed') {
      if (before?.scope === 'all') informer.narrowWatch(`${SPEAKER_LEASE_LABEL}=${LEASE_CHANGED}`);
      return this.excuseLeases();
    }
    if (before?.scope === 'changed') {
      informer.narrowWatch(undefined);
      await this.#listLeases(informer);
      // The list shows old renewals as new. The live have time for two more.
      return this.shortenLeases(PUNCTUAL_SHARE);
    }
    // A watch that has gone silent would expire every Lease before it is taken for dead.
    if (informer.quietMs > 2 * LEASE_TICK_MS && this.leaseExpiresWithin(LEASE_TICK_MS))
      await this.#listLeases(informer);
    this.ageLeases(LEASE_TICK_MS);
  }

  async #listLeases(informer: Informer): Promise<void> {
    this.#listingLeases = true;
    await informer.relist();
    this.#listingLeases = false;
  }
}
