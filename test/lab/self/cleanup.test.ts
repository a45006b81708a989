import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { until } from '../index.ts';

const OWNER = `
  import { Lab } from './test/lab/harness/lab.ts';
  const lab = await Lab.start({ nodes: 1, kubernetes: false });
  const programs = [lab.client.spawn(['sleep', '1000']), lab.router.spawn(['sleep', '1000'])];
  await programs[0].freeze();
  await programs[1].signal('SIGCONT');
  console.log(JSON.stringify([lab.sandbox.pid, ...programs.flatMap(({ pid, child }) => [pid, child.pid])]));
`;

async function machineNetwork() {
  const { stdout } = await promisify(execFile)('sh', [
    '-c',
    'ip -brief link; ip route; ip netns; ls -d /run/lab*; true',
  ]);
  return stdout;
}

const isAlive = (pid) =>
  existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));

test('a lab leaves the machine untouched, and ends with an owner that is killed', async () => {
  const before = await machineNetwork();
  const owner = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '--eval', OWNER], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  try {
    const pids = JSON.parse((await once(owner.stdout, 'data')).toString());
    expect(pids.filter(isAlive)).toHaveLength(5);
    expect(await machineNetwork()).toBe(before);
    owner.kill('SIGKILL');
    await until('every process of the lab is gone', () => !pids.some(isAlive));
  } finally {
    owner.kill('SIGKILL');
  }
});
