import { spawnSync } from 'node:child_process';
import { repoRoot, toolPath } from './paths.mjs';

/** Something that the user has to put right. Shown without a stack trace. */
export class SetupProblem extends Error {}

export function say(message) {
  console.error(`setup: ${message}`);
}

/** Runs a command in view of the user, and tells whether it succeeded. */
export function attempt([program, ...args], env = {}) {
  const options = {
    cwd: repoRoot,
    stdio: ['ignore', 2, 2],
    env: { ...process.env, PATH: toolPath(), ...env },
  };
  return spawnSync(program, args, options).status === 0;
}

/** What a command prints on stdout and stderr; undefined if there is no such program. */
export function outputOf([program, ...args]) {
  const options = { encoding: 'utf8', timeout: 30_000, env: { ...process.env, PATH: toolPath() } };
  const { error, stdout, stderr } = spawnSync(program, args, options);
  return error ? undefined : stdout + stderr;
}
