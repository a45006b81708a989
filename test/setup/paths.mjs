import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const repoRoot = resolve(fileURLToPath(import.meta.url), '../../..');

/** Where the set-up keeps the programs that it installs. */
export function cacheFolder() {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'hailer');
}

/** The cache comes first: it holds a program only when the one on PATH was missing or unfit. */
export function toolPath() {
  return [join(cacheFolder(), 'bin'), process.env.PATH, '/usr/sbin', '/sbin'].join(delimiter);
}

/** npm runs scripts in the package's folder, and remembers the one where the user was. */
export function userPath(path) {
  return resolve(process.env.INIT_CWD ?? '.', path);
}
