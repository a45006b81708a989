// BFD's side on the main thread. The sessions themselves run in the worker: see driver.ts.
import type { MessagePort } from 'node:worker_threads';
import type { BfdProfile } from '../../shared/config/model.ts';
import type { Metrics } from '../../shared/observe/metrics.ts';
import type { BfdEngine, BfdSession, BfdStatus, BfdTarget } from '../engines.ts';
import type { FromDriver, Statistics, ToDriver } from './messages.ts';
import { registerBfdMetrics } from './metrics.ts';
import { keyOf } from './policy.ts';

interface Client {
  profile: BfdProfile;
  readonly onStatus: (status: BfdStatus) => void;
}

/** One session on the wire. It runs with its oldest client's profile. */
interface Shared {
  readonly id: number;
  readonly target: BfdTarget;
  readonly clients: Set<Client>;
  status: BfdStatus | undefined;
  notifications: number;
}

/** A scrape gets the last counts rather than wait longer for the worker. */
const COUNT_TIMEOUT_MS = 1000;

export function createBfdEngine(port: MessagePort, metrics: Metrics): BfdEngine {
  return new Engine(port, metrics);
}

class Engine implements BfdEngine {
  readonly #port: MessagePort;
  readonly #sessions = new Map<number, Shared>();
  readonly #closing = new Map<number, () => void>();
  #nextId = 1;
  #workerGone = false;
  #statistics: Statistics = { sessions: new Map(), drops: new Map() };
  #counting: Promise<Statistics> | undefined;
  #onCounted: (() => void) | undefined;

  constructor(port: MessagePort, metrics: Metrics) {
    this.#port = port;
    port.on('message', (message: FromDriver) => this.#handle(message));
    port.once('close', () => {
      this.#workerGone = true;
      for (const id of this.#closing.keys()) this.#handle({ type: 'closed', id });
    });
    registerBfdMetrics(metrics, { sessions: () => [...this.#sessions.values()], count: () => this.#count() });
  }

  open(target: BfdTarget, onStatus: (status: BfdStatus) => void): BfdSession {
    const key = keyOf(target);
    const shared =
      [...this.#sessions.values()].find((each) => keyOf(each.target) === key) ?? this.#start(target);
    const client: Client = { profile: target.profile, onStatus };
    shared.clients.add(client);
    queueMicrotask(() => {
      if (shared.status !== undefined && shared.clients.has(client))
        onStatus({ ...shared.status, failed: false });
    });
    let closed: Promise<void> | undefined;
    return {
      setProfile: (profile) => {
        client.profile = profile;
        this.#sendProfile(shared);
      },
      close: () => {
        closed ??= this.#leave(shared, client);
        return closed;
      },
    };
  }

  #start(target: BfdTarget): Shared {
    const shared: Shared = {
      id: this.#nextId++,
      target,
      clients: new Set(),
      status: undefined,
      notifications: 0,
    };
    this.#sessions.set(shared.id, shared);
    this.#post({ type: 'open', id: shared.id, target });
    return shared;
  }

  #sendProfile({ id, clients: [oldest] }: Shared): void {
    if (oldest !== undefined) this.#post({ type: 'profile', id, profile: oldest.profile });
  }

  async #leave(shared: Shared, client: Client): Promise<void> {
    shared.clients.delete(client);
    this.#sendProfile(shared);
    if (shared.clients.size > 0) return;
    this.#sessions.delete(shared.id);
    if (this.#workerGone) return;
    this.#post({ type: 'close', id: shared.id });
    await new Promise<void>((resolve) => this.#closing.set(shared.id, resolve));
  }

  #handle(message: FromDriver): void {
    switch (message.type) {
      case 'status':
        this.#onStatus(message.id, message.status);
        break;
      case 'closed':
        this.#closing.get(message.id)?.();
        this.#closing.delete(message.id);
        break;
      case 'counted':
        this.#statistics = message.statistics;
        this.#onCounted?.();
        break;
    }
  }

  #onStatus(id: number, status: BfdStatus): void {
    const shared = this.#sessions.get(id);
    if (shared === undefined) return;
    if ((status.state === 'Up') !== (shared.status?.state === 'Up')) shared.notifications++;
    shared.status = status;
    for (const { onStatus } of [...shared.clients]) onStatus(status);
  }

  /** All metrics of one scrape share one question to the worker. */
  #count(): Promise<Statistics> {
    this.#counting ??= new Promise((resolve) => {
      const timeout = setTimeout(() => this.#onCounted?.(), COUNT_TIMEOUT_MS);
      this.#onCounted = () => {
        clearTimeout(timeout);
        this.#counting = undefined;
        resolve(this.#statistics);
      };
      this.#post({ type: 'count' });
    });
    return this.#counting;
  }

  #post(message: ToDriver): void {
    this.#port.postMessage(message);
  }
}
