import { get, type IncomingMessage } from 'node:http';
import { type Ip, parseIp } from '../../shared/net/ip.ts';
import { messageOf } from '../../shared/runtime/errors.ts';
import { err, ok, type Result } from '../../shared/runtime/result.ts';

const ATTEMPT_MS = 1500;
const LONGEST_ANSWER = 4096;

export interface Sighting {
  /** This machine's end of the connection. */
  readonly sentFrom: Ip;
  readonly seen: Ip;
}

function addressIn(answer: string): Ip | undefined {
  try {
    return parseIp(JSON.parse(answer).client);
  } catch {
    return undefined;
  }
}

/** Asks the echo server once. Whatever answers at that address is not trusted to be brief. */
export async function probe(host: Ip, port: number): Promise<Result<Sighting, string>> {
  const signal = AbortSignal.timeout(ATTEMPT_MS);
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      get({ host, port, signal, agent: false }, resolve).on('error', reject);
    });
    const sentFrom = parseIp(response.socket.localAddress ?? '');
    let answer = '';
    for await (const chunk of response) {
      answer += chunk;
      if (answer.length > LONGEST_ANSWER) break;
    }
    const seen = addressIn(answer);
    return seen && sentFrom ? ok({ sentFrom, seen }) : err('something other than the echo pod answered');
  } catch (error) {
    return err(signal.aborted ? 'no answer' : messageOf(error));
  }
}
