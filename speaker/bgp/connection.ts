// One TCP connection to a peer, from the SYN to the last byte, as events of the session machine.
import type { Socket } from 'node:net';
import type { Peer } from '../../shared/config/model.ts';
import { type Ip, parseIp } from '../../shared/net/ip.ts';
import { messageOf } from '../../shared/runtime/errors.ts';
import { SystemError } from '../host/system-error.ts';
import { connectTcp, localAddressFor, type TcpTarget } from '../host/tcp.ts';
import type { Endpoints } from './addressing.ts';
import { FrameReader } from './codec/frame.ts';
import type { SessionEvent } from './session.ts';

/** Reaches a peer at any distance, and passes the check of one that insists on being adjacent (RFC 5082). */
const TTL = 255;

export interface ConnectionListener {
  onConnected(ends: Endpoints): void;
  onEvent(event: SessionEvent): void;
}

function linkOf({ target }: Peer): string | undefined {
  return 'interface' in target ? target.interface : undefined;
}

function tcpTarget(peer: Peer, address: Ip): TcpTarget {
  const { port, sourceAddress, password: md5Key } = peer;
  return { address, port, sourceAddress, device: linkOf(peer) ?? peer.vrf, ttl: TTL, md5Key };
}

/** The ends that a connection would have now. Undefined if it cannot be made, and trying will say why. */
export function expectedEnds(peer: Peer, remote: Ip): Endpoints | undefined {
  try {
    return { local: localAddressFor(tcpTarget(peer, remote)), remote, link: linkOf(peer) };
  } catch (error) {
    if (error instanceof SystemError) return undefined;
    throw error;
  }
}

export class Connection {
  readonly #abort = new AbortController();
  readonly #listener: ConnectionListener;
  #socket: Socket | undefined;

  constructor(peer: Peer, remote: Ip, listener: ConnectionListener) {
    this.#listener = listener;
    connectTcp(tcpTarget(peer, remote), this.#abort.signal).then(
      (socket) => this.#adopt(socket, remote, linkOf(peer)),
      (error: unknown) => {
        const code = error instanceof SystemError ? error.code : 'unknown';
        this.#emit({ kind: 'connect-failed', failure: { kind: 'connect', code, detail: messageOf(error) } });
      },
    );
  }

  /** The kernel's buffer is full and ours has filled behind it. `send-resumed` follows when it has emptied. */
  get blocked(): boolean {
    return this.#socket?.writableNeedDrain ?? false;
  }

  send(bytes: Buffer): void {
    this.#socket?.write(bytes);
  }

  /**
   * No event follows. It goes on reading, since unread bytes would make the kernel reset and drop our last words.
   * With no last words, a peer that has not closed in time is reset: a FIN waits behind whatever it has not read.
   */
  async close(lingerMs: number, silent: boolean): Promise<void> {
    this.#abort.abort();
    const socket = this.#socket;
    if (socket === undefined || socket.destroyed) return;
    const timer = setTimeout(() => {
      // A reset fails, and the socket never closes, while libuv has yet to make the shutdown call.
      const isShuttingDown = socket.writableLength === 0 && !socket.writableFinished;
      if (silent && !isShuttingDown) socket.resetAndDestroy();
      else socket.destroy();
    }, lingerMs);
    await new Promise((resolve) => socket.end().once('close', resolve));
    clearTimeout(timer);
  }

  #emit(event: SessionEvent): void {
    if (!this.#abort.signal.aborted) this.#listener.onEvent(event);
  }

  #adopt(socket: Socket, remote: Ip, link: string | undefined): void {
    const { signal } = this.#abort;
    const reader = new FrameReader();
    socket.on('error', ({ code }: NodeJS.ErrnoException) => this.#emit({ kind: 'closed', code }));
    const local = parseIp(socket.localAddress?.replace(/%.*/, '') ?? '');
    if (signal.aborted || local === undefined) {
      socket.destroy();
      this.#emit({ kind: 'connect-failed', failure: { kind: 'turned-away', code: undefined } });
      return;
    }
    this.#socket = socket;
    socket.on('end', () => this.#emit({ kind: 'closed', code: undefined }));
    socket.on('drain', () => this.#emit({ kind: 'send-resumed' }));
    socket.on('data', (chunk: Buffer) => {
      if (signal.aborted) return;
      for (const frame of reader.read(chunk)) {
        this.#emit(
          frame.ok
            ? { kind: 'message', frame: frame.value }
            : { kind: 'bad-header', notification: frame.error },
        );
      }
    });
    this.#listener.onConnected({ local, remote, link });
  }
}
