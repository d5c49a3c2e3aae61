import type { Transaction } from '@belfry/db';
import { sql } from 'drizzle-orm';
import type { Meter } from './meter';

/** Work that yields wherever its caller may pause it or give it up. */
export type Pieces<T = void> = Generator<void, T, void>;

const SLICE_MS = 2;
/** PostgreSQL ends a transaction that says nothing for a few seconds. */
const LONGEST_SILENCE_MS = 1000;
const CHUNK_BYTES = 400_000;

/** Spreads one workspace's long work over slices of the meter, and keeps its transaction alive meanwhile. */
export function createPacer(meter: Pick<Meter, 'slice'>, workspaceId: string, tx?: Transaction) {
  let sliceEnd = 0;
  let spokeAt = performance.now();

  /** Call it before each small piece of work. It waits only once the slice is used up. */
  async function pause() {
    const now = performance.now();
    if (now < sliceEnd) return;
    if (tx && now - spokeAt > LONGEST_SILENCE_MS) {
      await tx.execute(sql`select`);
      spokeAt = performance.now();
    }
    await meter.slice(workspaceId, tx ? 'first' : 'last');
    sliceEnd = performance.now() + SLICE_MS;
  }

  async function run<T>(work: Pieces<T>): Promise<T> {
    for (;;) {
      if (performance.now() >= sliceEnd) await pause();
      const result = work.next();
      if (result.done) return result.value;
    }
  }

  function* mapping<T, U>(items: Iterable<T>, make: (item: T, index: number) => U): Pieces<U[]> {
    const made: U[] = [];
    for (const item of items) {
      made.push(make(item, made.length));
      yield;
    }
    return made;
  }

  /** Calls `write` for one statement's worth of the rows at a time, in order. */
  async function inChunks<T>(rows: readonly T[], bytesOf: (row: T) => number, write: (chunk: T[]) => Promise<unknown>) {
    let [start, bytes] = [0, 0];
    for (const [index, row] of rows.entries()) {
      bytes += bytesOf(row);
      if (bytes < CHUNK_BYTES && index < rows.length - 1) continue;
      await pause();
      await write(rows.slice(start, index + 1));
      [start, bytes] = [index + 1, 0];
    }
  }

  return {
    pause,
    run,
    inChunks,
    map: <T, U>(items: Iterable<T>, make: (item: T, index: number) => U) => run(mapping(items, make)),
  };
}

/** Returns the function that queues a small piece of a workspace's work, which must not throw. Many share one slice. */
export function createSliceQueue(meter: Pick<Meter, 'slice'>) {
  const queues = new Map<string, (() => void)[]>();

  function* drain(workspaceId: string, queue: (() => void)[]): Pieces {
    while (queue.length > 0) {
      for (const work of queue.splice(0)) {
        work();
        yield;
      }
    }
    queues.delete(workspaceId);
  }

  return (workspaceId: string, work: () => void) => {
    const known = queues.get(workspaceId);
    if (known) return void known.push(work);
    const queue = [work];
    queues.set(workspaceId, queue);
    void createPacer(meter, workspaceId).run(drain(workspaceId, queue));
  };
}

export type Pacer = ReturnType<typeof createPacer>;
