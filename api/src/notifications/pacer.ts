import type { Transaction } from '@belfry/db';
import { sql } from 'drizzle-orm';
import type { Pieces } from '../engine/pieces';
import type { Meter } from '../runtime/meter/meter';

const SLICE_MS = 4;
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
    await meter.slice(workspaceId);
    sliceEnd = performance.now() + SLICE_MS;
  }

  async function run<T>(work: Pieces<T>): Promise<T> {
    for (;;) {
      if (performance.now() >= sliceEnd) await pause();
      const result = work.next();
      if (result.done) return result.value;
    }
  }

  function* mapping<T, U>(items: Iterable<T>, make: (item: T) => U): Pieces<U[]> {
    const made: U[] = [];
    for (const item of items) {
      made.push(make(item));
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

  return { pause, run, inChunks, map: <T, U>(items: Iterable<T>, make: (item: T) => U) => run(mapping(items, make)) };
}

export type Pacer = ReturnType<typeof createPacer>;
