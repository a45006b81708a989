import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { installPrograms, whyUnfit } from '../../setup/programs.mjs';

test.each([
  ['Kubernetes v1.34.3', undefined],
  ['Kubernetes v2.0.0', undefined],
  ['Client Version: v1.33.1-eks-4096722\nKustomize Version: v5.6.0', undefined],
  ['Client Version: v1.32.4-dispatcher', 'the one on PATH is a wrapper, 1.32.4-dispatcher'],
  ['Kubernetes v1.9.11', 'the one on PATH is 1.9.11, older than 1.31'],
  ['error: unknown flag', 'the one on PATH does not tell its version'],
  [undefined, 'not found'],
])('a program that prints %j', (output, reason) => {
  expect(whyUnfit(output, [1, 31])).toBe(reason);
});

const PROGRAM = '#!/bin/sh\necho widget 1.2.3\n';
const sha256 = (content) => createHash('sha256').update(content).digest('hex');

let files: Record<string, string | Buffer>;
let home: string;
const server = createServer(({ url }, response) =>
  response.writeHead(url in files ? 200 : 404).end(files[url]),
);

beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => server.close());
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'hailer-setup-'));
  // A micromamba that has no packages, so that the release download is the only way left.
  mkdirSync(join(home, 'path'));
  writeFileSync(join(home, 'path/micromamba'), '#!/bin/sh\n[ $1 = --version ] && echo 2.0.0\n', {
    mode: 0o755,
  });
  vi.stubEnv('XDG_CACHE_HOME', home);
  vi.stubEnv('PATH', `${home}/path:${process.env.PATH}`);
  vi.spyOn(console, 'error').mockImplementation(() => {});
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true });
});

function install(file: string, member?: string) {
  const base = `http://127.0.0.1:${server.address().port}`;
  const release = { url: `${base}/${file}`, checksumUrl: `${base}/sums`, member };
  return installPrograms('test', [
    { name: 'widget', versionArgs: [], oldest: [1, 0], conda: 'widget', release },
  ]);
}

const installed = () => readdirSync(join(home, 'hailer/bin'));

test('a program with the published checksum is installed, and only once', async () => {
  files = { '/widget': PROGRAM, '/sums': sha256(PROGRAM) };
  await install('widget');
  files = {};
  await install('widget');
  expect(installed()).toEqual(['widget']);
});

test('a program is taken out of an archive, whose checksum is one of many', async () => {
  mkdirSync(join(home, 'linux'));
  writeFileSync(join(home, 'linux/widget'), PROGRAM);
  const archive = execFileSync('tar', ['-czf', '-', '-C', home, 'linux']);
  files = { '/w.tar.gz': archive, '/sums': `${sha256('other')}  w.zip\n${sha256(archive)}  w.tar.gz\n` };
  await install('w.tar.gz', 'linux/widget');
  expect(installed()).toEqual(['widget']);
});

test.each([
  [
    'a wrong checksum',
    { '/widget': `${PROGRAM}#`, '/sums': sha256(PROGRAM) },
    /its SHA-256 is \w+, but \w+ is published/,
  ],
  ['no checksum', { '/widget': PROGRAM, '/sums': '<html>' }, /no checksum is published for widget/],
  ['a missing file', { '/sums': sha256(PROGRAM) }, /answered 404\. Try again, or put widget on PATH/],
])('%s installs nothing', async (_, served, message) => {
  files = served;
  await expect(install('widget')).rejects.toThrow(message);
  expect(installed()).toEqual([]);
});
