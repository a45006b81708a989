import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel } from '../../lab/harness/api.ts';
import type { Lab } from '../../lab/harness/lab.ts';
import { l2Advertisement, pool, service } from '../../lab/harness/objects.ts';
import { ArpClient } from '../arp-client.ts';
import {
  type Balancer,
  cpuSeconds,
  hailer,
  largestRssMiB,
  METALLB,
  start,
  startSpeakers,
} from '../balancers.ts';
import { createServices, LARGE_POOL, measureRest, secondsFor, waitForRest, watchAddresses } from '../load.ts';
import { HAILER, median } from '../results.ts';
import type { Part, Run } from '../run.ts';
import { manyPrefixes } from './bgp.ts';

interface Size {
  readonly services: number;
  readonly quickServices: number;
  readonly speakerMiB: number;
  readonly controllerMiB: number;
  /** Adds the figures that matter only with many Services. */
  readonly large: boolean;
}

export const scale1k = scale({
  services: 1000,
  quickServices: 50,
  speakerMiB: 85,
  controllerMiB: 78,
  large: false,
});
export const scale10k = scale({
  services: 10_000,
  quickServices: 200,
  speakerMiB: 140,
  controllerMiB: 140,
  large: true,
});

/**
 * Every Service and EndpointSlice exists before the controller starts. No kube-proxy runs: on a small
 * machine three of them would take the CPU that is being measured.
 */
function scale(size: Size): Part {
  return async (run) => {
    const count = run.quick ? size.quickServices : size.services;
    const smallCostMs = size.large ? await endpointCostWithTenServices(run) : undefined;

    await run.inLab({ kubeProxy: false }, async (lab) => {
      const arp = new ArpClient(lab.client);
      await lab.apply(pool('lan', LARGE_POOL), l2Advertisement());
      await createServices(lab, count);
      let floorSeconds: number | undefined;

      for (const balancerIn of run.balancers) {
        const balancer = balancerIn(lab);
        const { controller, speakers } = balancer;
        const record = (
          name: string,
          unit: string,
          value: number,
          target?: number | string,
          headline = false,
        ): void =>
          run.record(
            balancer,
            { name: `${count.toLocaleString('en')} Services: ${name}`, unit, target, headline },
            value,
          );
        await balancer.install();
        const { all } = await watchAddresses(lab, count);
        const allocation = await secondsFor(() => Promise.all([controller.start(), all]));
        const addresses = await all;
        const answering = await secondsFor(() =>
          Promise.all([startSpeakers(balancer), arp.sweep(addresses)]),
        );
        record("speakers' start until all answer ARP", 's', answering, METALLB);

        await waitForRest(lab);
        const rest = await measureRest(lab, balancer, run.quick ? 3 : 30);
        record('speaker CPU at rest', '% of a core', Math.max(...rest.speakerCpuPercent), 2);
        record('controller CPU at rest', '% of a core', rest.controllerCpuPercent);
        record('API requests at rest', 'a second', rest.apiRequestsPerSecond);
        record('writes about Services at rest', 'a second', rest.serviceWritesPerSecond, 0);
        record("a node's ARP packets at rest", 'a second', Math.max(...rest.arpPerSecond), 10);
        record('speaker RSS', 'MiB', largestRssMiB(speakers), size.speakerMiB, true);
        record('controller RSS', 'MiB', largestRssMiB([controller]), size.controllerMiB, size.large);

        const { ours, kernel } = await arpLatency(lab, arp, addresses, run.quick ? 10 : 50);
        record('median ARP answer', 'µs', ours);
        record("median ARP answer over the kernel's", 'times', ours / kernel, 2);

        if (smallCostMs !== undefined && balancer.name === HAILER) {
          const costMs = await endpointCostMs(run, lab, balancer);
          record('CPU for one endpoint change', 'ms', costMs);
          record('that cost over the cost with 10', 'times', costMs / smallCostMs, 1.5);
          await run.attempt(lab, () => manyPrefixes(run, lab, count));
        }

        await Promise.all([controller, ...speakers].map((program) => program.stop('SIGKILL')));
        floorSeconds ??= await clearAddresses(lab, count);
        record("controller's start until all have an address", 's', allocation, 1.5 * floorSeconds + 1, true);
        if (balancer.name !== HAILER) continue;
        record('floor, one status write each', 's', floorSeconds);
        record("floor, a bare loop's ARP answer over the kernel's", 'times', await arpFloor(run, lab, arp));
      }
    });
  };
}

