import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab } from '../lab/harness/lab.ts';
import type { ArpClient } from './arp-client.ts';
import { median } from './results.ts';
import type { Run } from './run.ts';

/** Bursts of requests, one in flight, in turn for Services' addresses and for a node's own. */
export async function arpLatency(
  run: Run,
  lab: Lab,
  arp: ArpClient,
  addresses: readonly string[],
): Promise<{ ours: number; kernel: number }> {
  const bursts = run.quick ? 10 : 50;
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

/** The same ratio for a process that does nothing else. */
export async function arpFloor(run: Run, lab: Lab, arp: ArpClient): Promise<number> {
  const [node] = lab.nodes;
  const address = '10.1.63.1';
  const program = join(import.meta.dirname, 'bare-responder.ts');
  const responder = node.spawn([
    process.execPath,
    '--import=tsx',
    program,
    node.link.name,
    node.mac,
    address,
  ]);
  await arp.sweep([address]);
  const { ours, kernel } = await arpLatency(run, lab, arp, [address]);
  await responder.stop('SIGKILL');
  return ours / kernel;
}
