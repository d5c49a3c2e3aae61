import { pipeline } from 'node:stream/promises';
import { constants, createGzip } from 'node:zlib';
import { lanes, records, spending, storedBytes } from '@belfry/db';
import { eq, getTableName } from 'drizzle-orm';
import type { PgColumn } from 'drizzle-orm/pg-core';
import { Router } from 'express';
import { limitExceeded } from '../runtime/errors';
import type { Meter } from '../runtime/meter/meter';
import type { Access } from '../workspaces/access/access';
import { answerError } from '../workspaces/access/http-errors';
import type { WorkspacesApp } from '../workspaces/feature';
import { membersWhere } from '../workspaces/members/people';
import { readPage } from './pages';
import { columnsOf, isSealed, type Row, tenantTables } from './tables';

/** Each export holds a page for as long as its reader takes, and can keep a thread busy compressing. */
const MOST_AT_ONCE = 2;
const LONGEST_SILENCE_MS = 60_000;
/** A page as it is read, parsed and written again. One large row can take more. */
const PAGE_MEMORY = 4 * 1024 * 1024;
/** Compression happens on another thread, where it cannot be timed. */
const COMPRESSED_A_MS = 25_000;

const BOOKKEEPING = new Set<unknown>([lanes, spending, storedBytes]);

/** Credentials are left out. That includes a record's content, whose links can acknowledge its incident. */
const isCredential = (column: PgColumn) =>
  isSealed(column) || /^hash$|Hash$|Key$/.test(column.name) || column === records.content;
const isExported = (column: PgColumn) => column.name !== 'workspaceId' && !isCredential(column);

const shown = (column: PgColumn, value: unknown) =>
  typeof value === 'number' && column.getSQLType().startsWith('timestamp') ? new Date(value) : value;

const line = (table: string, row: object) => `${JSON.stringify({ table, row })}\n`;

/** Each page is read in a transaction of its own, since a long one would slow every writer. The permission is checked for each. */
async function* linesOf(meter: Meter, admit: () => Promise<Access>) {
  const { workspace, read } = await admit();
  yield line('workspace', workspace);
  for (const { id, email, name } of await read((tx) => membersWhere(tx, workspace.id)))
    yield line('users', { id, email, name });
  for (const table of tenantTables.filter((table) => !BOOKKEEPING.has(table))) {
    const columns = columnsOf(table).filter(isExported);
    const exported = (row: Row) =>
      Object.fromEntries(columns.map((column) => [column.name, shown(column, row[column.name])]));
    async function linesAfter(after?: Row) {
      const own = eq(table.workspaceId, workspace.id);
      const page = await (await admit()).read((tx) => readPage(tx, table, columns, own, after));
      const lines = page.map((row) => line(getTableName(table), exported(row))).join('');
      meter.charge(workspace.id, { processorMs: lines.length / COMPRESSED_A_MS });
      return { lines, last: page.at(-1) };
    }
    let after: Row | undefined;
    do {
      const { lines, last } = await meter.memory.hold(workspace.id, PAGE_MEMORY, () => linesAfter(after));
      after = last;
      yield lines;
    } while (after);
  }
}

/** `GET /export/SLUG` answers with every row of a workspace as gzipped JSON Lines, without its credentials. */
export function serveExports(app: Pick<WorkspacesApp, 'identify' | 'log' | 'meter' | 'routes'>) {
  const underWay = new Set<{ workspaceId: string }>();
  const routes = Router().get('/:slug', async (request, response) => {
    const { slug } = request.params;
    const context = (await app.identify(request)).context();
    async function admit() {
      const access = await context.enter(slug);
      access.require('manage');
      return access;
    }
    const access = await admit();
    const own = { workspaceId: access.workspace.id };
    if ([...underWay].filter(({ workspaceId }) => workspaceId === own.workspaceId).length >= MOST_AT_ONCE) {
      throw limitExceeded(`A workspace may have ${MOST_AT_ONCE} exports under way at once.`);
    }
    underWay.add(own);
    try {
      await access.change({ action: 'exportWorkspace', target: `workspace:${slug}` }, async () => {});
      response.attachment(`${slug}.jsonl.gz`).set('cache-control', 'no-store').setTimeout(LONGEST_SILENCE_MS);
      // A failure cuts the connection, so a part of the file is never taken for the whole.
      await pipeline(
        linesOf(app.meter, admit),
        createGzip({ level: constants.Z_BEST_SPEED, chunkSize: 256 * 1024 }),
        response,
      ).catch((error) => app.log.warn({ err: error, workspace: slug }, 'An export was cut short'));
    } finally {
      underWay.delete(own);
    }
  });
  app.routes.use('/export', routes, answerError(app.log));
}
