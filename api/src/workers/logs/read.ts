import { stripVTControlCharacters } from 'node:util';
import { logChunks, type Queryable } from '@belfry/db';
import { and, desc, eq, sql } from 'drizzle-orm';
import { BATCH_BYTES } from '../../graphql/loaders';
import type { AttemptRef } from '../../runs/types';
import type { Access } from '../../workspaces/access/access';

export const DEFAULT_PAGE = 65_536;
export const LARGEST_PAGE = 1024 * 1024;
/** For reading through a whole log. */
const SCANNED_PAGE = 256 * 1024;
/** Whole chunks are read, so a page may bring about this much more than it asks for. */
const AROUND_A_PAGE = 64 * 1024;
const LONGEST_CHARACTER = 4;
/** How far back `lastLines` looks. */
const RECENT = { chunks: 50, characters: 16_384 };

export interface LogPage {
  text: string;
  offset: number;
  nextOffset: number;
  size: number;
}

interface LogRange extends AttemptRef {
  /** Null for the last page. */
  offset: number | null;
  limit: number;
}

const chunksOf = ({ workspaceId, runId, task, attempt }: AttemptRef) =>
  and(
    eq(logChunks.workspaceId, workspaceId),
    eq(logChunks.runId, runId),
    eq(logChunks.task, task),
    eq(logChunks.attempt, attempt),
  );

export async function logEnd(db: Queryable, attempt: AttemptRef): Promise<{ size: number; consumed: number }> {
  const [last] = await db
    .select({ size: sql<number>`start + size`, consumed: logChunks.consumed })
    .from(logChunks)
    .where(chunksOf(attempt))
    .orderBy(desc(logChunks.start))
    .limit(1);
  return last ?? { size: 0, consumed: 0 };
}

/** The attempts as a table `wanted`, whose column `n` counts from 1. */
function wanted(attempts: readonly (AttemptRef & Partial<LogRange>)[]) {
  const column = (name: keyof LogRange) => sql.param(attempts.map((attempt) => attempt[name] ?? null));
  return sql`unnest(${column('workspaceId')}::uuid[], ${column('runId')}::uuid[], ${column('task')}::text[],
    ${column('attempt')}::int[], ${column('offset')}::int[], ${column('limit')}::int[])
    with ordinality as wanted(workspace_id, run_id, task, attempt, "offset", "limit", n)`;
}

const WANTED_CHUNKS = sql`log_chunks as c where c.workspace_id = wanted.workspace_id and c.run_id = wanted.run_id
  and c.task = wanted.task and c.attempt = wanted.attempt`;

/** A page holds whole characters, and at least one if any is left, so that paging always moves on. */
export function pageOf(bytes: Buffer, start: number, offset: number, limit: number): Omit<LogPage, 'size'> {
  const isMidCharacter = (at: number) => (bytes[at] ?? 0) >> 6 === 0b10;
  let from = offset - start;
  while (isMidCharacter(from)) from++;
  let to = Math.min(from + limit, bytes.length);
  while (isMidCharacter(to)) to--;
  if (to === from && to < bytes.length && limit > 0) while (isMidCharacter(++to));
  return { text: bytes.toString('utf8', from, to), offset: start + from, nextOffset: start + to };
}

/** The first of the pages, as many as fill a loader's batch. */
async function logPages(db: Queryable, ranges: readonly LogRange[]): Promise<LogPage[]> {
  const rows = await db.execute<{ size: number; offset: number; start: number; text: string; limit: number }>(sql`
    select wanted.size, page.offset, wanted.limit, coalesce(found.start, 0) as start, coalesce(found.text, '') as text
    from (
        select wanted.*, log.size, sum(least(log.size, wanted.limit + ${AROUND_A_PAGE}))
          over (order by n rows between unbounded preceding and 1 preceding) as bytes_before
        from ${wanted(ranges)},
          lateral (select coalesce((select start + size from ${WANTED_CHUNKS} order by start desc limit 1), 0) as size) as log
      ) as wanted,
      lateral (select least(coalesce(wanted.offset, greatest(wanted.size - wanted.limit, 0)), wanted.size) as "offset") as page,
      lateral (
        select min(start) as start, string_agg(text, '' order by start) as text from ${WANTED_CHUNKS}
          and start >= (select max(start) from ${WANTED_CHUNKS} and start <= page.offset)
          and start < page.offset + wanted.limit + ${LONGEST_CHARACTER}) as found
    where coalesce(bytes_before, 0) < ${BATCH_BYTES}
    order by n`);
  return rows.map(({ size, offset, start, text, limit }) => ({
    ...pageOf(Buffer.from(text), start, offset, limit),
    size,
  }));
}

type PageReader = (range: LogRange) => Promise<LogPage>;

/** Reads pages for a caller. Those that are asked for together share a statement. */
export const logReader =
  (access: Access): PageReader =>
  (range) =>
    access.loader(logPages).load(range);

/** The last lines of each attempt's log, without colour codes, in one statement. Empty where there is no log. */
export async function lastLines(db: Queryable, attempts: readonly AttemptRef[], lines: number): Promise<string[]> {
  if (attempts.length === 0) return [];
  const rows = await db.execute<{ text: string | null }>(sql`
    select (
      select right(string_agg(text, '' order by start), ${RECENT.characters}) from (
        select start, text, sum(size) over (order by start desc) - size as after from ${WANTED_CHUNKS}
        order by start desc limit ${RECENT.chunks}) as recent
      where after < ${RECENT.characters}) as text
    from ${wanted(attempts)} order by n`);
  return rows.map(({ text }) =>
    stripVTControlCharacters(text ?? '')
      .trimEnd()
      .split(/\r?\n/)
      .slice(-lines)
      .join('\n'),
  );
}

/** A log from `offset` to its present end. Each page is read by itself, so no transaction stays open. */
export async function* pagesFrom(read: PageReader, attempt: AttemptRef, offset: number | null, limit = SCANNED_PAGE) {
  for (let from = offset; ; ) {
    const page = await read({ ...attempt, offset: from, limit });
    yield page;
    if (page.nextOffset >= page.size || !page.text) return;
    from = page.nextOffset;
  }
}
