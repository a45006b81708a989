import { setTimeout as sleep } from 'node:timers/promises';
import type { Node } from '../../lab/harness/node.ts';
import { l2Advertisement, pool, service } from '../../lab/harness/objects.ts';
import { until } from '../../lab/harness/until.ts';
import { ArpClient } from '../arp-client.ts';
import { start } from '../balancers.ts';
import { createServices, LARGE_POOL, secondsFor, watchAddresses } from '../load.ts';
import type { Run } from '../run.ts';
import { ranked } from '../served.ts';

/** A node that holds many addresses dies. Before that, how soon a new address answers. */
export async function massTakeover(run: Run): Promise<void> {
  const count = run.quick ? 50 : 500;
  for (const balancerIn of run.balancers)
    await run.inLab({ kubeProxy: false }, async (lab) => {
      const balancer = balancerIn(lab);
      const arp = new ArpClient(lab.client);
      const holder = lab.nodes[1] as Node;
      const addresses = Array.from(
        { length: count * 5 },
        (_, index) => `10.1.${65 + (index >> 7)}.${1 + (index % 128)}`,
      )
        .filter((address) => ranked(lab.nodes, address)[0] === holder)
        .slice(0, count);
      await lab.apply(pool('lan', LARGE_POOL), l2Advertisement());
      await createServices(lab, count, (index) => ({ addresses: addresses.slice(index, index + 1) }));
      await start(balancer);
      await until(`${holder.name} holds every address`, async () =>
        [...(await arp.sweep(addresses)).values()].every((mac) => mac === holder.mac),
      );
      await sleep(2000);

      const delaysMs = [];
      for (let number = 1; number <= 5; number++) {
        const [name, address] = [`new${number}`, `10.1.64.${number}`];
        await lab.apply(
          service(name, { addresses: [address], spec: { type: 'ClusterIP', externalTrafficPolicy: null } }),
        );
        await lab.placePods(name, [holder]);
        const { all } = await watchAddresses(lab, 1, name);
        await lab.apply(service(name, { addresses: [address] }));
        await all;
        delaysMs.push(1000 * (await secondsFor(() => arp.sweep([address]))));
      }
      const fresh = 'New address, from the status write until it answers ARP';
      run.recordMedian(balancer, { name: fresh, unit: 'ms', target: 300 }, delaysMs);

      const seconds = await secondsFor(async () => {
        await holder.cut();
        await arp.sweep(addresses, ({ mac }) => mac !== holder.mac);
      });
      const name = `Node with ${count} addresses cut off: all answer ARP after`;
      run.record(balancer, { name, unit: 'ms', target: 1000, headline: true }, seconds * 1000);
    });
}
