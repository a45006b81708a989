import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { repoRoot } from '../setup/paths.mjs';

const ANSWERS = {
  kind: '[ "$1" != get ] || echo kind-two',
  docker: 'case $1 in network) printf "$SUBNETS" ;; image) echo sha256:00000123456789ab ;; esac',
  kubectl: 'case $3 in get) printf 10.18.255.201 ;; apply) cat >> "$CALLS" ;; esac',
  helm: '',
  curl: '',
};

/** Runs the script with stand-ins that record their arguments. `undefined` leaves a program out. */
function up(args: string[] = [], env = {}, answers = {}) {
  const bin = mkdtempSync(join(tmpdir(), 'hailer-kind-'));
  onTestFinished(() => rmSync(bin, { recursive: true }));
  for (const name of ['bash', 'cat', 'dirname', 'grep', 'sed']) symlinkSync(`/bin/${name}`, join(bin, name));
  for (const [name, answer] of Object.entries({ ...ANSWERS, ...answers }))
    if (answer !== undefined)
      writeFileSync(join(bin, name), `#!/bin/sh\necho "${name} $*" >> "$CALLS"\n${answer}\n`, {
        mode: 0o755,
      });
  const CALLS = join(bin, 'calls');
  writeFileSync(CALLS, '');
  const outcome = spawnSync(join(repoRoot, 'deploy/kind/up.sh'), args, {
    cwd: bin,
    env: { PATH: bin, CALLS, SUBNETS: 'fd00:18::/64\\n10.18.0.0/16\\n', ...env },
    encoding: 'utf8',
  });
  return { ...outcome, calls: readFileSync(CALLS, 'utf8') };
}

test('creates the cluster, loads the image that it built, installs it and fetches a page', () => {
  const { status, stdout, calls } = up();
  expect(status).toBe(0);
  const steps = [
    'kind create cluster --name kind ',
    `docker build --tag hailer:kind ${repoRoot}\n`,
    'kind load docker-image hailer:kind-0123456789ab --name kind',
    'helm upgrade --install .* --set image.tag=kind-0123456789ab',
    'image: hailer:kind-0123456789ab',
    'curl .* http://10.18.255.201/',
  ];
  expect(calls).toMatch(RegExp(steps.join('.*'), 's'));
  expect(stdout).toContain('http://10.18.255.201/');
});

test('uses an existing cluster, names its context in every call, and passes flags on to Helm', () => {
  const { calls } = up(['kind-two', '--set', 'speaker.logLevel=debug']);
  expect(calls).not.toContain('kind create');
  expect(calls).toMatch(/^helm .* --set speaker.logLevel=debug$/m);
  expect(calls.match(/^(kubectl|helm) .*/gm)).toEqual(
    Array(4).fill(expect.stringContaining('context kind-kind-two ')),
  );
});

test.each([
  [{ SUBNETS: '10.18.0.0/16\\nfd00:18::/64\\n' }, '10.18.255.201-10.18.255.250'],
  [{ SUBNETS: 'fd00:18::/64\\n10.89.3.0/24\\n' }, '10.89.3.201-10.89.3.250'],
  [{ SUBNETS: '10.7.16.0/20\\n' }, '10.7.31.201-10.7.31.250'],
  [{ SUBNETS: '10.7.0.0/25\\n' }, '10.7.0.73-10.7.0.122'],
  [{ SUBNETS: '', POOL: '10.3.0.0/28' }, '10.3.0.0/28'],
])('with %j the pool is %s', (env, pool) => {
  expect(up([], env).calls).toContain(`"addresses": ["${pool}"]`);
});

test.each([
  ['a missing program', {}, { helm: undefined }, 'helm is not on PATH', 'kind create'],
  ['no kind network', {}, { docker: 'exit 1' }, 'no network called kind', 'docker build'],
  ['a network without IPv4', { SUBNETS: 'fd00:18::/64\\n' }, {}, 'no IPv4 subnet', 'docker build'],
  ['a small network', { SUBNETS: '10.7.0.0/28\\n' }, {}, '10.7.0.0/28, is too small', 'docker build'],
  ['a failed install', {}, { helm: 'echo no luck >&2; exit 1' }, 'no luck', 'kubectl'],
  ['no announcement', {}, { kubectl: 'cat; [ "$3" != wait ]' }, 'describe service', 'curl'],
  ['an unreachable address', {}, { curl: 'exit 7' }, 'Docker Desktop', 'Hailer serves'],
])('stops at %s, and says why', (_, env, answers, message, nextStep) => {
  const { status, stdout, stderr, calls } = up([], env, answers);
  expect(status).toBe(1);
  expect(stderr).toContain(message);
  expect(calls + stdout).not.toContain(nextStep);
});
