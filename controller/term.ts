import { isDeepStrictEqual } from 'node:util';
import { ACCEPTED_CONFIG_MAP, SURVEY_CONFIG_MAP } from '../shared/api/names.ts';
import type { SpeakerView } from '../shared/api/report.ts';
import { CONFIG_MAPS, CONFIG_RESOURCES, NAMESPACES, NODES } from '../shared/api/resources.ts';
import type { ServiceView } from '../shared/api/service.ts';
import type { Advertisement } from '../shared/config/model.ts';
import type { StoreListener } from '../shared/kube/store.ts';
import type { Ip } from '../shared/net/ip.ts';
import { inputsOf } from '../shared/plan/allocation/all.ts';
import type { Allocator } from '../shared/plan/allocation/allocator.ts';
import type { Allocation } from '../shared/plan/allocation/decision.ts';
import { addressesUnder, type NodeChange } from '../shared/plan/node-change.ts';
import { Planner } from '../shared/plan/planner.ts';
import { speakerChange } from '../shared/plan/speaker-change.ts';
import type { Context } from './context.ts';
import { Debounce } from './debounce.ts';
import { HistoryRecorder } from './history/recorder.ts';
import type { HeldLease } from './leader/held-lease.ts';
import { AddressWriter } from './reconcile/address-writer.ts';
import { ConditionWriter } from './reconcile/condition-writer.ts';
import { GracePeriod } from './reconcile/grace-period.ts';
import { Reconciler } from './reconcile/reconciler.ts';
import { allocationEvents, recordEvents, reportFailure } from './reconcile/service-events.ts';
import { AcceptedConfig } from './upkeep/accepted-config.ts';
import { LeaseDigest } from './upkeep/lease-digest.ts';
import { Leftovers } from './upkeep/leftovers.ts';
import { PoolStatuses } from './upkeep/pool-status.ts';
import { ProblemReporter } from './upkeep/problems.ts';
import { SizeWarning } from './upkeep/size-warning.ts';
import { Survey } from './upkeep/survey.ts';

const NAMESPACE_WAIT_MS = 1000;
const COUNTS_DELAY_MS = 300;
const REJUDGE_DELAY_MS = 200;

