import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { lanes, records, spending, storedBytes } from '@belfry/db';
import { eq, getTableName } from 'drizzle-orm';
import type { PgColumn } from 'drizzle-orm/pg-core';
import { Router } from 'express';
import type { Access } from '../workspaces/access/access';
import { answerError } from '../workspaces/access/http-errors';
import type { WorkspacesApp } from '../workspaces/feature';
import { membersWhere } from '../workspaces/members/people';
import { readPage } from './pages';
import { columnsOf, isSealed, type Row, tenantTables } from './tables';

/** Credentials are left out. That includes a record's content, whose links can acknowledge its incident. */
const isCredential = (column: PgColumn) =>
  isSealed(column) || /^hash$|Hash$|Key$/.test(column.name) || column === records.content;
const isExported = (column: PgColumn) => column.name !== 'workspaceId' && !isCredential(column);

const shown = (column: PgColumn, value: unknown) =>
  typeof value === 'number' && column.getSQLType().startsWith('timestamp') ? new Date(value) : value;

const line = (table: string, row: object) => `${JSON.stringify({ table, row })}\n`;

/** Each page is read in a transaction of its own, since a long one would slow every writer. The permission is checked for each. */
async function* linesOf(admit: () => Promise<Access>) {
  const { workspace, read } = await admit();
  yield line('workspace', workspace);
  for (const { id, email, name } of await read((tx) => membersWhere(tx, workspace.id)))
    yield line('users', { id, email, name });
  for (const table of tenantTables.filter((table) => table !== lanes && table !== storedBytes && table !== spending)) {
    const columns = columnsOf(table).filter(isExported);
    const exported = (row: Row) =>
      Object.fromEntries(columns.map((column) => [column.name, shown(column, row[column.name])]));
    let page: Row[] = [];
    do {
      page = await (await admit()).read((tx) =>
        readPage(tx, table, columns, eq(table.workspaceId, workspace.id), page.at(-1)),
      );
      yield page.map((row) => line(getTableName(table), exported(row))).join('');
    } while (page.length > 0);
  }
}

/** `GET /export/SLUG` answers with every row of a workspace as gzipped JSON Lines, without its credentials. */
export function serveExports(app: Pick<WorkspacesApp, 'identify' | 'log' | 'routes'>) {
  const routes = Router().get('/:slug', async (request, response) => {
    const { slug } = request.params;
    const context = (await app.identify(request)).context();
    async function admit() {
      const access = await context.enter(slug);
      access.require('manage');
      return access;
    }
    await (await admit()).change({ action: 'exportWorkspace', target: `workspace:${slug}` }, async () => {});
    response.attachment(`${slug}.jsonl.gz`).set('cache-control', 'no-store');
    // A failure cuts the connection, so a part of the file is never taken for the whole.
    await pipeline(linesOf(admit), createGzip(), response).catch((error) =>
      app.log.warn({ err: error, workspace: slug }, 'An export was cut short'),
    );
  });
  app.routes.use('/export', routes, answerError(app.log));
}
