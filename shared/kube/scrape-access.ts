import type { Answer } from '../observe/serve.ts';
import type { KubeClient } from './client.ts';

const TOKEN_REVIEWS = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenReview', plural: 'tokenreviews' };
const ACCESS_REVIEWS = {
  apiVersion: 'authorization.k8s.io/v1',
  kind: 'SubjectAccessReview',
  plural: 'subjectaccessreviews',
};

interface TokenReview {
  readonly status?: {
    readonly authenticated?: boolean;
    readonly user?: { username?: string; uid?: string; groups?: string[]; extra?: object };
  };
}

const REMEMBER_MS = 60_000;
const MAX_REMEMBERED = 32;
const UNAUTHORIZED: Answer = { status: 401, body: 'Send a valid bearer token.\n' };

/** Asks the API server whether a bearer token may get /metrics. */
export class ScrapeAccess {
  readonly #client: KubeClient;
  readonly #allowedAtMs = new Map<string, number>();

  constructor(client: KubeClient) {
    this.#client = client;
  }

  /** The refusal to send, or undefined if the scrape is allowed. */
  async refusal(authorization: string | undefined): Promise<Answer | undefined> {
    const token = /^Bearer (\S+)$/i.exec(authorization ?? '')?.[1];
    if (token === undefined) return UNAUTHORIZED;
    const allowedAtMs = this.#allowedAtMs.get(token) ?? Number.NEGATIVE_INFINITY;
    if (performance.now() - allowedAtMs < REMEMBER_MS) return undefined;

    const refusal = await this.#review(token);
    if (refusal) return refusal;
    if (this.#allowedAtMs.size >= MAX_REMEMBERED) this.#allowedAtMs.clear();
    this.#allowedAtMs.set(token, performance.now());
    return undefined;
  }

  async #review(token: string): Promise<Answer | undefined> {
    const unchecked = (cause: string): Answer => ({
      status: 503,
      body: `Cannot check the token: ${cause}\n`,
    });
    const who = await this.#client.create<TokenReview>({ resource: TOKEN_REVIEWS }, { spec: { token } });
    if (!who.ok) return unchecked(who.error.message);
    if (!who.value.status?.authenticated) return UNAUTHORIZED;

    const { username: user, ...identity } = who.value.status.user ?? {};
    const access = await this.#client.create<{ status?: { allowed?: boolean } }>(
      { resource: ACCESS_REVIEWS },
      { spec: { user, ...identity, nonResourceAttributes: { path: '/metrics', verb: 'get' } } },
    );
    if (!access.ok) return unchecked(access.error.message);
    if (access.value.status?.allowed) return undefined;
    return { status: 403, body: `${user} needs "get" on the non-resource URL /metrics.\n` };
  }
}
