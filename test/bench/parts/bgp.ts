import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab } from '../../lab/harness/lab.ts';
import type { Node } from '../../lab/harness/node.ts';
import { bgpAdvertisement, endpointSlice, metallb, pool, service } from '../../lab/harness/objects.ts';
import { until } from '../../lab/harness/until.ts';
import { Bird, routerPeer } from '../../lab/routers/index.ts';
import { hailer, start } from '../balancers.ts';
import { secondsFor } from '../load.ts';
import { HAILER } from '../results.ts';
import type { Run } from '../run.ts';

const ADDRESS = '10.200.0.1';
const FAST_BFD = metallb('BFDProfile', 'fast', {
  receiveInterval: 50,
  transmitInterval: 50,
  detectMultiplier: 3,
});

function startBird(lab: Lab, nodes: readonly Node[], bfd: boolean): Promise<Bird> {
  const config = `
    timeformat protocol "%s.%3f";
    timeformat route "%s.%3f";
    protocol bfd { interface "*" { interval 50 ms; multiplier 3; }; }`;
  return new Bird(lab.router).start({ neighbors: nodes.map(({ ipv4 }) => ({ address: ipv4, bfd })), config });
}

/** How soon BIRD's kernel table follows a pod that moves, and a node that dies. */
export async function bgp(run: Run): Promise<void> {
  for (const balancerIn of run.balancers)
    await run.inLab({ kubeProxy: false }, async (lab) => {
      const balancer = balancerIn(lab);
      const web = service('web', { policy: 'Local', addresses: [ADDRESS] });
      const router = await startBird(lab, lab.nodes, false);
      const timeUntilVia = routeTimer(lab);
      await lab.apply(
        pool('routed', [`${ADDRESS}/32`]),
        bgpAdvertisement(),
        routerPeer(lab.router.ipv4),
        web,
      );
      await lab.placePods('web', lab.nodes);
      await start(balancer);
      await router.waitForPaths(ADDRESS, lab.nodes);

      const movesMs = [];
      const writesMs: number[] = [];
      for (let trial = 0; trial < (run.quick ? 5 : 30); trial++) {
        const node = lab.nodes[trial % lab.nodes.length] as Node;
        const slice = endpointSlice(web, 'IPv4', [{ nodeName: node.name, address: (await node.pod()).IPv4 }]);
        await sleep(200);
        const write = async (): Promise<number> =>
          writesMs.push(1000 * (await secondsFor(() => lab.apply(slice))));
        movesMs.push(await timeUntilVia([node], write));
      }
      const moved = "Pod moves: in the router's table after";
      run.recordMedian(balancer, { name: moved, unit: 'ms', target: 20 }, movesMs);
      run.recordMedian(balancer, { name: 'That write to the API server alone', unit: 'ms' }, writesMs);

      // MetalLB's native mode has no BFD.
      if (balancer.name !== HAILER) return;
      await lab.placePods('web', lab.nodes);
      await lab.apply(FAST_BFD, routerPeer(lab.router.ipv4, { bfdProfile: 'fast' }));
      await router.stop();
      const withBfd = await startBird(lab, lab.nodes, true);
      const deathsMs = [];
      for (let trial = 0; trial < (run.quick ? 1 : 6); trial++) {
        const node = lab.nodes[trial % lab.nodes.length] as Node;
        await withBfd.waitForPaths(ADDRESS, lab.nodes);
        await bfdIsFast(withBfd, lab.nodes.length);
        deathsMs.push(
          await timeUntilVia(
            lab.nodes.filter((other) => other !== node),
            () => node.cut(),
          ),
        );
        await node.restore();
      }
      const gone = 'Node cut off, BFD at 3 x 50 ms: route gone after';
      run.recordMedian(balancer, { name: `${gone}, median`, unit: 'ms', target: 300 }, deathsMs);
      run.record(balancer, { name: `${gone}, worst`, unit: 'ms', target: 300 }, Math.max(...deathsMs));
    });
}

/** Adds BGP on one node to a lab whose many Services Hailer already serves. */
export async function manyPrefixes(run: Run, lab: Lab, count: number): Promise<void> {
  const record = (name: string, unit: string, target: number, value: number): void =>
    run.record(hailer(lab), { name: `${count.toLocaleString('en')} Services: ${name}`, unit, target }, value);
  const node = lab.nodes[0] as Node;
  const proxy = lab.faultProxy();
  const router = await startBird(lab, [node], true);
  const nodeSelectors = [{ matchLabels: { 'kubernetes.io/hostname': node.name } }];
  await node.speaker.stop();
  await lab.apply(
    FAST_BFD,
    routerPeer(lab.router.ipv4, { bfdProfile: 'fast', nodeSelectors }),
    bgpAdvertisement(),
  );
  await node.speaker.start({ via: proxy });

  const session = (): Promise<string> => router.birdc('show protocols all neighbor0');
  const upSince = async (): Promise<number> => Number(/(\d+\.\d+) +Established/.exec(await session())?.[1]);
  const complete = (): Promise<boolean> =>
    until('the router has every prefix', async () => (await session()).includes(` ${count} imported`), {
      intervalMs: 500,
      timeoutMs: 120_000,
    });
  await complete();
  await router.birdc('restart neighbor0');
  await complete();
  const arrivals = [...(await router.birdc('show route')).matchAll(/\[neighbor0 (\d+\.\d+)/g)];
  const lastArrival = Math.max(...arrivals.map(([, seconds]) => Number(seconds)));
  record(
    'BGP session up until the router has every prefix',
    'ms',
    1000,
    1000 * (lastArrival - (await upSince())),
  );

  let flaps = 0;
  for (let relist = 0; relist < (run.quick ? 1 : 3); relist++) {
    await bfdIsFast(router, 1);
    const before = await upSince();
    const watch = /^GET \/api\/v1\/services\?.*watch=/;
    const refused = proxy.fail(watch, 410, 1);
    const watchedAgain = proxy.delay(watch, 0, 1);
    proxy.resetConnections();
    await Promise.all([refused.waitFor(), watchedAgain.waitFor()]);
    await sleep(500);
    if ((await upSince()) !== before) flaps++;
  }
  record('relists during which BFD at 3 x 50 ms flaps', '', 0, flaps);
}

async function bfdIsFast(router: Bird, sessions: number): Promise<void> {
  const fast = async (): Promise<boolean> =>
    (await router.birdc('show bfd sessions')).match(/ Up .* 0\.150$/gm)?.length === sessions;
  await until('BFD is up at its full rate', fast);
}

/** Times a change from its start until the router's kernel routes the address to exactly these nodes. */
function routeTimer(lab: Lab): (nodes: readonly Node[], change: () => Promise<unknown>) => Promise<number> {
  let latest = { via: '', atMs: 0 };
  const monitor = lab.router.spawn(['ip', '-4', '-oneline', 'monitor', 'route']);
  createInterface({ input: monitor.child.stdout }).on('line', (line) => {
    const via = [...line.matchAll(/via (\S+)/g)]
      .map(([, hop]) => hop)
      .sort()
      .join();
    if (line.startsWith(`${ADDRESS} `) && via !== latest.via) latest = { via, atMs: performance.now() };
  });
  return async (nodes, change) => {
    const wanted = nodes
      .map(({ ipv4 }) => ipv4)
      .sort()
      .join();
    const startedMs = performance.now();
    await change();
    await until(`${ADDRESS} is routed via ${wanted}`, () => latest.via === wanted);
    return latest.atMs - startedMs;
  };
}
