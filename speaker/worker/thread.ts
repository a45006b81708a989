import { MessageChannel, Worker } from 'node:worker_threads';
import type { Logger } from '../../shared/observe/log.ts';
import type { WorkerLog, WorkerPorts } from './channel.ts';

/** The wire thread allocates little that lasts, so a small nursery costs it nothing and saves memory. */
const YOUNG_GENERATION_MB = 3;

/** Starts the wire thread for the life of the process. An error in it is thrown on this thread, and is fatal. */
export function startWireThread(log: Logger): WorkerPorts {
  const [layer2, bfd] = [new MessageChannel(), new MessageChannel()];
  const workerData: WorkerPorts = { layer2: layer2.port2, bfd: bfd.port2 };
  const worker = new Worker(new URL('./wire-worker.js', import.meta.url), {
    workerData,
    transferList: [layer2.port2, bfd.port2],
    resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
  });
  worker.on('message', ({ level, fields, message }: WorkerLog) => log[level](fields, message));
  return { layer2: layer2.port1, bfd: bfd.port1 };
}
