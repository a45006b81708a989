// Bundles Hailer into dist/. Plain JavaScript, because it runs before anything is built.
import { rm } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));

await rm(new URL('../dist', import.meta.url), { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: {
    hailer: 'cli/main.ts',
    'wire-worker': 'speaker/worker/main.ts',
    'read-kubeconfig': 'shared/kube/read-kubeconfig.ts',
  },
  outdir: 'dist',
  bundle: true,
  // Each command loads only its own chunks, which keeps the daemons small.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: ['koffi'],
  // V8 keeps a script's text in memory. Names stay, so that stack traces are readable.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  // CommonJS dependencies call require() for Node's own modules.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
