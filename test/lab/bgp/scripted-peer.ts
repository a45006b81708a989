// A BGP peer that does as a test tells it, for the faults that real routers cannot be made to show.
import { createServer, type Socket } from 'node:net';
import { encodeFrame, FrameReader, type MessageType } from '../../../speaker/bgp/codec/frame.ts';
import { decodeOpen, encodeOpen, type Open } from '../../../speaker/bgp/codec/open.ts';
import { applyUpdate, type OpenFields, readUpdate, routerOpen, type SeenPath } from '../../support/bgp.ts';
import { type Host, until } from '../index.ts';

export class ScriptedSession {
  readonly socket: Socket;
  readonly table = new Map<string, SeenPath>();
  /** The families that have ended, each with the table's size at that time. */
  readonly endsOfRib: [family: number, prefixes: number][] = [];
  readonly counts = { open: 0, update: 0, notification: 0, keepalive: 0, refresh: 0, announced: 0 };
  open: Open | undefined;
  /** Such as `6/2`. */
  notification: string | undefined;
  #fourByteAs = true;

  constructor(socket: Socket) {
    this.socket = socket;
    const reader = new FrameReader();
    socket.on('error', () => {});
    socket.on('data', (chunk) => {
      for (const { value } of reader.read(chunk)) this.#hear(value.type, value.body);
    });
  }

  send(type: MessageType, ...body: Buffer[]): void {
    this.socket.write(encodeFrame(type, ...body));
  }

  async establish(fields: OpenFields = {}): Promise<this> {
    this.#fourByteAs = fields.fourByteAs ?? true;
    this.send('open', encodeOpen(routerOpen(fields)));
    this.send('keepalive');
    await until('the speaker accepts the OPEN', () => this.counts.keepalive);
    return this;
  }

  /** Waits for the speaker to hang up, and returns its NOTIFICATION if it sent one. */
  async farewell(): Promise<string | undefined> {
    await until('the speaker hangs up', () => this.socket.readableEnded || this.socket.destroyed);
    return this.notification;
  }

  #hear(type: MessageType, body: Buffer): void {
    this.counts[type]++;
    if (type === 'open') this.open = decodeOpen(body).value;
    if (type === 'notification') this.notification = `${body[0]}/${body[1]}`;
    if (type !== 'update') return;
    const update = readUpdate(body, this.#fourByteAs);
    applyUpdate(this.table, update);
    this.counts.announced += update.announced.length;
    if (update.endOfRib) this.endsOfRib.push([update.endOfRib, this.table.size]);
  }
}

export class ScriptedPeer {
  readonly port: number;
  readonly #waiting: ScriptedSession[] = [];

  constructor(host: Host, port: number) {
    this.port = port;
    host.listen(
      createServer((socket) => this.#waiting.push(new ScriptedSession(socket))),
      host.ipv4,
      port,
    );
  }

  /** The next connection, once its OPEN has arrived. */
  accept(): Promise<ScriptedSession> {
    return until('the speaker connects', () => this.#waiting[0]?.open && this.#waiting.shift());
  }

  async establish(fields?: OpenFields): Promise<ScriptedSession> {
    return (await this.accept()).establish(fields);
  }
}
