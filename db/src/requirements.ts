import { TENANT_ROLE } from './client';
import { openSession } from './connection/session';
import { readTarget } from './connection/target';

const OLDEST_MAJOR = 15;

const FACTS = `select
  current_setting('server_version_num')::int / 10000 as major,
  current_setting('server_encoding') as encoding,
  quote_ident(current_user) as role,
  quote_ident(current_database()) as database,
  has_database_privilege(current_database(), 'create') as creates_schemas,
  to_regnamespace('public') is not null as has_public,
  has_schema_privilege(to_regnamespace('public'), 'create') as creates_tables,
  (select relowner::regrole::text from pg_class
    where relname = 'jobs' and relnamespace = to_regnamespace('public') and not pg_has_role(relowner, 'usage')) as other_owner`;

type Client = Awaited<ReturnType<typeof openSession>>['client'];

async function checkServerAndRole(client: Client) {
  const [facts] = (await client.query(FACTS)).rows;
  const { major, encoding, role, database } = facts;
  if (major < OLDEST_MAJOR) throw new Error(`Belfry needs PostgreSQL ${OLDEST_MAJOR} or later, and this is ${major}.`);
  if (encoding !== 'UTF8') throw new Error(`Belfry needs a UTF8 database, and this is ${encoding}.`);
  // Row-level security would hide every row from the background work of any other role.
  if (facts.other_owner) {
    throw new Error(
      `The tables belong to ${facts.other_owner}. Connect as that role, or have an administrator run: grant ${facts.other_owner} to ${role};`,
    );
  }
  const missing = [
    !facts.creates_schemas && `grant create on database ${database} to ${role};`,
    !facts.has_public && `create schema public authorization ${role};`,
    facts.has_public && !facts.creates_tables && `grant all on schema public to ${role} with grant option;`,
  ].filter(Boolean);
  if (missing.length > 0) throw lacksPrivileges(role, `in the database ${database}: ${missing.join(' ')}`);
}

const lacksPrivileges = (role: string, remedy: string) =>
  new Error(`The role ${role} lacks privileges. Have an administrator run this ${remedy}`);

/** Roles span the cluster and advisory locks do not, so a server on another database may get there first. */
const JOIN_TENANT_ROLE = `do $$ begin
  if to_regrole('${TENANT_ROLE}') is null then
    begin
      create role ${TENANT_ROLE} nologin;
    exception when duplicate_object or unique_violation then null;
    end;
  end if;
  begin
    set local role ${TENANT_ROLE};
  exception when insufficient_privilege then
    begin
      grant ${TENANT_ROLE} to current_user;
    exception when unique_violation then null;
    end;
  end;
end $$`;

const INSUFFICIENT_PRIVILEGE = '42501';

async function joinTenantRole(client: Client) {
  await client.query(JOIN_TENANT_ROLE).catch(async (error) => {
    if (error.code !== INSUFFICIENT_PRIVILEGE) throw error;
    const { rows } = await client.query(
      `select quote_ident(session_user) as role, to_regrole('${TENANT_ROLE}') as tenant`,
    );
    const [{ role, tenant }] = rows;
    throw lacksPrivileges(
      role,
      `once: ${tenant ? '' : `create role ${TENANT_ROLE}; `}grant ${TENANT_ROLE} to ${role};`,
    );
  });
}

/** Behind a pooler in transaction mode, a client changes its server process between statements, or shares it. */
async function checkSessionsAreKept(one: Client, other: Client) {
  const pids: number[] = [];
  for (const client of [one, one, other, one])
    pids.push((await client.query('select pg_backend_pid() as pid')).rows[0].pid);
  const [first, second, others, last] = pids;
  if (first === second && first === last && first !== others) return;
  throw new Error(
    'It leads to a pooler in transaction mode, which cannot carry LISTEN or session settings. Use the direct address, or a pool in session mode.',
  );
}

/** Throws, with the remedy, unless Belfry can work with this server and role. Creates the tenant role if it is missing. */
export async function ensureRequirements(url: string): Promise<void> {
  const target = readTarget(url);
  const { client, server } = await openSession(target, {});
  try {
    const { client: other } = await openSession(target, {}, server);
    await checkSessionsAreKept(client, other).finally(() => other.end());
    await checkServerAndRole(client);
    await joinTenantRole(client);
  } finally {
    await client.end();
  }
}
