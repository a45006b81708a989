// npm's `prepare` step. It builds the bundle, and works round a fault of `npm install --global GIT-URL`:
// --global leaks into the inner install that should fetch the clone's build tools. That install fetches
// nothing, moves the half-unpacked package aside, and links the temporary clone in its place.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync, renameSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';

const { npm_config_global, npm_config_global_prefix, npm_execpath } = process.env;

function fetchBuildTools() {
  const flags = [
    '--global=false',
    '--prefix=.',
    '--include=dev',
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
  ];
  execFileSync(process.execPath, [npm_execpath, 'ci', ...flags], { stdio: 'inherit' });
}

function undoLinkToClone() {
  const packages = join(npm_config_global_prefix, 'lib/node_modules');
  const installed = join(packages, 'hailer');
  if (!existsSync(installed) || realpathSync(installed) !== realpathSync('.')) return;
  const movedAside = readdirSync(packages).filter((name) => name.startsWith('.hailer-'));
  if (movedAside.length !== 1) return;
  unlinkSync(installed);
  renameSync(join(packages, movedAside[0]), installed);
}

if (npm_config_global === 'true') {
  if (!existsSync('node_modules/esbuild')) fetchBuildTools();
  if (basename(process.cwd()).startsWith('git-clone')) undoLinkToClone();
}
await import('./bundle.mjs');
