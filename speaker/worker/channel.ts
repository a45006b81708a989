import type { MessagePort } from 'node:worker_threads';
import type { LogLevel } from '../../shared/observe/log.ts';

/** A log line from the worker, which has no logger of its own. */
export interface WorkerLog {
  readonly level: Exclude<LogLevel, 'all' | 'none'>;
  readonly fields: object;
  readonly message: string;
}

/** Each protocol has its own port to the worker, and its own messages on it. */
export interface WorkerPorts {
  readonly layer2: MessagePort;
  readonly bfd: MessagePort;
}
