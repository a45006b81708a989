import { Socket } from 'node:net';
import { constants } from 'node:os';
import { familyOf, type Ip } from '../../shared/net/ip.ts';
import * as abi from './abi.ts';
import { ADDRESS_FAMILY, Descriptor, linkIndexOf, socketAddress } from './descriptor.ts';
import { lastErrno, libc } from './libc.ts';
import { SystemError } from './system-error.ts';

export interface TcpTarget {
  readonly address: Ip;
  readonly port: number;
  readonly sourceAddress?: Ip | undefined;
  /** An interface or VRF to bind to. It is also the scope of link-local addresses. */
  readonly device?: string | undefined;
  /** TTL or hop limit of what we send. */
  readonly ttl?: number | undefined;
  /** RFC 2385; at most 80 bytes. It appears in no error. */
  readonly md5Key?: string | undefined;
}

/**
 * Connects with the options that must be set before the SYN, marked DSCP CS6 and without Nagle's delay.
 * Rejects with a SystemError, or with the signal's reason. The signal has no effect once connected.
 */
export function connectTcp(target: TcpTarget, signal?: AbortSignal): Promise<Socket> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const action = `connect to ${target.address} port ${target.port}`;
    const descriptor = new Descriptor(action, ADDRESS_FAMILY[familyOf(target.address)], abi.SOCK_STREAM);
    const onAbort = (): void => {
      descriptor.close();
      reject(signal?.reason);
    };
    descriptor.setUp(() => {
      startConnecting(descriptor, target, action);
      descriptor.whenWritable(() => {
        signal?.removeEventListener('abort', onAbort);
        try {
          resolve(descriptor.setUp(() => finishConnecting(descriptor, action)));
        } catch (error) {
          reject(error);
        }
      });
    });
    signal?.addEventListener('abort', onAbort, { once: true });
  });
}

/** The address that a connection would start from. Nothing is sent. Throws a SystemError if there is no route. */
export function localAddressFor(target: TcpTarget): Ip {
  const action = `find a route to ${target.address}`;
  const family = familyOf(target.address);
  const descriptor = new Descriptor(action, ADDRESS_FAMILY[family], abi.SOCK_DGRAM);
  try {
    startConnecting(descriptor, { ...target, md5Key: undefined }, action);
    return descriptor.localAddress(family);
  } finally {
    descriptor.close();
  }
}

function startConnecting(descriptor: Descriptor, target: TcpTarget, action: string): void {
  const { address, port, sourceAddress, device, ttl, md5Key } = target;
  const scopeIndex = device === undefined ? 0 : linkIndexOf(device);
  const peer = socketAddress(address, port, scopeIndex);
  if (device !== undefined) descriptor.bindToDevice(device);
  descriptor.markAsControlTraffic(familyOf(address), ttl);
  if (md5Key) setMd5Key(descriptor, peer, md5Key);
  if (sourceAddress !== undefined) {
    const binding = `bind to source address ${sourceAddress}`;
    if (familyOf(sourceAddress) !== familyOf(address))
      throw new SystemError(binding, constants.errno.EAFNOSUPPORT);
    descriptor.bind(binding, socketAddress(sourceAddress, 0, scopeIndex));
  }
  if (libc.connect(descriptor.fd, peer, peer.length) < 0 && lastErrno() !== constants.errno.EINPROGRESS) {
    throw new SystemError(action, lastErrno());
  }
}

function finishConnecting(descriptor: Descriptor, action: string): Socket {
  const errno = descriptor.getOption(action, abi.SOL_SOCKET, abi.SO_ERROR).readInt32LE();
  if (errno !== 0) throw new SystemError(action, errno);
  return new Socket({ fd: descriptor.release(), readable: true, writable: true }).setNoDelay();
}

function setMd5Key(descriptor: Descriptor, peer: Buffer, key: string): void {
  const keyBytes = Buffer.byteLength(key);
  if (keyBytes > abi.TCP_MD5SIG_MAXKEYLEN) {
    const action = `set a TCP-MD5 key of more than ${abi.TCP_MD5SIG_MAXKEYLEN} bytes`;
    throw new SystemError(action, constants.errno.EINVAL);
  }
  // struct tcp_md5sig
  const option = Buffer.alloc(136 + abi.TCP_MD5SIG_MAXKEYLEN);
  peer.copy(option, 0);
  option.writeUInt16LE(keyBytes, 130);
  option.write(key, 136);
  descriptor.setOption('set the TCP-MD5 key', abi.IPPROTO_TCP, abi.TCP_MD5SIG, option);
}
