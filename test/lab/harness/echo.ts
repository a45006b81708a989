import net from 'node:net';
import { createInterface } from 'node:readline';
import type { Host } from './host.ts';

export const ECHO_PORT = 8080;

export interface Echo {
  /** The node that runs the pod. */
  readonly node: string;
  /** The pod's address. */
  readonly pod: string;
  /** The source address as the pod saw it. */
  readonly client: string;
  readonly message: string;
}

/** Answers each datagram, TCP line or HTTP request with an Echo. */
export function serveEcho(host: Host, node: string, pod: string): void {
  const echo = (client: string | undefined, message: string): string =>
    `${JSON.stringify({ node, pod, client, message })}\n`;

  const udp = host.udpSocket(pod, ECHO_PORT).on('error', () => {});
  udp.on('message', (data, from) => udp.send(echo(from.address, data.toString()), from.port, from.address));

  const tcp = net.createServer({ noDelay: true }, (socket) => {
    let requestLine: string | undefined;
    const lines = createInterface({ input: socket, crlfDelay: Number.POSITIVE_INFINITY });
    socket.on('error', () => {});
    lines.on('error', () => {});
    lines.on('line', (line) => {
      if (/ HTTP\/1\.\d$/.test(line)) requestLine = line;
      if (requestLine === undefined) socket.write(echo(socket.remoteAddress, line));
      else if (line === '') socket.end(httpResponse(echo(socket.remoteAddress, requestLine)));
    });
  });
  host.listen(tcp, pod, ECHO_PORT);
}

function httpResponse(body: string): string {
  const headers = `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}\r\nConnection: close`;
  return `HTTP/1.1 200 OK\r\n${headers}\r\n\r\n${body}`;
}
