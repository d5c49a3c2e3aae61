import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  root: import.meta.dirname,
  // Vite would pick graphql's ES build, and the libraries around it its CommonJS one, whose classes differ.
  resolve: { alias: [{ find: /^graphql$/, replacement: 'graphql/index.js' }] },
  test: {
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000 } },
    // Tests mostly wait. The cap keeps their servers within the throwaway cluster's connections.
    maxWorkers: Math.min(availableParallelism() + 1, 6),
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['{api,db,web}/src/**/*.test.ts', 'api/scripts/**/*.test.ts'],
          setupFiles: ['reflect-metadata'],
        },
      },
      {
        extends: true,
        test: {
          name: 'api',
          include: ['e2e/**/*.test.ts'],
          globalSetup: ['e2e/harness/database.ts'],
          setupFiles: ['e2e/harness/setup.ts'],
        },
      },
    ],
  },
});
