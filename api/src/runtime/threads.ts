import { basename } from 'node:path';
import { Worker, type WorkerOptions } from 'node:worker_threads';

/** `source` is the thread's file under `api/src`, without its ending. It must be an entry point of the build. */
export function startThread(source: string, options: WorkerOptions): Worker {
  if (!import.meta.url.endsWith('.ts'))
    return new Worker(new URL(`./${basename(source)}.js`, import.meta.url), options);
  // From source, as in tests, the thread needs a loader of its own.
  const entry = JSON.stringify(new URL(`../${source}.ts`, import.meta.url));
  const load = `import('tsx/esm/api').then((tsx) => (tsx.register(), import(${entry})))`;
  return new Worker(load, { ...options, eval: true });
}
