import http2, { type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import https from 'node:https';
import type net from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { agentFor } from './api.ts';
import type { ControlPlane } from './control-plane.ts';
import { until } from './until.ts';

const MAX_REQUESTS = 100_000;

export interface ProxiedRequest {
  readonly method: string;
  /** With the query. */
  readonly path: string;
  readonly body: string;
  readonly atMs: number;
  /** The API server's status, once it has answered. */
  status?: number;
  /** Set when nothing more of the answer will reach the sender. */
  over?: boolean;
}

/** A RegExp is tried on "METHOD /path?query". */
export type Match = RegExp | ((request: ProxiedRequest) => boolean);

type Action = (response: Http2ServerResponse, released: Promise<void>) => Promise<'forward' | 'done'>;

export interface Rule {
  /** The requests that the rule caught. */
  readonly caught: readonly ProxiedRequest[];
  waitFor(count?: number): Promise<void>;
  /** Ends the rule, and lets held requests go on to the API server. */
  release(): void;
}

interface ActiveRule extends Rule {
  take(request: ProxiedRequest, response: Http2ServerResponse): ReturnType<Action> | undefined;
}

/** Stands in front of the API server and passes credentials through. It passes everything on until given a rule. */
export class FaultProxy {
  readonly port: number;
  readonly requests: ProxiedRequest[] = [];
  readonly #controlPlane: ControlPlane;
  readonly #agent: https.Agent;
  readonly #rules = new Set<ActiveRule>();
  readonly #sockets = new Set<net.Socket>();
  readonly #muters = new Set<() => void>();

  constructor(controlPlane: ControlPlane, port: number) {
    this.#controlPlane = controlPlane;
    this.port = port;
    this.#agent = agentFor(controlPlane.endpoint);
    const { certificate: cert, key, host } = controlPlane;
    const server = http2.createSecureServer({ cert, key, allowHTTP1: true }, (request, response) => {
      this.#serve(request, response).catch(() => response.destroy());
    });
    server.on('connection', (socket: net.Socket) => {
      this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)));
    });
    host.listen(server, host.ipv4, port);
  }

  /** Keeps requests until `release`. They then reach the API server even if their sender has gone. */
  hold(match: Match, times?: number): Rule {
    return this.#add(match, times, (_, released) => released.then(() => 'forward'));
  }

  delay(match: Match, delayMs: number, times?: number): Rule {
    return this.#add(match, times, () => sleep(delayMs, 'forward'));
  }

  /** Answers with an error such as 410, 429 or 500 in the API server's place. */
  fail(match: Match, code: number, times?: number): Rule {
    return this.#add(match, times, async (response) => {
      response.writeHead(code, {
        'content-type': 'application/json',
        ...(code === 429 && { 'retry-after': '1' }),
      });
      const message = `the fault proxy answers ${code}`;
      response.end(JSON.stringify({ apiVersion: 'v1', kind: 'Status', status: 'Failure', code, message }));
      return 'done';
    });
  }

  /** Breaks off requests before the API server sees them. */
  reset(match: Match, times?: number): Rule {
    return this.#add(match, times, async (response) => {
      response.destroy();
      return 'done';
    });
  }

  /** Lets requests take effect, but their senders never learn of it. */
  loseAnswer(match: Match, times?: number): Rule {
    return this.#add(match, times, async (response) => {
      response.destroy();
      return 'forward';
    });
  }

  /** Breaks every open connection, watches included. */
  resetConnections(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** The watches that are open now stay open and never deliver again. */
  silenceWatches(): void {
    for (const mute of this.#muters) mute();
  }

  /** Silences open watches and holds all new requests. */
  goSilent(): Rule {
    this.silenceWatches();
    return this.hold(/./);
  }

  /** Releases every rule. */
  heal(): void {
    for (const rule of this.#rules) rule.release();
  }

  #add(match: Match, times: number | undefined, action: Action): Rule {
    const caught: ProxiedRequest[] = [];
    let resolve = (): void => {};
    const released = new Promise<void>((done) => {
      resolve = done;
    });
    const rule: ActiveRule = {
      caught,
      waitFor: async (count = 1) => {
        await until(`the proxy has caught ${count} like ${match}`, () => caught.length >= count);
      },
      release: () => {
        this.#rules.delete(rule);
        resolve();
      },
      take: (request, response) => {
        const fits =
          match instanceof RegExp ? match.test(`${request.method} ${request.path}`) : match(request);
        if (!fits || caught.length === times) return undefined;
        caught.push(request);
        return action(response, released);
      },
    };
    this.#rules.add(rule);
    return rule;
  }

  async #serve(incoming: Http2ServerRequest, response: Http2ServerResponse): Promise<void> {
    let gone = false;
    response.once('close', () => {
      gone = true;
    });
    const body = await buffer(incoming);
    const { method, url: path } = incoming;
    const request: ProxiedRequest = { method, path, body: body.toString(), atMs: Date.now() };
    if (this.requests.push(request) > MAX_REQUESTS) this.requests.splice(0, MAX_REQUESTS / 10);
    for (const rule of [...this.#rules]) if ((await rule.take(request, response)) === 'done') return;

    const { address: host, port } = this.#controlPlane.endpoint;
    const headers = endToEnd(incoming.headers);
    const upstream = https.request({ agent: this.#agent, host, port, method, path, headers }, (answer) => {
      request.status = answer.statusCode;
      answer.on('error', () => response.destroy());
      request.over = gone;
      if (gone) return void answer.destroy();
      const mute = (): void => {
        request.over = true;
        answer
          .unpipe()
          .removeAllListeners('error')
          .on('error', () => {})
          .resume();
      };
      if (/[?&]watch=(true|1)/.test(path)) this.#muters.add(mute);
      response.once('close', () => {
        request.over = true;
        this.#muters.delete(mute);
        if (!answer.complete) answer.destroy();
      });
      response.writeHead(answer.statusCode ?? 502, endToEnd(answer.headers));
      if ('flushHeaders' in response) (response.flushHeaders as () => void)();
      answer.pipe(response);
    });
    upstream.on('error', () => response.destroy()).end(body);
  }
}

function endToEnd(headers: object): Record<string, string> {
  const hopByHop = /^(:.*|host|connection|keep-alive|transfer-encoding)$/;
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !hopByHop.test(name)));
}