/** Everything that the leader does, from the moment its caches are fresh until it stops. It routes changes to duties. */
export class Term implements StoreListener {
  readonly #context: Context;
  readonly #onUpdate: () => void;
  readonly #reconciler: Reconciler;
  readonly #addresses: AddressWriter;
  readonly #conditions: ConditionWriter;
  readonly #grace: GracePeriod;
  readonly #accepted: AcceptedConfig;
  readonly #survey: Survey;
  readonly #poolStatuses: PoolStatuses;
  readonly #problems: ProblemReporter;
  readonly #leftovers: Leftovers;
  readonly #leaseDigest: LeaseDigest;
  readonly #sizeWarning: SizeWarning;
  readonly #history: HistoryRecorder;
  readonly #counts = new Debounce(COUNTS_DELAY_MS, () => this.#poolStatuses.update());
  readonly #resurvey = new Debounce(COUNTS_DELAY_MS, () => this.#survey.changed());
  readonly #rejudgeAll = new Debounce(REJUDGE_DELAY_MS, () => {
    for (const key of this.#context.store.services.keys()) this.#conditions.add(key);
  });
  /** Advertisements that select or prefer other nodes than before. */
  readonly #reselecting = new Set<Advertisement>();
  readonly #rejudgeReselected = new Debounce(REJUDGE_DELAY_MS, () => {
    this.#rejudgeHolders(addressesUnder(this.#context.store, this.#reselecting));
    this.#reselecting.clear();
  });
  #planner: Planner | undefined;
  #inputsStale = true;

  constructor(context: Context, heldLease: HeldLease, onUpdate: () => void) {
    const { client, store } = context;
    const planner = (): Planner => (this.#planner ??= new Planner(store));
    const reconciler = new Reconciler(
      inputsOf(store),
      store.services.values(),
      heldLease.intents(),
      {
        holdUntilMs: (service, allocation, nowMs) => this.#holdUntilMs(service, allocation, nowMs),
        onUpToDate: (key) => this.#conditions.add(key),
        onWork: () => this.#addresses.wake(),
        onLanded: ({ service, allocation }) => {
          recordEvents(context, service, allocationEvents(service, allocation));
          this.#history.onAllocated(service, allocation);
        },
        onWriteConflict: (service, message) =>
          recordEvents(context, service, [{ type: 'Warning', reason: 'RivalWriter', message }]),
      },
      performance.now(),
    );
    heldLease.intents = () => reconciler.intents();
    this.#context = context;
    this.#onUpdate = onUpdate;
    this.#reconciler = reconciler;
    this.#addresses = new AddressWriter({
      client,
      reconciler,
      record: () => heldLease.record(),
      isPaused: () => !this.#refreshInputs(),
      onFailure: (write, error) => reportFailure(context, write, error),
    });
    this.#conditions = new ConditionWriter(context, {
      reconciler,
      planner,
      mustWait: () => this.#addresses.busy || !this.#refreshInputs(),
    });
    this.#grace = new GracePeriod(
      () => store.relist([NAMESPACES, CONFIG_MAPS, ...CONFIG_RESOURCES]),
      () => this.#inputsChanged(),
    );
    this.#accepted = new AcceptedConfig(context, () => this.#addresses.wake());
    this.#survey = new Survey(context, reconciler.allocator, planner);
    this.#poolStatuses = new PoolStatuses(context, reconciler.allocator, () => this.#counts.request());
    this.#problems = new ProblemReporter(context, reconciler.allocator);
    this.#leftovers = new Leftovers(context);
    this.#leaseDigest = new LeaseDigest(context);
    this.#sizeWarning = new SizeWarning(context);
    this.#history = new HistoryRecorder(context);
    this.#addresses.wake();
  }

  get allocator(): Allocator {
    return this.#reconciler.allocator;
  }

  stop(): void {
    const writers = [this.#addresses, this.#conditions, this.#accepted, this.#survey, this.#poolStatuses];
    for (const part of [
      ...writers,
      this.#problems,
      this.#leftovers,
      this.#leaseDigest,
      this.#sizeWarning,
      this.#history,
      this.#counts,
      this.#resurvey,
      this.#rejudgeAll,
      this.#rejudgeReselected,
    ])
      part.stop();
  }

  onService(key: string, view: ServiceView | undefined, previous: ServiceView | undefined): void {
    this.#onUpdate();
    this.#reconciler.observe(key, view, performance.now());
    this.#addresses.wake();
    this.#resurvey.request();
    this.#counts.request();
    this.#leftovers.revisit(key);
    if (view?.uid !== previous?.uid || !isDeepStrictEqual(view?.addresses, previous?.addresses)) {
      this.#conditions.forget(key);
      this.#grace.forget(key);
    }
    // A write of our own conditions says nothing about the Services that share the address.
    const sharedFields = (service?: ServiceView): unknown => [
      service?.addresses,
      service?.labels,
      service?.local,
    ];
    if (isDeepStrictEqual(sharedFields(view), sharedFields(previous))) return;
    for (const service of [previous, view]) this.#rejudgeHolders(service?.addresses);
  }

  onEndpoints(serviceKey: string): void {
    this.#rejudgeHolders(this.#context.store.services.get(serviceKey)?.addresses);
  }

  onStatus(_protocol: unknown, serviceKey: string): void {
    this.#conditions.noteConfirmation();
    this.#leftovers.revisit(serviceKey);
    if (this.#context.store.services.has(serviceKey)) this.#conditions.add(serviceKey);
  }

  onConfig(): void {
    this.#onUpdate();
    this.#accepted.changed();
    this.#electionsChanged();
    this.#inputsChanged();
  }

  onNode(name: string, { everything, advertisements }: NodeChange): void {
    const { store } = this.#context;
    this.#leaseDigest.changed();
    if (!store.nodes.has(name)) this.#leftovers.sweep();
    if (everything) {
      this.#electionsChanged();
      this.#inputsChanged();
    } else if (advertisements.length > 0) {
      this.#planner = undefined;
      for (const advertisement of advertisements) this.#reselecting.add(advertisement);
      this.#rejudgeReselected.request();
    }
  }

  onSpeaker(name: string, view: SpeakerView | undefined, previous: SpeakerView | undefined): void {
    const { store } = this.#context;
    const { everything, serviceKeys, addresses } = speakerChange(view, previous);
    this.#history.onSpeaker(name, view, previous);
    if (!view?.alive) this.#leftovers.sweep();
    const node = store.nodes.get(name);
    if (node && previous?.alive && view?.alive === false) {
      const message = `The speaker on ${name} has stopped, or cannot reach the API server. Check the node and its speaker.`;
      this.#context.events.record(NODES, node, 'Warning', 'SpeakerDown', message);
    }
    // A session's last error is part of the message of a Service that no session carries.
    const errors = (speaker?: SpeakerView): unknown =>
      speaker?.report.sessions.map(({ lastError }) => lastError);
    if (everything || !isDeepStrictEqual(errors(view), errors(previous))) this.#electionsChanged();
    for (const key of serviceKeys) this.onEndpoints(key);
    this.#rejudgeHolders(addresses);
    if (everything || !isDeepStrictEqual(view?.report.survey, previous?.report.survey)) this.#inputsChanged();
  }

  onNamespace(name: string): void {
    if (!this.#selectsNamespaces()) return;
    this.#reconciler.revisit(this.allocator.services().filter(({ namespace }) => namespace === name));
    this.#addresses.wake();
  }

  onConfigMap(name: string): void {
    if (name === SURVEY_CONFIG_MAP) this.#survey.republish();
    if (name !== ACCEPTED_CONFIG_MAP) return;
    this.#accepted.changed();
    this.#addresses.wake();
  }

  #rejudgeHolders(addresses: readonly Ip[] = []): void {
    for (const address of addresses) {
      for (const { key } of this.#context.store.holdersOf(address)) this.#conditions.add(key);
    }
  }

  #electionsChanged(): void {
    this.#planner = undefined;
    this.#rejudgeAll.request();
  }

  #inputsChanged(): void {
    this.#inputsStale = true;
    this.#problems.changed();
    this.#addresses.wake();
  }

  /** Brings the reconciler up to date with the store. False if that has to wait. */
  #refreshInputs(): boolean {
    if (!this.#inputsStale) return true;
    if (this.#accepted.saving) return false;
    this.#inputsStale = false;
    this.#reconciler.configure(inputsOf(this.#context.store));
    this.#reconciler.resume();
    this.#survey.configured(performance.now());
    this.#problems.changed();
    this.#counts.request();
    this.#addresses.wake();
    return true;
  }

  #selectsNamespaces(): boolean {
    return this.allocator.inputs.config.pools.some(({ allocation }) => allocation?.namespaceSelectors.length);
  }

  #holdUntilMs(service: ServiceView, allocation: Allocation, nowMs: number): number {
    // A new namespace and its first Service come by different watches.
    if (!this.#context.store.namespaces.has(service.namespace) && this.#selectsNamespaces()) {
      return nowMs + NAMESPACE_WAIT_MS;
    }
    return Math.max(
      this.#reconciler.wasOverwritten(service, nowMs)
        ? 0
        : this.#grace.holdUntilMs(service.key, allocation, nowMs),
      ...allocation.grants.map((grant) => this.#survey.holdUntilMs(grant, nowMs)),
    );
  }
}
