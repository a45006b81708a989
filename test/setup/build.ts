import { spawnSync } from 'node:child_process';
import { repoRoot } from './paths.mjs';

/** The lab runs the bundle, so vitest builds it once before the lab tests. */
export default function build(): void {
  const { status } = spawnSync(process.execPath, ['deploy/bundle.mjs'], { cwd: repoRoot, stdio: 'inherit' });
  if (status !== 0) console.error('The build failed, so every test that runs Hailer will fail.');
}
