// The faults. Each is planned from the seed alone, and undoes itself.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Daemon } from '../lab/harness/daemon.ts';
import type { FaultProxy, Rule } from '../lab/harness/fault-proxy.ts';
import { until } from '../lab/harness/until.ts';
import type { Random } from '../sim/world/random.ts';
import type { Observer } from './observer/observer.ts';
import { NODES, type Site } from './site.ts';

export interface Fault {
  readonly description: string;
  /** Faults that overlap in time have none of these in common. */
  readonly occupies: readonly string[];
  run(site: Site, observer: Observer): Promise<unknown>;
}

export interface Dice {
  readonly random: Random;
  /** How long a fault lasts: mostly seconds, sometimes up to `longestMs`, which outlasts a timeout of Hailer's. */
  holdMs(longestMs?: number): number;
}

/** The first of each role is never ended, so that a leak can show. */
const CONTROLLERS = ['controller1', 'controller2'];
const DAEMONS = [...CONTROLLERS, ...NODES];

const daemonOf = (site: Site, name: string): Daemon => site.daemons[DAEMONS.indexOf(name)];
const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;

function signalFault(names: readonly string[], signal: 'SIGKILL' | 'SIGTERM' | 'SIGSTOP') {
  return ({ random, holdMs }: Dice): Fault => {
    const name = random.pick(signal === 'SIGSTOP' ? names : names.slice(1));
    const ms = holdMs(16_000);
    const speakerKind = signal === 'SIGTERM' ? 'restart' : 'speaker';
    return {
      description: `${name} for ${seconds(ms)}`,
      occupies: [name],
      run: (site, observer) =>
        observer.during(names === NODES ? speakerKind : 'controller', name, async () => {
          const daemon = daemonOf(site, name);
          if (signal !== 'SIGSTOP') return site.restart(daemon, signal, () => sleep(ms));
          await daemon.freeze();
          await sleep(ms);
          await daemon.thaw();
        }),
    };
  };
}

function proxyFault(names: readonly string[], addRule: (proxy: FaultProxy) => Rule) {
  return ({ random, holdMs }: Dice): Fault => {
    const chosen = random.some(names);
    const ms = holdMs(12_000);
    return {
      description: `${chosen.join(', ')} for ${seconds(ms)}`,
      occupies: chosen.map((name) => `proxy of ${name}`),
      run: (site, observer) =>
        observer.during('api', undefined, async () => {
          const rules = chosen.map((name) => addRule(site.proxyOf(daemonOf(site, name))));
          await sleep(ms);
          for (const rule of rules) rule.release();
        }),
    };
  };
}

async function withoutApiServer(
  { lab }: Site,
  observer: Observer,
  action: () => Promise<unknown>,
): Promise<void> {
  await observer.during('api', undefined, async () => {
    await lab.controlPlane.stopApiServer();
    await action();
    await lab.controlPlane.startApiServer();
  });
}

async function cutOff(
  { lab }: Site,
  observer: Observer,
  name: string,
  ms: number,
  promise: 3 | 5,
): Promise<void> {
  const { link } = lab.node(name);
  await observer.during('link', name, async () => {
    await link.cut();
    await Promise.all([sleep(ms), observer.expectFailover(promise)]);
    await link.restore();
  });
}

