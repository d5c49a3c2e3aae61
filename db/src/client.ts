import { sql } from 'drizzle-orm';
import { drizzle, type PostgresJsDatabase } from 'drizzle-orm/postgres-js';
import type postgres from 'postgres';
import { type Transaction, withAfterCommit } from './after-commit';
import { untilAborted } from './cancel';
import { createConnector } from './connection/connector';
import { createPool } from './connection/pools';
import type { SessionSettings } from './connection/session';
import { withPreparedStatements } from './prepared-statements';

/** The role that row-level security applies to. Background work runs as the tables' owner, which is exempt. */
export const TENANT_ROLE = 'belfry_tenant';

export const CALLERS_CONNECTIONS = 8;

const POOL_SETTINGS: SessionSettings = {
  // A frozen or disconnected server must lose its locks before its leases expire, so that another can take over.
  idle_in_transaction_session_timeout: '5000',
  tcp_user_timeout: '5000',
  // Otherwise a plan that was cached while a table was empty would go on scanning it once it is large.
  enable_seqscan: 'off',
  jit: 'off',
};

export interface Database {
  /** For a thread, which has to connect by itself. It may hold a password. */
  url: string;
  /** Sees every workspace. For background work and caches, never for what a caller asks to read. */
  db: PostgresJsDatabase;
  /** A small separate pool for hand-written statements and heartbeats, so that other queries cannot delay them. */
  sql: postgres.Sql;
  /** Sees every workspace. It is kept for measuring and suspending them, which must work whatever they hold. */
  reserved: PostgresJsDatabase;
  /** One connection outside the pools, so that nothing queues ahead of its user, who must also end it. */
  ownConnection(settings?: SessionSettings): postgres.Sql;
  /** A transaction in which row-level security hides every other workspace. `signal` cuts it short and undoes it. */
  inWorkspace<T>(
    workspaceId: string,
    work: (tx: Transaction) => Promise<T>,
    mode?: 'read only',
    signal?: AbortSignal,
  ): Promise<T>;
  close(): Promise<void>;
}

export function connect(url: string): Database {
  const connector = createConnector(url);
  const pool = (max: number, settings?: SessionSettings, timeouts = { query_timeout: 20, cancel_timeout: 3 }) =>
    createPool(
      connector,
      { ...POOL_SETTINGS, ...settings },
      {
        max,
        backoff: () => 0.1 + Math.random() / 2,
        // In seconds. A slow query is cancelled, and its connection is closed if the cancel gets no answer.
        ...timeouts,
        queue_timeout: 10,
      },
    );
  const sqlPool = pool(4);
  // The right partial index often depends on a query's parameters, so these pools plan each execution afresh.
  const drizzlePool = (max: number) =>
    withAfterCommit(
      drizzle(withPreparedStatements(pool(max, { plan_cache_mode: 'force_custom_plan' })), { casing: 'snake_case' }),
    );
  const db = drizzlePool(10);
  // API requests have their own pool. They wait for caches that load through `db`, so sharing it could deadlock.
  const requestDb = drizzlePool(CALLERS_CONNECTIONS);
  const reserved = drizzlePool(2);
  return {
    url,
    db,
    reserved,
    sql: sqlPool,
    ownConnection: (settings) => pool(1, settings, { query_timeout: 10, cancel_timeout: 1 }),
    inWorkspace: (workspaceId, work, mode, signal) =>
      requestDb.transaction(async (tx) => {
        // Set in this statement, since drizzle's `accessMode` would cost a round trip of its own.
        const readOnly = mode ? sql`, set_config('transaction_read_only', 'on', true)` : sql``;
        const [session] = await tx.execute<{ pid: number }>(
          sql`select pg_backend_pid() as pid, set_config('role', ${TENANT_ROLE}, true), set_config('belfry.workspace', ${workspaceId}, true)${readOnly}`,
        );
        const cancel = () => reserved.execute(sql`select pg_cancel_backend(${session?.pid})`);
        return signal ? untilAborted(signal, cancel, () => work(tx)) : work(tx);
      }),
    async close() {
      await Promise.all(
        [sqlPool, db.$client, requestDb.$client, reserved.$client].map((client) => client.end({ timeout: 2 })),
      );
    },
  };
}
