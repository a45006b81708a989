// A worker that polls through koffi can take the whole process down as it ends, in two ways:
// - If the main thread has not loaded koffi, the library is unloaded while libuv holds its callbacks.
// - If the worker is terminated in or just before a poll callback, koffi aborts. process.exit() on the
//   main thread terminates workers too.
// So the main thread must load this folder first, and a worker's polling stops before the worker does.
import { BroadcastChannel, getEnvironmentData, isMainThread, setEnvironmentData } from 'node:worker_threads';
import 'koffi';

const NAME = 'speaker/host/worker-end';
const WAIT_MS = 2000;

if (isMainThread) {
  setEnvironmentData(NAME, new Int32Array(new SharedArrayBuffer(4)));
  process.on('exit', quiesceWorkers);
}

/** Its one element counts the workers that may be polling. */
const polling = getEnvironmentData(NAME) as Int32Array;
if (polling === undefined)
  throw new Error('Import speaker/host on the main thread before starting a worker that uses it.');

/** Call it before `worker.terminate()`. Blocks until every worker has stopped polling for good. */
export function quiesceWorkers(): void {
  let count = Atomics.load(polling, 0);
  if (count === 0) return;
  const channel = new BroadcastChannel(NAME);
  channel.postMessage('stop');
  while (count > 0 && Atomics.wait(polling, 0, count, WAIT_MS) !== 'timed-out')
    count = Atomics.load(polling, 0);
  channel.close();
}

/** Does nothing on the main thread. */
export function beforeWorkerEnds(stopPolling: () => void): void {
  if (isMainThread) return;
  const channel = new BroadcastChannel(NAME);
  const stop = (): void => {
    process.off('exit', stop);
    channel.close();
    stopPolling();
    Atomics.sub(polling, 0, 1);
    Atomics.notify(polling, 0);
  };
  Atomics.add(polling, 0, 1);
  channel.onmessage = stop;
  channel.unref();
  process.on('exit', stop);
}
