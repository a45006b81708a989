// Can this node forward what it would draw? Only the service proxy knows, so it is asked ahead of any failover.
import { get } from 'node:http';
import type { NodeView } from '../../shared/api/node.ts';
import type { Forwarding } from '../../shared/api/report.ts';
import { type Outcome, WorkQueue } from '../../shared/kube/work-queue.ts';
import { backoffMs } from '../../shared/runtime/backoff.ts';

type Health = Forwarding['proxy'];

export interface ForwardingInputs {
  readonly proxyPort: number;
  readonly bootId: string;
  node(): NodeView | undefined;
  onChange(forwarding: Forwarding): void;
}

/** The longer gap is for nodes where nothing has ever listened. */
const PROXY_POLL = { firstMs: 2000, maxMs: 10_000 };
const ANSWER_TIMEOUT_MS = 2000;
const RATE = { perSecond: 500, burst: 500, concurrency: 4 };
/** kube-proxy syncs at most once a second, so a new pod is usually programmed within the first few tries. */
const RETRY = { firstMs: 50, maxMs: 2000 };
/** Keeps the Lease small. Services beyond it count as ready until their turn comes. */
const MAX_REPORTED = 200;

function ask(host: string, port: number): Promise<Health> {
  return new Promise((resolve) => {
    const request = get(
      { host, port, path: '/healthz', agent: false, timeout: ANSWER_TIMEOUT_MS },
      (response) => {
        resolve(response.statusCode === 200 ? 'healthy' : 'unhealthy');
        response.destroy();
      },
    );
    request.on('timeout', () => request.destroy(new Error('timeout')));
    request.on('error', ({ code }: NodeJS.ErrnoException) =>
      resolve(code === 'ECONNREFUSED' ? 'absent' : 'unhealthy'),
    );
  });
}

/** Where nothing listens, the best evidence is a kubelet that has reported Ready since the last boot. */
export function nodeCanForward(proxy: Health, node: NodeView | undefined, bootId: string): boolean {
  if (proxy !== 'absent') return proxy === 'healthy';
  return node?.ready === true && (node.bootId ?? bootId) === bootId;
}

export class ForwardingCheck {
  readonly #inputs: ForwardingInputs;
  /** The health check port of each Local Service that has a pod here. */
  readonly #ports = new Map<string, number>();
  readonly #unready = new Set<string>();
  readonly #queue = new WorkQueue(RATE, (key) => this.#checkService(key), RETRY);
  #proxy: Health = 'absent';
  #absences = 0;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(inputs: ForwardingInputs) {
    this.#inputs = inputs;
  }

  /** `before` is what the proxy said to the last speaker, if that ran since this boot. */
  async start(before: Health | undefined): Promise<void> {
    this.#proxy = before ?? 'absent';
    await this.#pollProxy();
  }

  get checking(): boolean {
    return this.#queue.busy;
  }

  /** `port` is undefined unless the Service is Local and has a usable pod on this node. */
  track(serviceKey: string, port: number | undefined): void {
    if (this.#ports.get(serviceKey) === port) return;
    if (port === undefined) {
      this.#ports.delete(serviceKey);
      this.#unready.delete(serviceKey);
    } else {
      this.#ports.set(serviceKey, port);
      this.#unready.add(serviceKey);
      this.#queue.add(serviceKey);
    }
    this.report();
  }

  report(): void {
    const unreadyServices: string[] = [];
    for (const key of this.#unready) if (unreadyServices.push(key) === MAX_REPORTED) break;
    const ready = nodeCanForward(this.#proxy, this.#inputs.node(), this.#inputs.bootId);
    this.#inputs.onChange({ proxy: this.#proxy, ready, unreadyServices });
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
    this.#queue.stop();
  }

  /** kube-proxy may listen on the node's primary address alone, or on loopback alone. */
  async #askLocally(port: number): Promise<Health> {
    const health = await ask('127.0.0.1', port);
    const [primary] = this.#inputs.node()?.addresses ?? [];
    return health === 'absent' && primary ? ask(primary, port) : health;
  }

  async #pollProxy(): Promise<void> {
    const health = await this.#askLocally(this.#inputs.proxyPort);
    if (this.#stopped) return;
    // A proxy that has listened since this boot and no longer does is down, not an eBPF data plane.
    this.#proxy = health === 'absent' && this.#proxy !== 'absent' ? 'unhealthy' : health;
    this.report();
    this.#absences = this.#proxy === 'absent' ? this.#absences + 1 : 0;
    this.#timer = setTimeout(() => void this.#pollProxy(), backoffMs(PROXY_POLL, this.#absences, 1));
  }

  async #checkService(serviceKey: string): Promise<Outcome> {
    const port = this.#ports.get(serviceKey);
    if (port === undefined) return 'idle';
    const health = await this.#askLocally(port);
    if (health === 'unhealthy' || (health === 'absent' && this.#proxy !== 'absent')) return 'retry';
    if (this.#ports.get(serviceKey) === port && this.#unready.delete(serviceKey)) this.report();
    return 'done';
  }
}
