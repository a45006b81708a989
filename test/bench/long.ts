import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { InvalidArgumentError, Option } from 'commander';
import { parseDurationMs } from '../../shared/runtime/duration.ts';
import type { Lab } from '../lab/harness/lab.ts';
import { hailer } from './balancers.ts';
import { benchCommand, runParts } from './command.ts';
import type { Part } from './run.ts';
import { Served } from './served.ts';

const BUSY_LOOPS_PER_CORE = 4;

function saturate(lab: Lab): void {
  for (let count = 0; count < availableParallelism() * BUSY_LOOPS_PER_CORE; count++)
    lab.remote.spawn('while :; do :; done', { name: 'busy loop' });
}

/** Nothing may move under the stress, and a real failure at its end must still be noticed. */
function endure(stress: string, begin: (lab: Lab) => unknown, durationMs: number): Part {
  return (run) =>
    run.inLab({}, async (lab) => {
      const who = hailer(lab);
      const served = await Served.by(lab, who);
      await served.settle();
      await begin(lab);
      await sleep(durationMs);
      const { moves } = await served.damage();
      run.record(who, { name: `${stress} for ${durationMs / 1000} s: moves`, unit: '', target: 0 }, moves);
      const owner = lab.node(String(served.reports()[0]?.nodes.at(-1)));
      served.reset();
      const outages = await served.outagesMs(() => owner.cut());
      run.record(
        who,
        { name: `${stress}, owner cut off: outage`, unit: 'ms', target: 1000 },
        Math.max(...outages),
      );
    });
}

function duration(text: string): number {
  const ms = parseDurationMs(text);
  if (!ms || ms < 0) throw new InvalidArgumentError('Write a duration such as 30s or 10m.');
  return ms;
}

await benchCommand('bench:long', ['saturated', 'loss'])
  .description('Checks that layer 2 addresses stay where they are under lasting stress.')
  .addOption(new Option('--duration <time>', 'of each part').argParser(duration).default(600_000, '10m'))
  .action((wanted, options) => {
    const parts = {
      saturated: endure('Every core saturated', saturate, options.duration),
      loss: endure('5% loss each way', (lab) => lab.lan.lose(5), options.duration),
    };
    return runParts(parts, wanted, options);
  })
  .parseAsync();
