import koffi from 'koffi';
import { checked } from '../lab/harness/netns.ts';

const library = koffi.load('libc.so.6');
export const libc = {
  socket: library.func('int socket(int domain, int type, int protocol)'),
  bind: library.func('int bind(int fd, const void *address, uint32_t length)'),
  setsockopt: library.func('int setsockopt(int fd, int level, int name, const void *value, uint32_t length)'),
  send: library.func('long send(int fd, const void *data, size_t length, int flags)'),
  recv: library.func('long recv(int fd, void *data, size_t length, int flags)'),
  indexOfLink: library.func('uint32_t if_nametoindex(const char *name)'),
};

const [AF_PACKET, SOCK_RAW, SOCK_CLOEXEC, ETH_P_ARP] = [17, 3, 0x8_0000, 0x0806];

/** A blocking socket for ARP on a link of the current network namespace. */
export function openArpSocket(linkName: string): number {
  const link = Buffer.alloc(20);
  link.writeUInt16LE(AF_PACKET, 0);
  link.writeUInt16BE(ETH_P_ARP, 2);
  link.writeUInt32LE(libc.indexOfLink(linkName), 4);
  const fd = checked('socket', libc.socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
  checked('bind', libc.bind(fd, link, link.length));
  return fd;
}
