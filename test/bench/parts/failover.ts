import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab } from '../../lab/harness/lab.ts';
import type { Node } from '../../lab/harness/node.ts';
import type { Balancer } from '../balancers.ts';
import { HAILER } from '../results.ts';
import type { Run } from '../run.ts';
import { Served } from '../served.ts';

interface Trials {
  readonly run: Run;
  readonly lab: Lab;
  readonly served: Served;
  readonly who: Pick<Balancer, 'name' | 'takesBack'>;
}

const CUT = 'Owner cut off';
const cut = (owner: Node): Promise<void> => owner.cut();
const dropCarrier = (owner: Node): Promise<void> => owner.link.dropCarrier();

/** The outage when an address's owner fails. Peers that need seconds for a trial get fewer trials. */
export async function failover(run: Run): Promise<void> {
  for (const balancerIn of run.balancers)
    await run.inLab({}, async (lab) => {
      const who = balancerIn(lab);
      const trials = { run, lab, who, served: await Served.by(lab, who) };
      const [many, few] = who.name === HAILER ? [20, 20] : [3, 1];
      const returns = await repeat(trials, CUT, many, cut);
      run.record(who, { name: 'Returns of the owner that move the address', unit: '%', target: 0 }, returns);
      await repeat(trials, 'Carrier lost', few, dropCarrier);

      await trials.served.settle();
      await lab.controlPlane.stopApiServer();
      await sleep(run.quick ? 1000 : 3000);
      const { lost } = await trials.served.damage();
      run.record(who, { name: 'API server down: datagrams lost', unit: '', target: 0 }, lost);
      await repeat(trials, 'API server down, owner cut off', few, cut);
    });

  for (const [name, advertSeconds, count] of [
    ['keepalived', 1, 3],
    ['keepalived, 40 ms adverts', 0.04, 7],
  ] as const)
    await run.inLab({}, async (lab) => {
      const served = await Served.byKeepalived(lab, advertSeconds);
      await repeat({ run, lab, served, who: { name, takesBack: true } }, CUT, count, cut);
    });
}

/** Returns the percentage of trials after which the address went back to the failed node. */
async function repeat(trials: Trials, event: string, fullCount: number, fault: typeof cut): Promise<number> {
  const { run, lab, served, who } = trials;
  const count = run.quick ? Math.ceil(fullCount / 10) : fullCount;
  const outages: number[][] = [];
  let returns = 0;
  let owner = await served.settle();
  while (outages.length < count) {
    const failed = owner;
    outages.push(await served.outagesMs(() => fault(failed)));
    await lab.heal();
    owner = await served.settle(who.takesBack ? failed : undefined);
    if (owner === failed) returns++;
  }
  for (const [index, family] of ['IPv4', 'IPv6'].entries()) {
    const samples = outages.map((pair) => pair[index] ?? Number.NaN);
    const headline = event === CUT && family === 'IPv4';
    run.recordMedian(
      who,
      { name: `${event}: median outage, ${family}`, unit: 'ms', target: 150, headline },
      samples,
    );
  }
  run.record(who, { name: `${event}: worst outage`, unit: 'ms', target: 300 }, Math.max(...outages.flat()));
  return (100 * returns) / count;
}
