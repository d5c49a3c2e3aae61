import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { inLineOrder, type Reading, readDefinition } from '../definition/parse';
import type { Problem } from '../definition/yaml';
import { limitExceeded, Refusal } from '../runtime/errors';
import { startThread } from '../runtime/threads';
import type { Calls, Reply } from './reader-thread';

const LONGEST_INLINE = 16 * 1024;

/** YAML aliases can expand a short text to megabytes. This cheap test looks for a `*x` that matches some `&x`. */
const mayHaveAliases = (source: string) =>
  [...new Set(source.match(/(?<=&)[^ \n]/g))].some((first) => source.includes(`*${first}`));

/**
 * Parses definitions and imports without blocking the event loop. Large texts go, one at a time, to a worker thread,
 * which exits when idle. Each workspace queues only one text there at a time, so that none can starve the others.
 */
export function createReader({ idleMs = 5000, memoryMb = 512 } = {}) {
  const lastByWorkspace = new Map<string, Promise<unknown>>();
  const oneAtATime = pLimit(1);
  let thread: Worker | undefined;
  let idle: NodeJS.Timeout | undefined;

  async function endThread() {
    clearTimeout(idle);
    const ending = thread;
    thread = undefined;
    await ending?.terminate();
  }

  function enqueue<T>(workspaceId: string, work: () => T | Promise<T>): Promise<T> {
    const result = Promise.resolve(lastByWorkspace.get(workspaceId))
      .then(() => setImmediate())
      .then(work);
    const leave = () => lastByWorkspace.get(workspaceId) === last && lastByWorkspace.delete(workspaceId);
    const last: Promise<unknown> = result.then(leave, leave);
    lastByWorkspace.set(workspaceId, last);
    return result;
  }

  async function callThread<Result>(name: keyof Calls, args: unknown[]): Promise<Reply<Result>> {
    clearTimeout(idle);
    thread ??= startThread('jobs/reader-thread', { resourceLimits: { maxOldGenerationSizeMb: memoryMb } }).on(
      'error',
      endThread,
    );
    try {
      thread.postMessage({ name, args });
      const [reply] = await once(thread, 'message');
      idle = setTimeout(endThread, idleMs);
      return reply;
    } catch (error) {
      const tooLarge = error instanceof Error && 'code' in error && error.code === 'ERR_WORKER_OUT_OF_MEMORY';
      throw tooLarge ? limitExceeded(`Reading this takes over ${memoryMb} MB of memory. Split it up.`) : error;
    }
  }

  async function call<Name extends keyof Calls>(workspaceId: string, name: Name, ...args: Parameters<Calls[Name]>) {
    const reply = await enqueue(workspaceId, () => oneAtATime(() => callThread<ReturnType<Calls[Name]>>(name, args)));
    if ('result' in reply) return reply.result;
    const { message, extensions } = reply.refusal;
    throw new Refusal(extensions.code, message, extensions);
  }

  async function read(workspaceId: string, source: string): Promise<Reading> {
    if (source.length <= LONGEST_INLINE && !mayHaveAliases(source)) {
      return enqueue(workspaceId, () => readDefinition(source));
    }
    const { definition, issues, places } = await call(workspaceId, 'read', source);
    const known = new Map(places.map((at) => [at.path, at]));
    const locate = ({ path, message }: Problem) => ({ ...known.get(path.join('.')), path: path.join('.'), message });
    return { definition, locate, issuesWith: (more) => inLineOrder([...issues, ...more.map(locate)]) };
  }

  return { read, call, stop: () => oneAtATime(endThread) };
}

export type DefinitionReader = ReturnType<typeof createReader>;
