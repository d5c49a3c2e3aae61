import { fileURLToPath } from 'node:url';
import { readMigrationFiles } from 'drizzle-orm/migrator';
import { drizzle } from 'drizzle-orm/postgres-js';
import { migrate as applyMigrations } from 'drizzle-orm/postgres-js/migrator';
import { TENANT_ROLE } from './client';
import { createConnector } from './connection/connector';
import { createPool } from './connection/pools';
import { ensureRequirements } from './requirements';
import { countStoredBytes } from './stored-bytes';

// This file and the bundle that holds it both lie two folders below the package's root.
const migrationsFolder = fileURLToPath(new URL('../../db/migrations', import.meta.url));

/** A migration may take long, and the other servers wait for it. */
const NO_TIME_LIMITS = { statement_timeout: '0', lock_timeout: '0', idle_in_transaction_session_timeout: '0' };

/**
 * drizzle would take another program's record of migrations for Belfry's, and each would then skip some of its own. It
 * would also accept tables that a later Belfry has changed. `newest` is when this one's last migration was made.
 */
const refuseUnknownMigrations = (newest: number) => `do $$ begin
  if to_regclass('drizzle.__drizzle_migrations') is null then return; end if;
  if exists (table drizzle.__drizzle_migrations) and not exists (select from pg_policy where polname = 'own_rows_only') then
    raise 'Another program keeps its migrations here. Give Belfry a database of its own.';
  end if;
  if exists (select from drizzle.__drizzle_migrations where created_at > ${newest}) then
    raise 'A later version of Belfry has updated it. Run that version, or restore a backup from before the upgrade.';
  end if;
end $$`;

/** Opens to the tenant role every table that has row-level security. The others stay closed to it. */
const GRANT_TENANT_TABLES = `do $$ declare name regclass; begin
  if not has_schema_privilege('${TENANT_ROLE}', 'public', 'usage') then
    grant usage on schema public to ${TENANT_ROLE};
    -- Without the right to grant it, that only warns.
    if not has_schema_privilege('${TENANT_ROLE}', 'public', 'usage') then
      raise 'Have an administrator run this in the database %: grant usage on schema public to ${TENANT_ROLE};', current_database();
    end if;
  end if;
  for name in
    select polrelid::regclass from pg_policy
    where polname = 'own_rows_only' and not has_table_privilege('${TENANT_ROLE}', polrelid, 'select')
  loop
    execute format('grant select, insert, update, delete on %s to ${TENANT_ROLE}', name);
  end loop;
end $$`;

/** Brings the database up to date. Any number of servers may call it at once. */
export async function migrate(url: string): Promise<void> {
  await ensureRequirements(url);
  const sql = createPool(createConnector(url), NO_TIME_LIMITS, { max: 1, max_lifetime: null });
  try {
    await sql`select pg_advisory_lock(hashtext('belfry.migrate'))`;
    const made = readMigrationFiles({ migrationsFolder }).map(({ folderMillis }) => folderMillis);
    await sql.unsafe(refuseUnknownMigrations(Math.max(...made)));
    await applyMigrations(drizzle(sql), { migrationsFolder });
    await sql.unsafe(GRANT_TENANT_TABLES);
    await countStoredBytes(sql);
  } finally {
    await sql.end({ timeout: 1 });
  }
}
