// `hailer echo`: the server in the pod that `doctor --client-ip` starts.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { hostname } from 'node:os';
import type { Command } from 'commander';
import { parseIp } from '../../shared/net/ip.ts';
import { messageOf, SetupError } from '../../shared/runtime/errors.ts';
import { integerFlag } from '../../shared/runtime/flags.ts';
import { withExamples } from '../command.ts';
import { interruptibly } from '../follow.ts';
import { print } from '../output/terminal.ts';

export const ECHO_PORT = 8080;

/** Answers any request with the address that it came from. Nothing of the request is sent back. */
export function createEchoServer(): Server {
  const server = createServer({ requestTimeout: 10_000 }, ({ socket }, response) => {
    const client = parseIp(socket.remoteAddress?.replace(/%.*/, '') ?? '') ?? null;
    response.writeHead(200, { 'Content-Type': 'application/json', Connection: 'close' });
    response.end(`${JSON.stringify({ client, clientPort: socket.remotePort, pod: hostname() })}\n`);
  });
  server.maxConnections = 256;
  return server.setTimeout(10_000);
}

export function addEcho(program: Command): void {
  const command = program
    .command('echo')
    .summary("serve HTTP, answering with the client's address")
    .description(
      "Answer every HTTP request with the client's address as JSON. `doctor --client-ip` runs this in a pod.",
    )
    .addOption(integerFlag('port', 'the port to listen on', ECHO_PORT, 1, 65_535))
    .action(({ port }: { readonly port: number }) =>
      interruptibly(async (signal) => {
        const stopped = once(signal, 'abort');
        const server = createEchoServer().listen(port);
        await once(server, 'listening').catch((error) => {
          throw new SetupError(
            `Cannot listen on port ${port} (${messageOf(error)}). Choose another with --port.`,
          );
        });
        print([`Listening on port ${port}`]);
        await stopped;
        server.close().closeAllConnections();
      }),
    );
  withExamples(command, { 'echo --port 8080': 'Serve on all addresses, until Ctrl-C' });
}
