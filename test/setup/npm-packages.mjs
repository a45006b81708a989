import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { repoRoot } from './paths.mjs';
import { attempt, SetupProblem, say } from './shell.mjs';

function readJson(path) {
  const file = join(repoRoot, path);
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
}

export function installNpmPackages() {
  const { dependencies, devDependencies } = readJson('package.json');
  const wanted = readJson('package-lock.json').packages;
  // npm keeps a record of what it installed.
  const installed = readJson('node_modules/.package-lock.json')?.packages ?? {};
  const missing = Object.keys({ ...dependencies, ...devDependencies }).filter((name) => {
    const folder = `node_modules/${name}`;
    return !existsSync(join(repoRoot, folder)) || installed[folder]?.version !== wanted[folder]?.version;
  });
  if (missing.length === 0) return;
  // `npm ci` would empty the folder that the link points to.
  if (lstatSync(join(repoRoot, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink())
    throw new SetupProblem(
      `node_modules is a link to a folder that lacks ${missing.join(', ')}. Install there.`,
    );
  say('installing npm packages into node_modules (npm ci)');
  if (!attempt(['npm', 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']))
    throw new SetupProblem('"npm ci" failed; see its output above.');
}
