import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, posix } from 'node:path';
import { repoRoot, toolPath } from '../../setup/paths.mjs';
import { LabProcess } from './process.ts';

/** The lab's folder as programs in the lab see it. */
export const LAB_DIR = '/run/lab';

const KEPT_ENDED_PROCESSES = 100;

// `read` returns when our end of the pipe closes, however this process ends.
const INIT = `mount -t tmpfs -o mode=755 lab /run && mkdir -m 1777 ${LAB_DIR} && echo ready && read _`;

export interface SpawnOptions {
  /** Names the program in log dumps. */
  readonly name?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
}

export interface RunOptions extends SpawnOptions {
  readonly input?: string;
  readonly timeoutMs?: number;
}

export interface Outcome {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** A string is run by `sh -c`; an array is run as it is. */
export type Command = string | readonly string[];

/**
 * The PID, mount and network namespaces that hold one lab. When their first process ends, the kernel
 * kills all others and drops the private /run with every network namespace and file in it.
 */
export class Sandbox {
  /** Long-running programs, for log dumps. */
  readonly processes: LabProcess[] = [];
  readonly #cleanups = new Set<() => void>();
  #init: LabProcess | undefined;
  #pid: number | undefined;

  async start(): Promise<void> {
    if (process.getuid?.() !== 0)
      throw new Error(
        'The lab makes network namespaces and needs root. Run: sudo -E env "PATH=$PATH" npm test',
      );
    const unshare = ['unshare', '--pid', '--fork', '--kill-child', '--mount-proc', '--net'];
    const init = new LabProcess('the sandbox', [...unshare, 'sh', '-c', INIT], environment());
    this.#init = init;
    await init.until('the sandbox is up', () => init.lines.includes('ready'));
    this.#pid = init.pid;
  }

  async stop(): Promise<void> {
    for (const cleanup of this.#cleanups) cleanup();
    this.#cleanups.clear();
    this.#pid = undefined;
    this.#init?.child.stdin.end();
    for (const { child } of this.processes) child.kill('SIGCONT');
    await this.#init?.exited;
  }

  /** Registers something to close with the lab. The result cancels that. */
  onStop(cleanup: () => void): () => void {
    this.#cleanups.add(cleanup);
    return () => this.#cleanups.delete(cleanup);
  }

  /** The path by which processes outside the lab reach a path inside it. */
  outside(path: string): string {
    return `/proc/${this.pid}/root${posix.resolve(LAB_DIR, path)}`;
  }

  /** Writes a file that vanishes with the lab, and returns its path for programs in the lab. */
  writeFile(name: string, content: string | Buffer): string {
    mkdirSync(dirname(this.outside(name)), { recursive: true });
    writeFileSync(this.outside(name), content);
    return posix.resolve(LAB_DIR, name);
  }

  readFile(name: string): string {
    return readFileSync(this.outside(name), 'utf8');
  }

  get pid(): number {
    if (this.#pid === undefined) throw new Error('The lab is not running');
    return this.#pid;
  }

  spawn(host: string | undefined, command: Command, options: SpawnOptions = {}): LabProcess {
    const started = this.#enter(host, command, options);
    const ended = this.processes.filter(({ running }) => !running);
    for (const old of ended.slice(0, -KEPT_ENDED_PROCESSES))
      this.processes.splice(this.processes.indexOf(old), 1);
    this.processes.push(started);
    return started;
  }

  async tryRun(host: string | undefined, command: Command, options: RunOptions = {}): Promise<Outcome> {
    const started = this.#enter(host, command, options);
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    started.child.stdout.on('data', (chunk) => stdout.push(chunk));
    started.child.stderr.on('data', (chunk) => stderr.push(chunk));
    started.child.stdin.end(options.input);
    const timer = setTimeout(() => void started.signal('SIGKILL'), options.timeoutMs ?? 60_000);
    const { code } = await started.exited;
    clearTimeout(timer);
    return { code, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() };
  }

  async run(host: string | undefined, command: Command, options?: RunOptions): Promise<string> {
    const { code, stdout, stderr } = await this.tryRun(host, command, options);
    if (code === 0) return stdout;
    const words = [command].flat().join(' ');
    throw new Error(`"${words}" on ${host ?? 'the lab'} ended with ${code}: ${stderr || stdout}`);
  }

  #enter(host: string | undefined, command: Command, options: SpawnOptions): LabProcess {
    const words = typeof command === 'string' ? ['sh', '-c', command] : command;
    const enter = ['nsenter', '--target', String(this.pid), '--mount', '--pid', '--net'];
    const inHost = host === undefined ? [] : ['ip', 'netns', 'exec', host];
    const inFolder = ['env', '-C', options.cwd ?? repoRoot];
    const name = options.name ?? `${words[0]} on ${host}`;
    return new LabProcess(name, [...enter, ...inHost, ...inFolder, ...words], environment(options.env));
  }
}

/** Nothing of the user's own clusters or proxies leaks in, and caches vanish with the lab. */
function environment(extra?: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { PATH: toolPath(), HOME: LAB_DIR, TMPDIR: LAB_DIR, LANG: 'C.UTF-8', ...extra };
}