/** Readies the Services for the next contender. Its time is the API server's floor: one status write each, 8 in flight. */
async function clearAddresses(lab: Lab, count: number): Promise<number> {
  for (const kind of ['BGPAdvertisement', 'BGPPeer', 'BFDProfile', 'ServiceL2Status', 'ServiceBGPStatus'])
    await lab.api.deleteAll(kind);
  const cleared = {
    metadata: { annotations: { 'metallb.io/ip-allocated-from-pool': null } },
    status: { loadBalancer: { ingress: null }, conditions: null },
  };
  // The allocation was watched too.
  const watch = await lab.api.watch('Service', () => {});
  const names = Array.from({ length: count }, (_, index) => `s${index}`);
  return secondsFor(() =>
    inParallel(names, (name) => lab.api.patch('Service', name, cleared, 'status')),
  ).finally(watch.stop);
}

/** Bursts of requests, one in flight, in turn for Services' addresses and for a node's own. */
async function arpLatency(
  lab: Lab,
  arp: ArpClient,
  addresses: readonly string[],
  bursts: number,
): Promise<{ ours: number; kernel: number }> {
  const burst = (address = ''): number[] =>
    Array.from({ length: 100 }, () => arp.roundTripMicroseconds(address));
  const [ours, kernel]: [number[], number[]] = [[], []];
  for (let turn = 0; turn < bursts; turn++) {
    ours.push(...burst(addresses[Math.floor((turn * addresses.length) / bursts)]));
    await sleep(20);
    kernel.push(...burst(lab.nodes[turn % lab.nodes.length]?.ipv4));
    await sleep(20);
  }
  return { ours: median(ours), kernel: median(kernel) };
}

async function arpFloor(run: Run, lab: Lab, arp: ArpClient): Promise<number> {
  const [node] = lab.nodes;
  const address = '10.1.63.1';
  const program = join(import.meta.dirname, '../bare-responder.ts');
  const responder = node.spawn([
    process.execPath,
    '--import=tsx',
    program,
    node.link.name,
    node.mac,
    address,
  ]);
  await arp.sweep([address]);
  const { ours, kernel } = await arpLatency(lab, arp, [address], run.quick ? 10 : 50);
  await responder.stop('SIGKILL');
  return ours / kernel;
}

async function endpointCostWithTenServices(run: Run): Promise<number> {
  let costMs = Number.NaN;
  await run.inLab({ kubeProxy: false }, async (lab) => {
    const balancer = hailer(lab);
    await lab.apply(pool('lan', LARGE_POOL), l2Advertisement());
    await createServices(lab, 10);
    await start(balancer);
    await waitForRest(lab);
    costMs = await endpointCostMs(run, lab, balancer);
    run.record(balancer, { name: '10 Services: CPU for one endpoint change', unit: 'ms' }, costMs);
  });
  return costMs;
}

/** The CPU time of all four daemons when a Local Service gains or loses a standby pod, less what they use anyway. */
async function endpointCostMs(run: Run, lab: Lab, { controller, speakers }: Balancer): Promise<number> {
  const cpu = (): number => cpuSeconds([controller, ...speakers]);
  const change = async (count: number): Promise<void> => {
    for (let turn = 0; turn < count; turn++)
      await Promise.all([lab.placePods('changing', lab.nodes.slice(0, 1 + (turn % 2))), sleep(20)]);
  };
  const [address = ''] = await lab.deploy(service('changing', { policy: 'Local' }), lab.nodes.slice(0, 1));
  await lab.owner(address);
  const changes = run.quick ? 50 : 250;
  // Lets V8 compile the path, as it has with many Services.
  await change(changes / 2);
  const before = cpu();
  const seconds = await secondsFor(() => change(changes));
  const between = cpu();
  await sleep(seconds * 1000);
  const [busy, idle] = [between - before, cpu() - between];
  await lab.api.delete('Service', 'changing');
  if (busy <= idle) throw new Error('The daemons were no busier with endpoint changes than without');
  return (1000 * (busy - idle)) / changes;
}
