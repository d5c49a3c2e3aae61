import DataLoader from 'dataloader';
import { sql } from 'drizzle-orm';
import type { PgColumn } from 'drizzle-orm/pg-core';
import { answerTooLarge } from '../runtime/errors';
import type { Meter } from '../runtime/meter/meter';

export const BATCH_BYTES = 1024 * 1024;
/** These hold more than any answer can. */
const MOST_BATCHES = 150;

/** The bytes of a text column. PostgreSQL knows them without reading the text. */
export const sizeOf = (column: PgColumn) => sql<number>`coalesce(octet_length(${column}), 0)`;

/** The first ids whose sizes fill a batch. */
export function firstThatFit(ids: readonly string[], sizes: readonly { id: string; size: number }[]): string[] {
  const sizeById = new Map(sizes.map(({ id, size }) => [id, size]));
  let bytes = 0;
  return ids.filter((id) => {
    const fits = bytes < BATCH_BYTES;
    bytes += sizeById.get(id) ?? 0;
    return fits;
  });
}

/**
 * A loader that caches nothing beyond one batch. A batch begins in a slice, after those that its account has already asked
 * for, since they may add keys to it. `batch` may answer only its first keys, and is then called for the rest.
 */
export function slicedLoader<K, V>(
  meter: Pick<Meter, 'slice'>,
  account: string,
  batch: (keys: readonly K[]) => Promise<V[]>,
) {
  async function load(keys: readonly K[], count: number): Promise<(V | Promise<V>)[]> {
    if (count > MOST_BATCHES) throw answerTooLarge();
    const values = await batch(keys);
    if (values.length >= keys.length) return values;
    const others = keys.slice(values.length);
    const rest = load(others, count + 1);
    return [...values, ...others.map(async (_, index) => (await rest)[index] as V)];
  }

  const loader: DataLoader<K, V> = new DataLoader(
    (keys) => {
      loader.clearAll();
      return load(keys, 1) as Promise<V[]>;
    },
    { batchScheduleFn: (send) => queueMicrotask(() => process.nextTick(() => meter.slice(account).then(send))) },
  );
  return loader;
}
