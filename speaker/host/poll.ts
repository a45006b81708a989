// Readiness of a descriptor on Node's event loop. koffi.node.poll is undocumented and has sharp
// edges; all of them are handled here.
import koffi from 'koffi';
import { beforeWorkerEnds } from './worker-end.ts';

export interface Poll {
  /** Call it before closing the descriptor. */
  close(): void;
}

/** The typings leave out the first argument, libuv's status. */
type PollCallback = (status: number) => void;
type TypedCallback = Parameters<typeof koffi.node.poll>[1];
type PollHandle = ReturnType<typeof koffi.node.poll>;

/** A handle that nothing refers to is garbage-collected, and its polling silently stops. */
const openHandles = new Set<PollHandle>();
let ending = false;

beforeWorkerEnds(() => {
  ending = true;
  for (const handle of openHandles) handle.close();
  openHandles.clear();
});

/**
 * Calls `onReady` for as long as the descriptor is ready or has an error pending, so `onReady` must
 * consume that error. What it throws becomes an uncaught exception, as in any other Node callback.
 */
export function poll(fd: number, event: 'readable' | 'writable', onReady: () => void): Poll {
  if (ending) return { close: () => undefined };
  const options = { [event]: true };
  const onPoll: PollCallback = (status) => {
    try {
      // libuv stops polling for good on POLLERR, which a packet socket raises when its link goes down.
      if (status < 0) handle.start(options, callback);
      onReady();
    } catch (error) {
      // koffi would swallow it.
      setImmediate(() => {
        throw error;
      });
    }
  };
  const callback = onPoll as unknown as TypedCallback;
  const handle = koffi.node.poll(fd, options, callback);
  openHandles.add(handle);
  return {
    close(): void {
      if (openHandles.delete(handle)) handle.close();
    },
  };
}
