import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab } from '../../lab/harness/lab.ts';
import { l2Advertisement, pool } from '../../lab/harness/objects.ts';
import { ArpClient } from '../arp-client.ts';
import { hailer, largestRssMiB, startSpeakers } from '../balancers.ts';
import {
  createServices,
  forwardLargePool,
  LARGE_POOL,
  measureRest,
  secondsFor,
  waitForRest,
  watchAddresses,
} from '../load.ts';
import type { Run } from '../run.ts';

const SERVICES = 100;
const TRIALS = 5;
/** For the announcements that follow the last trial's return. */
const SETTLE_MS = 3000;

/** How probes, API load, CPU and memory grow with the cluster. Enough Services for every node to own some. */
export async function nodes(run: Run): Promise<void> {
  for (const count of run.quick ? [5] : [3, 50])
    await run.inLab({ nodes: count, kubeProxy: false }, async (lab) => {
      const balancer = hailer(lab);
      const arp = new ArpClient(lab.client);
      const record = (name: string, unit: string, value: number, target?: number): void =>
        run.record(balancer, { name: `${count} nodes: ${name}`, unit, target }, value);
      await forwardLargePool(lab);
      await lab.apply(pool('lan', LARGE_POOL), l2Advertisement());
      await createServices(lab, SERVICES);
      // So many speakers take a minute to start, and the first would get every address.
      await balancer.install();
      await startSpeakers(balancer);
      const { all } = await watchAddresses(lab, SERVICES);
      await balancer.controller.start();
      const addresses = await all;
      await arp.sweep(addresses);
      await waitForRest(lab);

      const rest = await measureRest(lab, balancer, run.quick ? 3 : 30);
      record(
        "the busiest speaker's CPU",
        '% of a core',
        Math.max(...rest.speakerCpuPercent),
        count > 3 ? 5 : 2,
      );
      record('controller CPU', '% of a core', rest.controllerCpuPercent);
      record('speaker RSS', 'MiB', largestRssMiB(balancer.speakers));
      record("the busiest node's frames on the LAN", 'a second', Math.max(...rest.framesPerSecond));
      record(
        "all nodes' frames on the LAN",
        'a second',
        rest.framesPerSecond.reduce((sum, rate) => sum + rate),
      );
      record("the busiest node's ARP packets", 'a second', Math.max(...rest.arpPerSecond), 10);
      record('API requests', 'a second', rest.apiRequestsPerSecond);

      const outages: number[] = [];
      while (outages.length < (run.quick ? 1 : TRIALS))
        outages.push(await failoverMs(lab, arp, addresses, outages.length));
      const name = `${count} nodes: a dead node's addresses answer ARP after, median`;
      run.recordMedian(balancer, { name, unit: 'ms', target: 300 }, outages);
      record('the same, worst', 'ms', Math.max(...outages), 300);
    });
}

async function failoverMs(lab: Lab, arp: ArpClient, addresses: string[], trial: number): Promise<number> {
  const owners = await arp.sweep(addresses);
  const macs = [...new Set(owners.values())];
  const deadMac = macs[trial % macs.length] ?? '';
  const orphans = addresses.filter((address) => owners.get(address) === deadMac);
  await sleep(SETTLE_MS);
  await lab.node(lab.network.nameOf(deadMac)).cut();
  const seconds = await secondsFor(() => arp.sweep(orphans, ({ mac }) => mac !== deadMac));
  await lab.heal();
  await waitForRest(lab);
  return seconds * 1000;
}
