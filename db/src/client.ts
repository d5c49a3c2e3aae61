import { sql } from 'drizzle-orm';
import { drizzle, type PostgresJsDatabase } from 'drizzle-orm/postgres-js';
import type postgres from 'postgres';
import { type Transaction, withAfterCommit } from './after-commit';
import { createConnector } from './connection/connector';
import { createPool } from './connection/pools';
import type { SessionSettings } from './connection/session';
import { preparing } from './preparing';

/** The role under which row-level security applies. The tables' owner, who does background work, is exempt. */
export const TENANT_ROLE = 'belfry_tenant';

export const CALLERS_CONNECTIONS = 8;

const POOL_SETTINGS: SessionSettings = {
  // Both are well under a lease, so that a frozen or cut-off server loses its locks first.
  idle_in_transaction_session_timeout: '5000',
  tcp_user_timeout: '5000',
  // A plan that was made while a table was empty must still be good once it is full.
  enable_seqscan: 'off',
  jit: 'off',
};

export interface Database {
  /** Sees every workspace. For background work and caches, never for what a caller asks to read. */
  db: PostgresJsDatabase;
  /** A small pool of its own for hand-written statements and heartbeats, which nothing else may delay. */
  sql: postgres.Sql;
  /** A transaction in which row-level security hides every other workspace. */
  inWorkspace<T>(workspaceId: string, work: (tx: Transaction) => Promise<T>, mode?: 'read only'): Promise<T>;
  close(): Promise<void>;
}

export function connect(url: string): Database {
  const connector = createConnector(url);
  const pool = (max: number, settings?: SessionSettings) =>
    createPool(
      connector,
      { ...POOL_SETTINGS, ...settings },
      {
        max,
        backoff: () => 0.1 + Math.random() / 2,
        // A connection that has gone silent is closed after these two.
        query_timeout: 20,
        cancel_timeout: 3,
        queue_timeout: 10,
      },
    );
  const raw = pool(4);
  // Which partial index serves one of these queries often depends on its values, so each is planned for them.
  const built = (max: number) =>
    withAfterCommit(drizzle(preparing(pool(max, { plan_cache_mode: 'force_custom_plan' })), { casing: 'snake_case' }));
  const db = built(10);
  // Callers have a pool of their own: their transactions wait for caches, which must not wait for them in turn.
  const callers = built(CALLERS_CONNECTIONS);
  return {
    db,
    sql: raw,
    inWorkspace: (workspaceId, work, mode) =>
      callers.transaction(async (tx) => {
        // Set in this statement, since drizzle's `accessMode` would cost a round trip of its own.
        const readOnly = mode ? sql`, set_config('transaction_read_only', 'on', true)` : sql``;
        await tx.execute(
          sql`select set_config('role', ${TENANT_ROLE}, true), set_config('belfry.workspace', ${workspaceId}, true)${readOnly}`,
        );
        return work(tx);
      }),
    async close() {
      await Promise.all([raw, db.$client, callers.$client].map((client) => client.end({ timeout: 2 })));
    },
  };
}
