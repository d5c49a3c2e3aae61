import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '@belfry/db';
import { sql } from 'drizzle-orm';
import { codeOf, messageOf } from '../runtime/errors';
import { poll } from '../runtime/poll';
import type { Runtime } from '../runtime/runtime';
import { DATABASE } from '../runtime/supervisor';

const PATIENCE_MS = 3000;
const CHECK_EVERY_MS = 10_000;
/** The operator allows no temporary files, which says nothing about the disk. */
const TEMP_FILE_LIMIT = '53400';

const SILENT = 'The database does not answer.';
const READ_ONLY = 'The database is read-only.';
/** By the code of the error. Anyone may read these, so they leave out what the error says. */
const PROBLEMS: Record<string, string> = {
  53100: "The database's disk is full.",
  53300: 'The database has no free connection.',
  CONNECTION_DENIED: "The database refuses Belfry's login.",
  CONNECTION_READ_ONLY: READ_ONLY,
};

/** Why this server cannot do its work, as sentences. None if it can. */
export type Readiness = () => Promise<string[]>;

/**
 * A full disk still answers queries, and takes small updates. So this has PostgreSQL write a temporary file of about
 * 100 KB, by giving it more rows than memory. Unlike an insert, that takes no lock and leaves nothing behind.
 */
const PROBE = sql`
  select bool_or(current_setting('transaction_read_only')::boolean) as "readOnly"
  from set_config('work_mem', '64kB', true) as memory, generate_series(length(memory), 8000)`;

async function checkDatabase({ db }: Database): Promise<void> {
  const probe = db.execute<{ readOnly: boolean }>(PROBE).then(
    ([row]) => row?.readOnly && new Error(READ_ONLY),
    (cause) => codeOf(cause) !== TEMP_FILE_LIMIT && new Error(PROBLEMS[codeOf(cause)] ?? SILENT, { cause }),
  );
  const problem = await Promise.race([probe, sleep(PATIENCE_MS, new Error(SILENT), { ref: false })]);
  if (problem) throw problem;
}

/** The one judge of this server's health, for `/readyz` and the watchdog. */
export function createReadiness(app: Runtime): Readiness {
  const watch = app.supervisor.watch(DATABASE);
  let checking: Promise<string | undefined> | undefined;

  /** Callers who ask at the same time share one check. */
  function findDatabaseProblem() {
    checking ??= checkDatabase(app.database)
      .then(
        () => void watch.succeeded(),
        (error) => {
          watch.failed(error);
          return messageOf(error);
        },
      )
      .finally(() => {
        checking = undefined;
      });
    return checking;
  }
  poll(app, 'the state of the database', CHECK_EVERY_MS, async () => void (await findDatabaseProblem()));

  return async () => {
    const problem = await findDatabaseProblem();
    return problem ? [problem] : app.supervisor.problems();
  };
}
