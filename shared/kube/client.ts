import type { KubeObject } from '../api/objects.ts';
import type { Resource } from '../api/resources.ts';
import { messageOf } from '../runtime/errors.ts';
import { err, ok, type Result } from '../runtime/result.ts';
import type { CredentialSource } from './credentials.ts';
import { Restores } from './restores.ts';
import { type ApiError, type Request, readBody, Transport } from './transport.ts';

export type { ApiError };
export type ApiResult<T> = Promise<Result<T, ApiError>>;

/** A collection, or with `name` one object. */
export interface Target {
  readonly resource: Resource;
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

export interface CallOptions {
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

export type WatchEvent<Raw> = {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: Raw;
};
type WatchLine<Raw> =
  WatchEvent<Raw> | { readonly type: 'ERROR'; readonly object: { code: number; message: string } };

export interface WatchOptions<Raw> {
  readonly resourceVersion: string;
  /** The server ends the watch after this long; a connection that outlives it is taken for dead. */
  readonly durationMs: number;
  readonly signal: AbortSignal;
  onOpen(): void;
  onEvent(event: WatchEvent<Raw>): void;
}

export interface LogOptions {
  readonly container: string;
  readonly previous: boolean;
  readonly lines: number;
  readonly bytes: number;
}

interface Page<Raw> {
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
  readonly items: readonly Raw[] | null;
}

const DEFAULT_TIMEOUT_MS = 15_000;
/** Small enough that a page neither stalls the event loop nor swells the heap. A Node lists its images: 12 kB. */
const pageSizeOf = ({ kind }: Resource): number => (kind === 'Node' ? 25 : 100);
const JSON_TYPE = 'application/json';

function pathOf(target: Target, query: Record<string, string | undefined> = {}): string {
  const { resource, namespace, name, subresource, labelSelector, fieldSelector } = target;
  const root = resource.apiVersion.includes('/') ? '/apis' : '/api';
  const steps = [...(namespace ? ['namespaces', namespace] : []), resource.plural, name, subresource];
  const path = steps.flatMap((step) => (step ? encodeURIComponent(step) : [])).join('/');
  const search = Object.entries({ labelSelector, fieldSelector, ...query })
    .flatMap(([key, value]) => (value ? `${key}=${encodeURIComponent(value)}` : []))
    .join('&');
  return `${root}/${resource.apiVersion}/${path}${search && `?${search}`}`;
}

function unanswered(error: unknown): Result<never, ApiError> {
  return err({ status: 0, message: messageOf(error) });
}

/** Kubernetes' verbs. A failure is returned, never thrown, and nothing is retried here. */
export class KubeClient {
  readonly restores = new Restores();
  readonly #transport: Transport;

  /** `program` is the User-Agent, from which the API server takes the field manager's name. */
  static async connect(source: CredentialSource, program: string): Promise<KubeClient> {
    return new KubeClient(await Transport.connect(source, program));
  }

  private constructor(transport: Transport) {
    this.#transport = transport;
  }

  get server(): string {
    return this.#transport.connection.server;
  }

  /** The namespace of the kubeconfig's context or of the service account. */
  get namespace(): string | undefined {
    return this.#transport.connection.namespace;
  }

