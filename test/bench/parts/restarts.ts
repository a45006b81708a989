import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab } from '../../lab/harness/lab.ts';
import type { Node } from '../../lab/harness/node.ts';
import { ArpClient } from '../arp-client.ts';
import type { Balancer, Program } from '../balancers.ts';
import { secondsFor } from '../load.ts';
import { HAILER } from '../results.ts';
import type { Run } from '../run.ts';
import { ADDRESSES, Served } from '../served.ts';

const GAP_MS = 3000;

/** What clients notice when speakers stop and their nodes keep running. */
export async function restarts(run: Run): Promise<void> {
  for (const balancerIn of run.balancers)
    await run.inLab({}, async (lab) => {
      const balancer = balancerIn(lab);
      const served = await Served.by(lab, balancer);
      const measure = measurer(run, lab, balancer, served);
      const inTurn = (signal: NodeJS.Signals) => async (): Promise<void> => {
        for (const speaker of balancer.speakers) {
          await speaker.stop(signal);
          await sleep(GAP_MS);
          await speaker.start();
          await sleep(1000);
        }
      };

      await measure('Speakers restarted in turn', inTurn('SIGTERM'));
      if (balancer.name !== HAILER) return;
      if (!run.quick) await measure('Speakers killed in turn', inTurn('SIGKILL'));
      await measure("Owner's speaker frozen for 3 s", async ({ process }) => {
        await process.freeze();
        await sleep(GAP_MS);
        await process.thaw();
      });
      await plannedMoves(run, lab, balancer, served);
    });
}

function measurer(run: Run, lab: Lab, balancer: Balancer, served: Served) {
  const arp = new ArpClient(lab.router);
  return async (event: string, disturb: (ownersSpeaker: Program) => Promise<void>): Promise<void> => {
    const speaker = balancer.speakers[lab.nodes.indexOf(await served.settle())] as Program;
    const connection = await lab.client.connect(ADDRESSES[0]);
    let broken = 0;
    let longestUnansweredMs = 0;
    let going = true;
    const useConnections = async (current = connection): Promise<void> => {
      for (; going; await sleep(100))
        await current.ping().catch(async () => {
          broken++;
          current = await lab.client.connect(ADDRESSES[0]);
        });
      current.close();
    };
    const askByArp = async (): Promise<void> => {
      for (let answeredAtMs = performance.now(); going; ) {
        const askedAtMs = performance.now();
        if ((await arp.ask(ADDRESSES[0], 100)).length > 0) answeredAtMs = askedAtMs;
        else longestUnansweredMs = Math.max(longestUnansweredMs, performance.now() - answeredAtMs);
      }
    };
    const disturbance = disturb(speaker)
      .then(() => sleep(1000))
      .finally(() => {
        going = false;
      });
    await Promise.all([disturbance, useConnections(), askByArp()]);

    const { moves, lost } = await served.damage();
    run.record(balancer, { name: `${event}: moves`, unit: '', target: 0 }, moves);
    run.record(balancer, { name: `${event}: datagrams lost`, unit: '', target: 0 }, lost);
    run.record(balancer, { name: `${event}: connections broken`, unit: '', target: 0 }, broken);
    run.record(
      balancer,
      { name: `${event}: ARP unanswered for`, unit: 'ms', target: 2000 },
      longestUnansweredMs,
    );
  };
}

async function plannedMoves(run: Run, lab: Lab, balancer: Balancer, served: Served): Promise<void> {
  const move = async (event: string, cause: (owner: Node) => Promise<unknown>): Promise<Node> => {
    const owner = await served.settle();
    const seconds = await secondsFor(() => cause(owner).then(() => served.waitForMoveFrom(owner)));
    run.record(balancer, { name: `${event}: moved after`, unit: 's' }, seconds);
    run.record(
      balancer,
      { name: `${event}: datagrams lost`, unit: '', target: 0 },
      (await served.damage()).lost,
    );
    return owner;
  };
  const drained = await move('Owner drained', (owner) => owner.annotate({ 'hailer.dev/drain': 'true' }));
  await drained.annotate({ 'hailer.dev/drain': null });
  await move("Owner's pod terminates", (owner) =>
    lab.placePods(
      'web',
      lab.nodes.map((node) => ({ node, state: node === owner ? 'serving' : 'ready' })),
    ),
  );
  await lab.placePods('web', lab.nodes);
  await move("Owner's speaker stays dead", (owner) => owner.speaker.stop('SIGKILL'));
}
