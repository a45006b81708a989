import { chmodSync, readFileSync } from 'node:fs';
import { repoRoot } from '../../setup/paths.mjs';
import { HAILER } from '../harness/daemon.ts';
import type { Lab } from '../harness/lab.ts';
import { LAB_DIR } from '../harness/sandbox.ts';

const SECTIONS = readFileSync(`${repoRoot}/docs/migration.md`, 'utf8').split(/^#+ /m);

function commandsUnder(heading: string): string[] {
  const section = SECTIONS.find((text) => text.startsWith(`${heading}\n`)) ?? '';
  const blocks = [...section.matchAll(/```sh\n(.*?)```/gs)].map(([, commands = '']) => commands);
  if (blocks.length === 0) throw new Error(`docs/migration.md has no commands under "${heading}"`);
  return blocks;
}

/** Runs the commands under these headings of docs/migration.md, as an administrator who stays in one shell. */
export async function follow(lab: Lab, ...headings: readonly string[]): Promise<string> {
  lab.sandbox.writeFile('bin/kubectl-hailer', `#!/bin/sh\nexec ${HAILER.join(' ')} "$@"\n`);
  chmodSync(lab.sandbox.outside('bin/kubectl-hailer'), 0o755);
  const script = [
    `set -euo pipefail; PATH=$PWD/bin:$PATH; ln -sfn ${repoRoot}/deploy deploy; touch session; . ./session`,
    ...headings.flatMap(commandsUnder),
    'declare -f > session; declare -p metallb >> session || true',
  ];
  const env = { KUBECONFIG: lab.kubeconfig, IMAGE: 'hailer:lab' };
  return lab.controlPlane.host.run(['bash', '-c', script.join('\n')], { cwd: LAB_DIR, env });
}
