// The wire thread. Probes, ARP, NDP and BFD run here, where parsing a large list cannot delay them.
import { parentPort, workerData } from 'node:worker_threads';
import type { Logger, LogMethod } from '../../shared/observe/log.ts';
import { serveBfd } from '../bfd/driver.ts';
import { serveLayer2 } from '../layer2/driver.ts';
import type { WorkerLog, WorkerPorts } from './channel.ts';

function forward(level: WorkerLog['level']): LogMethod {
  return (first: object | string, message: string = ''): void => {
    const line: WorkerLog =
      typeof first === 'string' ? { level, fields: {}, message: first } : { level, fields: first, message };
    parentPort?.postMessage(line);
  };
}

const log: Logger = {
  debug: forward('debug'),
  info: forward('info'),
  warn: forward('warn'),
  error: forward('error'),
};
const ports = workerData as WorkerPorts;
serveLayer2(ports.layer2, log);
serveBfd(ports.bfd, log);
