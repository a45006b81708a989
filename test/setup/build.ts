import { execFileSync } from 'node:child_process';
import { repoRoot } from './paths.mjs';

/** The lab runs the bundle, so vitest builds it once before the lab tests. */
export default function build(): void {
  execFileSync(process.execPath, ['deploy/bundle.mjs'], { cwd: repoRoot, stdio: 'inherit' });
}
