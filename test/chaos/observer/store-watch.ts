// A watch on the API server skips versions when that restarts. One on its etcd resumes without a gap.
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from '../../lab/harness/api.ts';
import { ETCD_URL } from '../../lab/harness/control-plane.ts';
import type { Host } from '../../lab/harness/host.ts';
import { until } from '../../lab/harness/until.ts';
import type { Change } from './cluster.ts';

/** The API server flag that makes etcd's values readable. */
export const STORE_AS_JSON = '--storage-media-type=application/json';

const EVERY_KEY = { key: 'AA==', range_end: 'AA==' };
const PAGE = 100;
const decode = (base64 = ''): string => Buffer.from(base64, 'base64').toString();

export class StoreWatch {
  /** The last revision that was passed on. */
  revision = 1;
  /** Set if a revision was missed, which makes every verdict worthless. */
  gap: string | undefined;
  readonly #host: Host;
  readonly #onChange: (change: Change) => void;
  readonly #objects = new Map<string, KubeObject>();
  #stopped = false;
  #paused = false;

  constructor(host: Host, onChange: (change: Change) => void) {
    this.#host = host;
    this.#onChange = onChange;
  }

  async run(): Promise<void> {
    while (!this.#stopped) {
      const request = { create_request: { ...EVERY_KEY, start_revision: this.revision + 1 } };
      const response = !this.#paused && (await this.#post('/v3/watch', request).catch(() => undefined));
      if (response) {
        createInterface({ input: response })
          .on('error', () => {})
          .on('line', (line) => line.endsWith('}') && this.#onMessage(JSON.parse(line).result ?? {}));
        await new Promise((resolve) => response.once('close', resolve));
      }
      await sleep(100);
    }
  }

  /** Its connection ends with the lab. */
  stop(): void {
    this.#stopped = true;
  }

  async latestRevision(): Promise<number> {
    const answer = (await json(await this.#post('/v3/kv/range', { key: 'AA==' }))) as KubeObject;
    return Number(answer.header.revision);
  }

  /** Discards all the history that this watch has seen. */
  async compact(): Promise<void> {
    await json(await this.#post('/v3/kv/compaction', { revision: this.revision, physical: true }));
  }

  /** Runs what takes etcd back to an older state, and passes on the difference before anything can write. */
  async across(restore: (beforeApiServer: () => Promise<void>) => Promise<unknown>): Promise<void> {
    this.#paused = true;
    await restore(() => this.#rewind());
  }

  async #rewind(): Promise<void> {
    this.revision = await until('etcd is back', () => this.latestRevision());
    const kvs = await this.#readAll();
    const kept = new Set(kvs.map(({ key }: KubeObject) => key));
    for (const key of [...this.#objects.keys()]) if (!kept.has(key)) this.#pass({ key }, true);
    for (const kv of kvs) this.#pass(kv, false);
    this.#paused = false;
  }

  /** In pages: an hour's Events are more than the 4 MiB that etcd's gateway passes on. */
  async #readAll(): Promise<KubeObject[]> {
    const all: KubeObject[] = [];
    for (let { key } = EVERY_KEY; ; key = btoa(`${atob(all.at(-1)?.key)}\0`)) {
      const request = { ...EVERY_KEY, key, limit: PAGE };
      const { error, kvs = [], more } = (await json(await this.#post('/v3/kv/range', request))) as KubeObject;
      if (error) throw new Error(error);
      all.push(...kvs);
      if (!more) return all;
    }
  }

  #onMessage({ events = [], compact_revision: compacted }: KubeObject): void {
    if (compacted) this.gap ??= `etcd compacted up to ${compacted}, past revision ${this.revision}`;
    for (const { type, kv } of events) {
      const revision = Number(kv.mod_revision);
      if (revision > this.revision + 1) this.gap ??= `revision ${revision} came after ${this.revision}`;
      this.revision = revision;
      this.#pass(kv, type === 'DELETE');
    }
  }

  #pass(kv: KubeObject, deleted: boolean): void {
    const value = decode(kv.value);
    const object = deleted ? this.#objects.get(kv.key) : value.startsWith('{') && JSON.parse(value);
    if (!object?.metadata?.name) return;
    if (deleted) this.#objects.delete(kv.key);
    else this.#objects.set(kv.key, object);
    this.#onChange({ object, deleted });
  }

  async #post(path: string, body: object): Promise<IncomingMessage> {
    const url = new URL(path, ETCD_URL);
    const createConnection = () => this.#host.tcpSocket(url.hostname, Number(url.port));
    const request = http.request(url, { method: 'POST', createConnection });
    const [response] = await once(request.end(JSON.stringify(body)), 'response');
    request.on('error', () => {});
    return response;
  }
}
