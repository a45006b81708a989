import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // Lab tests spend much of their time waiting, so even two cores keep four of them busy.
    maxWorkers: 4,
    // These only end a test that hangs. Simulations share the cores with the labs.
    testTimeout: 240_000,
    hookTimeout: 240_000,
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/lab/**', 'test/image/**'],
        },
      },
      {
        extends: true,
        test: {
          name: 'lab',
          include: ['test/lab/**/*.test.ts'],
          globalSetup: 'test/setup/build.ts',
          setupFiles: 'test/lab/harness/worker.ts',
        },
      },
    ],
  },
});
