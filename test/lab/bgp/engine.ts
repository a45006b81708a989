import { fileURLToPath } from 'node:url';
import type { Notice, SessionReport } from '../../../shared/api/report.ts';
import { type Host, type LabProcess, parseMetrics, sumOf, until, withCapabilities } from '../index.ts';

const MAIN = fileURLToPath(new URL('engine-main.ts', import.meta.url));

/** Runs engine-main.ts on a host, with a speaker's privileges. */
export class Engine {
  readonly process: LabProcess;
  #calls = 0;

  constructor(host: Host) {
    const command = [process.execPath, '--expose-gc', '--import', 'tsx', MAIN, host.name];
    this.process = host.spawn(withCapabilities(['net_raw'], command), { name: `BGP on ${host.name}` });
  }

  async call(name: string, ...parameters: readonly unknown[]) {
    const { child, lines } = this.process;
    const head = `reply ${++this.#calls} `;
    child.stdin.write(`${JSON.stringify([this.#calls, name, ...parameters])}\n`);
    const at = () => lines.findIndex((line) => line.startsWith(head));
    await this.process.until(`${name} returns`, () => at() >= 0);
    return JSON.parse(lines.splice(at(), 1)[0].slice(head.length))[0];
  }

  async metric(name: string, labels?: Record<string, string>): Promise<number> {
    return sumOf(parseMetrics(await this.call('metrics')), name, labels);
  }

  async session(peerName = 'router'): Promise<SessionReport> {
    return (await this.call('findings')).sessions.find(({ peer }) => peer === peerName);
  }

  async notices(): Promise<Notice[]> {
    return (await this.call('findings')).notices;
  }

  /** Waits for a state, or for the reason of the last error. */
  waitFor(stateOrReason: string, peerName = 'router'): Promise<SessionReport> {
    return until(`${peerName} shows ${stateOrReason}`, async () => {
      const session = await this.session(peerName);
      if ([session.state, session.lastError?.reason].includes(stateOrReason)) return session;
      throw new Error(JSON.stringify(session));
    });
  }
}
