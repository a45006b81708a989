import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab } from '../lab/harness/lab.ts';
import { l2Advertisement, pool, service } from '../lab/harness/objects.ts';
import { type Balancer, cpuSeconds, hailer, start } from './balancers.ts';
import { createServices, LARGE_POOL, secondsFor, waitForRest } from './load.ts';
import type { Run } from './run.ts';

export async function endpointCostWithTenServices(run: Run): Promise<number> {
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
export async function endpointCostMs(
  run: Run,
  lab: Lab,
  { controller, speakers }: Balancer,
): Promise<number> {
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
