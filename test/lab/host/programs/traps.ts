// Scenes that need a process of their own: garbage collection, uncaught exceptions, a worker's end.
import { once } from 'node:events';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import { messageOf } from '../../../../shared/runtime/errors.ts';
import { PacketSocket, requireNetRaw } from '../../../../speaker/host/packet-socket.ts';
import { quiesceWorkers } from '../../../../speaker/host/worker-end.ts';

const FRAME = Buffer.from('00000000000000000000000088b5', 'hex');
const onLoopback = (onFrame) =>
  new PacketSocket({ link: { name: 'lo', index: 1 }, etherType: 0x88b5, filter: [], onFrame });

const scenes = {
  async unreferenced() {
    onLoopback(() => {
      console.log('heard');
      process.exit();
    });
    for (let round = 0; round < 3; round++) {
      globalThis.gc();
      await new Promise(setImmediate);
    }
    const sender = onLoopback(() => {});
    sender.send(FRAME);
    sender.close();
  },
  throwing() {
    onLoopback(() => {
      throw new Error('a bug in a handler');
    }).send(FRAME);
  },
  async promise() {
    let socket: PacketSocket;
    await new Promise((resolve) => {
      socket = onLoopback(resolve);
      socket.send(FRAME);
    });
    console.log('resumed');
    socket.close();
  },
  async terminate() {
    for (let round = 0; round < 3; round++) {
      const worker = await busyWorker();
      quiesceWorkers();
      await worker.terminate();
    }
  },
  async exit() {
    await busyWorker();
    process.exit(7);
  },
  async 'worker throws'() {
    const worker = await busyWorker();
    worker.postMessage('throw');
    console.log(messageOf((await once(worker, 'error'))[0]));
  },
  privileges() {
    try {
      requireNetRaw();
      console.log('granted');
    } catch (error) {
      console.log(`${error.constructor.name}: ${messageOf(error)}`);
    }
  },
};

async function busyWorker() {
  const worker = new Worker(new URL(import.meta.url));
  console.log(...(await once(worker, 'message')));
  return worker;
}

/** Spends nearly all its time inside a poll callback, where koffi cannot bear to be interrupted. */
function beBusy() {
  let heard = 0;
  const socket = onLoopback(() => {
    socket.send(FRAME);
    if (++heard === 1) parentPort.postMessage('busy');
  });
  socket.send(FRAME);
  parentPort.on('message', () => {
    throw new Error('a bug in the worker');
  });
}

if (isMainThread) await scenes[process.argv[2]]();
else beBusy();