  /** The server's clock at its latest answer, to the second. */
  get serverTimeMs(): number | undefined {
    return Date.parse(this.#transport.serverDate ?? '') || undefined;
  }

  get<T>(target: Target, options?: CallOptions): ApiResult<T> {
    return this.#call('GET', pathOf(target), undefined, JSON_TYPE, options);
  }

  create<T = KubeObject>(target: Target, object: object, options?: CallOptions): ApiResult<T> {
    const { apiVersion, kind } = target.resource;
    const collection = pathOf({ ...target, name: undefined });
    return this.#call('POST', collection, { apiVersion, kind, ...object }, JSON_TYPE, options);
  }

  replace<T = KubeObject>(target: Target, object: object, options?: CallOptions): ApiResult<T> {
    const { apiVersion, kind } = target.resource;
    return this.#call('PUT', pathOf(target), { apiVersion, kind, ...object }, JSON_TYPE, options);
  }

  /** RFC 7386. A `metadata.resourceVersion` or `uid` in the patch is a precondition. Text is sent as it is. */
  mergePatch<T = KubeObject>(target: Target, patch: object | string, options?: CallOptions): ApiResult<T> {
    return this.#call('PATCH', pathOf(target), patch, 'application/merge-patch+json', options);
  }

  /** For built-in kinds: merges lists such as conditions by key, leaving other writers' entries alone. */
  strategicPatch<T = KubeObject>(target: Target, patch: object, options?: CallOptions): ApiResult<T> {
    return this.#call('PATCH', pathOf(target), patch, 'application/strategic-merge-patch+json', options);
  }

  /** Server-side apply. Without `force`, a field that another manager set otherwise gives 409. */
  apply(target: Target, object: object, how: { force?: boolean; dryRun?: boolean }): ApiResult<KubeObject> {
    const query = {
      fieldManager: 'hailer',
      force: String(how.force ?? false),
      dryRun: how.dryRun ? 'All' : '',
    };
    return this.#call('PATCH', pathOf(target, query), object, 'application/apply-patch+yaml');
  }

  version(): ApiResult<{ readonly gitVersion: string }> {
    return this.#call('GET', '/version', undefined, JSON_TYPE);
  }

  /** The end of a container's log, or of that of its last run. */
  log(pod: Target, { container, previous, lines, bytes }: LogOptions): ApiResult<string> {
    const query = {
      container,
      previous: String(previous),
      tailLines: String(lines),
      limitBytes: String(bytes),
    };
    const path = pathOf({ ...pod, subresource: 'log' }, query);
    return this.#read({ method: 'GET', path, timeoutMs: DEFAULT_TIMEOUT_MS }, String);
  }

  /** An object that is already gone counts as deleted. */
  async delete(target: Target, options?: CallOptions): ApiResult<undefined> {
    const result = await this.#call('DELETE', pathOf(target), undefined, JSON_TYPE, options);
    return result.ok || result.error.status === 404 ? ok(undefined) : result;
  }

  /** A consistent list, a page at a time. Gives the resourceVersion from which to watch. */
  async list<Raw>(target: Target, onItem: (item: Raw) => void, options?: CallOptions): ApiResult<string> {
    let token: string | undefined;
    for (;;) {
      const path = pathOf(target, { limit: String(pageSizeOf(target.resource)), continue: token });
      const page = await this.#call<Page<Raw>>('GET', path, undefined, JSON_TYPE, options);
      if (!page.ok) return page;
      for (const item of page.value.items ?? []) onItem(item);
      token = page.value.metadata.continue;
      if (!token) return ok(page.value.metadata.resourceVersion);
    }
  }

  /** The resourceVersion that a consistent list would have now, at the cost of one item. */
  async revision(target: Target): ApiResult<string> {
    const page = await this.#call<Page<unknown>>('GET', pathOf(target, { limit: '1' }), undefined, JSON_TYPE);
    return page.ok ? ok(page.value.metadata.resourceVersion) : page;
  }

  /** Resolves when the watch ends. */
  async watch<Raw>(target: Target, options: WatchOptions<Raw>): ApiResult<undefined> {
    const { resourceVersion, durationMs, signal } = options;
    const timeoutSeconds = String(Math.ceil(durationMs / 1000));
    const path = pathOf(target, {
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion,
      timeoutSeconds,
    });
    const timeoutMs = Number(timeoutSeconds) * 1000 + Math.min(5000, durationMs);
    const opened = await this.#transport.open({ method: 'GET', path, timeoutMs, signal });
    if (!opened.ok) return opened;
    options.onOpen();

    const chunks: AsyncIterator<string> = opened.value.setEncoding('utf8')[Symbol.asyncIterator]();
    let partial = '';
    try {
      for (;;) {
        let events: WatchLine<Raw>[];
        try {
          const { done, value } = await chunks.next();
          if (done) return ok(undefined);
          // Only the new text is searched, or a large object would be copied once for each of its chunks.
          const lines = value.split('\n');
          lines[0] = partial + lines[0];
          partial = lines.pop() ?? '';
          events = lines.filter(Boolean).map((line) => JSON.parse(line));
        } catch (error) {
          return unanswered(error);
        }
        for (const event of events) {
          if (event.type === 'ERROR')
            return err({ status: event.object.code, message: event.object.message });
          options.onEvent(event);
        }
      }
    } finally {
      await chunks.return?.();
    }
  }

  /** Ends every connection. The client stays usable: call it on exit, or when the path has gone silent. */
  dropConnections(): void {
    this.#transport.dropConnections();
  }

  #call<T>(
    method: string,
    path: string,
    content: object | string | undefined,
    contentType: string,
    { timeoutMs = DEFAULT_TIMEOUT_MS, signal }: CallOptions = {},
  ): ApiResult<T> {
    const body = typeof content === 'object' ? JSON.stringify(content) : content;
    return this.#read({ method, path, body, contentType, timeoutMs, signal }, JSON.parse);
  }

  async #read<T>(request: Request, parse: (text: string) => T): ApiResult<T> {
    const opened = await this.#transport.open(request);
    if (!opened.ok) return opened;
    try {
      return ok(parse(await readBody(opened.value)));
    } catch (error) {
      return unanswered(error);
    }
  }
}
