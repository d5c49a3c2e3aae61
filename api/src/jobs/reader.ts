import { once } from 'node:events';
import type { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { inLineOrder, type Reading, readDefinition } from '../definition/parse';
import type { JobDefinition } from '../definition/types';
import type { Problem } from '../definition/yaml';
import { limitExceeded, Refusal } from '../runtime/errors';
import type { Meter } from '../runtime/meter/meter';
import { createShares } from '../runtime/meter/shares';
import { startThread } from '../runtime/threads';
import type { Calls, Reply } from './reader-thread';

const LONGEST_INLINE = 16 * 1024;

/** YAML aliases can expand a short text to megabytes. This cheap test looks for a `*x` that matches some `&x`. */
const mayHaveAliases = (source: string) =>
  [...new Set(source.match(/(?<=&)[^ \n]/g))].some((first) => source.includes(`*${first}`));

/** `size` is about the length of the definition as it is stored. */
export type SizedReading = Reading & { size: number };

/**
 * Parses definitions and imports without blocking the event loop. Large texts go, one at a time, to a worker thread,
 * which exits when idle. Its time is charged to the workspace.
 */
export function createReader(meter: Meter, { idleMs = 5000, memoryMb = 512 } = {}) {
  /** One text is being read and one is next. They are never the same workspace's. */
  const places = createShares(2, meter);
  const oneAtATime = pLimit(1);
  let thread: Worker | undefined;
  let idle: NodeJS.Timeout | undefined;

  async function endThread() {
    clearTimeout(idle);
    const ending = thread;
    thread = undefined;
    await ending?.terminate();
  }

  async function callThread<Result>(workspaceId: string, name: keyof Calls, args: unknown[]): Promise<Reply<Result>> {
    clearTimeout(idle);
    thread ??= startThread('jobs/reader-thread', { resourceLimits: { maxOldGenerationSizeMb: memoryMb } }).on(
      'error',
      endThread,
    );
    const began = performance.now();
    try {
      thread.postMessage({ name, args });
      const [reply] = await once(thread, 'message');
      idle = setTimeout(endThread, idleMs);
      return reply;
    } catch (error) {
      const tooLarge = error instanceof Error && 'code' in error && error.code === 'ERR_WORKER_OUT_OF_MEMORY';
      throw tooLarge ? limitExceeded(`Reading this takes over ${memoryMb} MB of memory. Split it up.`) : error;
    } finally {
      meter.charge(workspaceId, { processorMs: performance.now() - began });
    }
  }

  async function call<Name extends keyof Calls>(workspaceId: string, name: Name, ...args: Parameters<Calls[Name]>) {
    const reply = await places.hold(workspaceId, 1, () =>
      oneAtATime(() => callThread<ReturnType<Calls[Name]>>(workspaceId, name, args)),
    );
    await meter.slice(workspaceId);
    if ('result' in reply) return reply.result;
    const { message, extensions } = reply.refusal;
    throw new Refusal(extensions.code, message, extensions);
  }

  async function read(workspaceId: string, source: string): Promise<SizedReading> {
    if (source.length <= LONGEST_INLINE && !mayHaveAliases(source)) {
      await meter.slice(workspaceId);
      const reading = readDefinition(source);
      return { ...reading, size: JSON.stringify(reading.definition).length };
    }
    const { json, issues, links } = await call(workspaceId, 'read', source);
    const known = new Map(links.map((at) => [at.path, at]));
    const locate = ({ path, message }: Problem) => ({ ...known.get(path.join('.')), path: path.join('.'), message });
    const definition: JobDefinition = JSON.parse(json);
    await meter.slice(workspaceId);
    return {
      definition,
      size: json.length,
      locate,
      issuesWith: (more) => inLineOrder([...issues, ...more.map(locate)]),
    };
  }

  return { read, call, stop: () => oneAtATime(endThread) };
}

export type DefinitionReader = ReturnType<typeof createReader>;