export const FAULTS: Record<string, (dice: Dice) => Fault> = {
  'speaker SIGKILL': signalFault(NODES, 'SIGKILL'),
  'speaker SIGTERM': signalFault(NODES, 'SIGTERM'),
  'speaker SIGSTOP': signalFault(NODES, 'SIGSTOP'),
  'controller SIGKILL': signalFault(CONTROLLERS, 'SIGKILL'),
  'controller SIGSTOP': signalFault(CONTROLLERS, 'SIGSTOP'),
  '429s': proxyFault(DAEMONS, (proxy) => proxy.fail(/./, 429)),
  'delayed writes': proxyFault(DAEMONS, (proxy) => proxy.hold(/^(?!GET)/)),
  'lost answers': proxyFault(DAEMONS, (proxy) => proxy.loseAnswer(/^(?!GET)/)),

  'API server restart': ({ holdMs }) => {
    const ms = holdMs(45_000);
    return {
      description: `down for ${seconds(ms)}`,
      occupies: ['control plane'],
      run: (site, observer) => withoutApiServer(site, observer, () => sleep(ms)),
    };
  },

  'etcd restart': ({ holdMs }) => {
    const ms = holdMs(12_000);
    return {
      description: `down for ${seconds(ms)}`,
      occupies: ['control plane'],
      run: ({ lab }, observer) =>
        observer.during('api', undefined, async () => {
          await lab.controlPlane.stopEtcd();
          await sleep(ms);
          await lab.controlPlane.startEtcd();
          await until('the API server is ready', () => lab.api.request('GET', '/readyz'), {
            timeoutMs: 120_000,
          });
        }),
    };
  },

  // The API server's cache would hide it, so the proxies give the 410 that a watch that is too old gets.
  compaction: ({ holdMs }) => {
    const ms = holdMs();
    return {
      description: `watches get 410 for ${seconds(ms)}`,
      occupies: ['control plane'],
      run: (site, observer) =>
        observer.during('api', undefined, async () => {
          await observer.store.compact();
          const proxies = site.daemons.map((daemon) => site.proxyOf(daemon));
          const rules = proxies.map((proxy) => proxy.fail(/[?&]watch=/, 410));
          for (const proxy of proxies) proxy.resetConnections();
          await sleep(ms);
          for (const rule of rules) rule.release();
        }),
    };
  },

  'silent watches': ({ random, holdMs }) => {
    const chosen = random.some(DAEMONS);
    const ms = holdMs(60_000);
    const untilNoticed = ms > 20_000;
    return {
      description: `${chosen.join(', ')} ${untilNoticed ? 'until they notice' : `for ${seconds(ms)}`}`,
      occupies: chosen.map((name) => `proxy of ${name}`),
      run: (site, observer) =>
        observer.during('api', undefined, async () => {
          const proxies = chosen.map((name) => site.proxyOf(daemonOf(site, name)));
          for (const proxy of proxies) proxy.silenceWatches();
          // The observer then waits for every daemon to watch again.
          if (untilNoticed) return;
          await sleep(ms);
          for (const proxy of proxies) proxy.resetConnections();
        }),
    };
  },

  'partition from the API server': ({ random, holdMs }) => {
    const name = random.pick(DAEMONS);
    const ms = holdMs(50_000);
    return {
      description: `${name} for ${seconds(ms)}`,
      occupies: [`proxy of ${name}`],
      run: (site, observer) =>
        observer.during('api', undefined, async () => {
          const { management, controlPlane } = site.lab;
          const partition = await management.partition([daemonOf(site, name).host], [controlPlane.host]);
          await sleep(ms);
          await partition.heal();
        }),
    };
  },

  'link cut': ({ random, holdMs }) => {
    const [name, ms] = [random.pick(NODES), holdMs(15_000)];
    return {
      description: `${name} for ${seconds(ms)}`,
      occupies: ['LAN'],
      run: (site, observer) => cutOff(site, observer, name, ms, 3),
    };
  },

  'link cut without the API server': ({ random, holdMs }) => {
    const [name, ms] = [random.pick(NODES), holdMs()];
    return {
      description: `${name} for ${seconds(ms)}`,
      // A speaker that is started now waits for the API server, so it could take over nothing.
      occupies: ['LAN', 'control plane', ...NODES],
      run: (site, observer) => withoutApiServer(site, observer, () => cutOff(site, observer, name, ms, 5)),
    };
  },

  'link flaps': ({ random }) => {
    const name = random.pick(NODES);
    const flaps = Array.from({ length: random.integer(1, 4) }, () => [
      random.integer(20, 800),
      random.integer(20, 800),
    ]);
    return {
      description: `${name}, down and up for ${flaps.flat().join(', ')} ms`,
      occupies: ['LAN'],
      run: ({ lab }, observer) =>
        observer.during('link', name, async () => {
          for (const [downMs, upMs] of flaps) {
            await lab.node(name).link.dropCarrier();
            await sleep(downMs);
            await lab.node(name).link.restore();
            await sleep(upMs);
          }
        }),
    };
  },

  'LAN partition': ({ random, holdMs }) => {
    const [name, ms] = [random.pick(NODES), holdMs(15_000)];
    return {
      description: `${name} and the router from the other nodes and the client for ${seconds(ms)}`,
      occupies: ['LAN'],
      run: ({ lab }, observer) =>
        observer.during('segment', undefined, async () => {
          const others = lab.nodes.filter((node) => node.name !== name);
          const partition = await lab.lan.partition([lab.node(name), lab.router], [...others, lab.client]);
          await sleep(ms);
          await partition.heal();
        }),
    };
  },

  'packet loss': ({ holdMs }) => {
    const ms = holdMs(12_000);
    return {
      description: `3% on the LAN for ${seconds(ms)}`,
      occupies: ['LAN'],
      run: ({ lab }, observer) =>
        observer.during('loss', undefined, async () => {
          const loss = await lab.lan.lose(3);
          await sleep(ms);
          await loss.heal();
        }),
    };
  },

  'router restart': ({ random, holdMs }) => {
    const [index, ms] = [random.pick([0, 0, 1]), holdMs()];
    return {
      description: `${index === 0 ? 'router' : 'monitor'} for ${seconds(ms)}`,
      occupies: ['routers'],
      run: (site, observer) => {
        const restart = async (): Promise<void> => {
          await site.routers[index].stop();
          await sleep(ms);
          await site.startRouter(site.routers[index]);
        };
        return index === 0 ? observer.during('router', undefined, restart) : restart();
      },
    };
  },

  drain: ({ random, holdMs }) => {
    const [name, ms] = [random.pick(NODES), holdMs(14_000)];
    return {
      description: `${name} for ${seconds(ms)}`,
      occupies: ['drain'],
      run: ({ lab }, observer) =>
        observer.during('drain', name, async () => {
          await persist(() => lab.node(name).annotate({ 'hailer.dev/drain': 'true' }));
          await sleep(ms);
          await persist(() => lab.node(name).annotate({ 'hailer.dev/drain': null }));
        }),
    };
  },
};

/** Repeats a request until the API server is there to take it. */
export async function persist(request: () => Promise<unknown>): Promise<void> {
  await until('the API server takes an edit', () => request().then(() => true), { timeoutMs: 240_000 });
}
