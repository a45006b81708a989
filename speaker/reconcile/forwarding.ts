// Can this node forward what it would draw? Only the service proxy knows, so it is asked ahead of any failover.
import type { NodeView } from '../../shared/api/node.ts';
import type { Forwarding } from '../../shared/api/report.ts';
import { type Outcome, WorkQueue } from '../../shared/kube/work-queue.ts';
import { isIpv6LinkLocal } from '../../shared/net/ip.ts';
import type { Link } from '../../shared/net/link.ts';
import { backoffMs } from '../../shared/runtime/backoff.ts';
import { askLocal, LOCAL_POLL } from '../host/local-http.ts';
import { NEVER_LISTENED, nextProxyState, type ProxyAnswer, readHealth } from './proxy-health.ts';

export interface ForwardingInputs {
  readonly proxyPort: number;
  readonly bootId: string;
  node(): NodeView | undefined;
  links(): readonly Link[];
  onChange(forwarding: Forwarding): void;
}

const RATE = { perSecond: 500, burst: 500, concurrency: 4 };
/** kube-proxy syncs at most once a second, so a new pod is usually programmed within the first few tries. */
const RETRY = { firstMs: 50, maxMs: 2000 };
/** Keeps the Lease small. Services beyond it count as ready until their turn comes. */
const MAX_REPORTED = 200;
const MAX_HOSTS = 16;

/** Where nothing listens, the best evidence is a kubelet that has reported Ready since the last boot. */
export function nodeCanForward(
  proxy: Forwarding['proxy'],
  node: NodeView | undefined,
  bootId: string,
): boolean {
  if (proxy !== 'absent') return proxy === 'healthy';
  return node?.ready === true && (node.bootId ?? bootId) === bootId;
}

export class ForwardingCheck {
  readonly #inputs: ForwardingInputs;
  /** The health check port of each Local Service that has a pod here. */
  readonly #ports = new Map<string, number>();
  readonly #unready = new Set<string>();
  readonly #queue = new WorkQueue(RATE, (key) => this.#checkService(key), RETRY);
  #state = NEVER_LISTENED;
  #absences = 0;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(inputs: ForwardingInputs) {
    this.#inputs = inputs;
  }

  /** `before` is what the proxy said to the last speaker, if that ran since this boot. */
  async start(before: Forwarding | undefined): Promise<void> {
    this.#state = { ...NEVER_LISTENED, proxy: before?.proxy ?? 'absent', proxyFault: before?.proxyFault };
    await this.#pollProxy();
  }

  get checking(): boolean {
    return this.#queue.busy;
  }

  /** `port` is undefined unless the Service is Local and has a ready pod on this node. */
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
    const { proxy, proxyFault } = this.#state;
    const ready = nodeCanForward(proxy, this.#inputs.node(), this.#inputs.bootId);
    this.#inputs.onChange({ proxy, proxyFault, ready, unreadyServices });
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
    this.#queue.stop();
  }

  /** kube-proxy may listen on loopback alone, or only on its `nodePortAddresses`, which can be on any link. */
  async #askLocally(port: number): Promise<ProxyAnswer> {
    const primary = this.#inputs.node()?.addresses.slice(0, 1) ?? [];
    const onLinks = this.#inputs
      .links()
      .flatMap(({ addresses }) => addresses.map(({ address }) => address))
      .filter((address) => !isIpv6LinkLocal(address));
    for (const host of [...new Set(['127.0.0.1', ...primary, ...onLinks])].slice(0, MAX_HOSTS)) {
      const answer = await askLocal(host, port, '/healthz');
      if (typeof answer === 'object') return readHealth(answer.status, answer.body);
      if (answer !== 'refused') return 'failing';
    }
    return 'refused';
  }

  async #pollProxy(): Promise<void> {
    const answer = await this.#askLocally(this.#inputs.proxyPort);
    if (this.#stopped) return;
    this.#state = nextProxyState(this.#state, answer, performance.now());
    this.report();
    this.#absences = this.#state.proxy === 'absent' ? this.#absences + 1 : 0;
    this.#timer = setTimeout(() => void this.#pollProxy(), backoffMs(LOCAL_POLL, this.#absences, 1));
  }

  async #checkService(serviceKey: string): Promise<Outcome> {
    const port = this.#ports.get(serviceKey);
    if (port === undefined) return 'idle';
    const answer = await this.#askLocally(port);
    if (answer === 'refused' ? this.#state.proxy !== 'absent' : answer !== 'healthy') return 'retry';
    if (this.#ports.get(serviceKey) === port && this.#unready.delete(serviceKey)) this.report();
    return 'done';
  }
}
