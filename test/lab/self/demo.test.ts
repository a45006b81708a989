import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { pool, until } from '../index.ts';

/** Not through npm, whose build would replace dist/ under the other lab tests. */
function demo(...args: string[]) {
  const child = spawn('setpriv', [
    '--pdeathsig',
    'KILL',
    process.execPath,
    '--import',
    'tsx',
    'test/demo/main.ts',
    ...args,
  ]);
  const run = { output: '', ended: once(child, 'close').then(([code]) => code), child };
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (chunk) => {
      run.output += chunk;
    });
  onTestFinished(() => void child.kill('SIGKILL'));
  return run;
}

function file(content: string) {
  const folder = mkdtempSync(join(tmpdir(), 'hailer-demo-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'pools.yaml'), content);
  return join(folder, 'pools.yaml');
}

test('the demo shows layer 2, failover and BGP, and ends by itself', async () => {
  const run = demo();
  expect(await run.ended, run.output).toBe(0);
  for (const line of [
    /ARP for 10\.1\.1\.10 is answered by node2/,
    /NDP for fd00:1::1:10 is answered by node2/,
    /reaches the pod on node2, which sees the client as 10\.1\.0\.2\n/,
    /reaches the pod on node2, which sees the client as fd00:1::2\n/,
    /ARP for 10\.1\.1\.10 is answered by node3/,
    /node[12] took over\. Measured outage: \d+ ms/,
    /node3 is back\. The address is with node[12]/,
    /(\d+ reach the pod on node\d, which sees the client as 10\.2\.0\.3\s+){3}/,
  ])
    expect(run.output).toMatch(line);
});

test("--config serves the user's own pool, and --keep lets them in", async () => {
  const run = demo(
    '--keep',
    '--config',
    file(JSON.stringify(pool('mine', ['10.77.0.240/28'], { autoAssign: false }))),
  );
  const ready = () => run.output.includes('echo pod on every node') || run.child.exitCode !== null;
  await until('the demo is over', ready, { timeoutMs: 150_000 });
  expect(run.output).toMatch(/sudo nsenter /);
  const enter = /sudo nsenter (.*)/.exec(run.output)[1].split(' ');
  const shell = async (command) =>
    (await promisify(execFile)('nsenter', [...enter, 'sh', '-c', command])).stdout;

  expect(await shell('kubectl get services')).toContain('10.77.0.240');
  expect(JSON.parse(await shell('curl -sS http://10.77.0.240/')).client).toBe('10.1.0.2');
  run.child.kill('SIGINT');
  await run.ended;
  await until('the lab is gone', () =>
    shell('true').then(
      () => false,
      () => true,
    ),
  );
});

test('a --config file without pools is refused before anything starts', async () => {
  const run = demo('--config', file('kind: ConfigMap'));
  expect(await run.ended).toBe(1);
  expect(run.output).toMatch(/^\s*\S+pools\.yaml has no IPAddressPool\. .*\n$/);
});
