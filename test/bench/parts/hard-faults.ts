import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab } from '../../lab/harness/lab.ts';
import type { Node } from '../../lab/harness/node.ts';
import { ArpClient } from '../arp-client.ts';
import { hailer } from '../balancers.ts';
import type { Run } from '../run.ts';
import { ADDRESSES, ranked, Served } from '../served.ts';

const DROP_ECHO = `table inet firewall {
  chain input {
    type filter hook input priority 0
    icmp type echo-request drop
    icmpv6 type echo-request drop
  }
}`;

/** Hailer's slower paths: several failures at once, no witness, a healed partition, no ICMP. */
export async function hardFaults(run: Run): Promise<void> {
  const worstOutage = async (
    lab: Lab,
    served: Served,
    fault: (owner: Node) => Promise<unknown>,
  ): Promise<number> => {
    const outages = [];
    for (let trial = 0; trial < (run.quick ? 1 : 3); trial++) {
      const owner = await served.settle();
      outages.push(...(await served.outagesMs(() => fault(owner))));
      await Promise.all(lab.nodes.map((node) => node.restore()));
    }
    return Math.max(...outages);
  };

  await run.inLab({}, async (lab) => {
    const who = hailer(lab);
    const served = await Served.by(lab, who);
    const both = await worstOutage(lab, served, (owner) => {
      const [standby = owner] = ranked(lab.nodes, ADDRESSES[0]).filter((node) => node !== owner);
      return lab.network.cut([...owner.links, ...standby.links]);
    });
    run.record(
      who,
      { name: 'Owner and first standby cut off: worst outage', unit: 'ms', target: 1500 },
      both,
    );
    run.record(
      who,
      { name: 'Partition heals: one owner after', unit: 'ms', target: 1000 },
      await healing(lab, served),
    );

    await served.settle();
    await Promise.all(lab.nodes.map((node) => node.nft(DROP_ECHO)));
    await sleep(3000);
    run.record(
      who,
      { name: 'Nodes begin to drop ICMP echo: moves', unit: '', target: 0 },
      (await served.damage()).moves,
    );
    const noEcho = await worstOutage(lab, served, (owner) => owner.cut());
    run.record(who, { name: 'No ICMP echo, owner cut off: worst outage', unit: 'ms', target: 2000 }, noEcho);
  });

  await run.inLab({ nodes: 2 }, async (lab) => {
    await lab.router.link.cut();
    const who = hailer(lab);
    const outage = await worstOutage(lab, await Served.by(lab, who), (owner) => owner.cut());
    run.record(
      who,
      { name: 'One of two nodes cut off, silent gateway: worst outage', unit: 'ms', target: 1500 },
      outage,
    );
  });
}

/** Both sides have a witness, so each has an owner. Returns when ARP last got more or fewer answers than one. */
async function healing(lab: Lab, served: Served): Promise<number> {
  const arp = new ArpClient(lab.client);
  const owner = await served.settle();
  const others = lab.nodes.filter((node) => node !== owner);
  await served.outagesMs(() => lab.lan.partition([owner, lab.router], [...others, lab.client]));
  await sleep(2000);
  await lab.heal();
  const healedAtMs = performance.now();
  let wrongAtMs = healedAtMs;
  while (performance.now() - wrongAtMs < 2000 && wrongAtMs - healedAtMs < 30_000)
    if (new Set(await arp.ask(ADDRESSES[0], 50)).size !== 1) wrongAtMs = performance.now();
  return wrongAtMs - healedAtMs;
}
