// The message header (RFC 4271 §4.1) and its checks (§6.1).
import { err, ok, type Result } from '../../../shared/runtime/result.ts';
import { HEADER_ERROR, type Notification, notification } from './notification.ts';

export const HEADER_BYTES = 19;
export const MAX_MESSAGE_BYTES = 4096;
export const MESSAGE_TYPE = { open: 1, update: 2, notification: 3, keepalive: 4, refresh: 5 } as const;

export type MessageType = keyof typeof MESSAGE_TYPE;

export interface Frame {
  readonly type: MessageType;
  readonly body: Buffer;
}

const MARKER = Buffer.alloc(16, 0xff);
const LENGTH_OFFSET = 16;
const TYPE_OFFSET = 18;

const SHAPES: Readonly<Record<number, { type: MessageType; minBytes: number; maxBytes: number }>> = {
  [MESSAGE_TYPE.open]: { type: 'open', minBytes: 29, maxBytes: MAX_MESSAGE_BYTES },
  [MESSAGE_TYPE.update]: { type: 'update', minBytes: 23, maxBytes: MAX_MESSAGE_BYTES },
  // RFC 4271 §6.4: a NOTIFICATION is never answered with another, even when it is too short.
  [MESSAGE_TYPE.notification]: { type: 'notification', minBytes: HEADER_BYTES, maxBytes: MAX_MESSAGE_BYTES },
  [MESSAGE_TYPE.keepalive]: { type: 'keepalive', minBytes: HEADER_BYTES, maxBytes: HEADER_BYTES },
  [MESSAGE_TYPE.refresh]: { type: 'refresh', minBytes: 23, maxBytes: MAX_MESSAGE_BYTES },
};

export function encodeFrame(type: MessageType, ...body: readonly Buffer[]): Buffer {
  const bytes = Buffer.concat([MARKER, Buffer.of(0, 0, MESSAGE_TYPE[type]), ...body]);
  bytes.writeUInt16BE(bytes.length, LENGTH_OFFSET);
  return bytes;
}

/** The first message in `bytes`. A bad header is refused without waiting for its body. */
export function readFrame(bytes: Buffer): Result<Frame | 'incomplete', Notification> {
  if (bytes.length < HEADER_BYTES) return ok('incomplete');
  if (MARKER.compare(bytes, 0, MARKER.length) !== 0) return err(notification(HEADER_ERROR.notSynchronized));
  const length = bytes.readUInt16BE(LENGTH_OFFSET);
  const shape = SHAPES[bytes.readUInt8(TYPE_OFFSET)];
  if (length < (shape?.minBytes ?? HEADER_BYTES) || length > (shape?.maxBytes ?? MAX_MESSAGE_BYTES)) {
    return err(notification(HEADER_ERROR.badLength, bytes.subarray(LENGTH_OFFSET, TYPE_OFFSET)));
  }
  if (shape === undefined) {
    return err(notification(HEADER_ERROR.badType, bytes.subarray(TYPE_OFFSET, HEADER_BYTES)));
  }
  if (bytes.length < length) return ok('incomplete');
  return ok({ type: shape.type, body: bytes.subarray(HEADER_BYTES, length) });
}

/** Cuts a TCP stream into messages. Between chunks it holds less than one message. */
export class FrameReader {
  #partial: Buffer = Buffer.alloc(0);

  /** Nothing follows an error: the stream has lost its framing. */
  *read(chunk: Buffer): Generator<Result<Frame, Notification>> {
    let bytes = this.#partial.length === 0 ? chunk : Buffer.concat([this.#partial, chunk]);
    for (;;) {
      const frame = readFrame(bytes);
      if (!frame.ok) return yield frame;
      if (frame.value === 'incomplete') break;
      bytes = bytes.subarray(HEADER_BYTES + frame.value.body.length);
      yield ok(frame.value);
    }
    // A copy, since a view would keep the whole chunk alive.
    this.#partial = Buffer.from(bytes);
  }
}
