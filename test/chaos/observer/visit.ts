// One datagram to a Service from a real client, to see that the announcement leads somewhere.
import { isIPv6 } from 'node:net';
import type { Host } from '../../lab/harness/host.ts';
import type { Service, Violation } from './cluster.ts';

/**
 * The Service must answer, and under Local from a pod that sees the client. kube-proxy can lag by a minute after
 * an outage, so the announcers' node ports are the control: what fails there too is not held against Hailer.
 */
export async function visit(
  client: Host,
  service: Service,
  address: string,
  announcers: readonly Host[],
): Promise<Violation[] | 'no verdict'> {
  const addressOf = (host: Host): string => (isIPv6(address) ? host.ipv6 : host.ipv4);
  const send = async (to: string, port: number): Promise<Violation[]> => {
    const echo = await client.udp(to, port).catch(() => undefined);
    const what = `${service.name} at ${to}`;
    if (!echo) return [{ promise: 'convergence', message: `${what} does not answer the ${client.name}` }];
    const isDirect = echo.client === addressOf(client) && announcers.some(({ name }) => name === echo.node);
    if (isDirect || !service.local) return [];
    return [{ promise: 6, message: `${what} was served on ${echo.node}, by a pod that saw ${echo.client}` }];
  };
  const [found, ...controls] = await Promise.all([
    send(address, service.ports[0]),
    ...announcers.map((node) => send(addressOf(node), service.udpNodePort)),
  ]);
  return found.length > 0 && controls.flat().length > 0 ? 'no verdict' : found;
}
