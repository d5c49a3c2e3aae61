import { randomUUID } from 'node:crypto';
import { PostgresJobRepository } from '@agendajs/postgres-backend';
import { type JobParameters, toJobId } from 'agenda';
import type { Pool } from 'pg';
import type { Clock } from './clock';

/** How long the lock of a server that has died keeps the others from its job. */
export const LOCK_MS = 6000;

/** What a statement has just seen of a job. */
export interface JobState {
  name: string;
  /** Null while a server runs it. */
  dueAt: number | null;
  /** Whether its last run was on another server, and ended well. */
  succeededElsewhere: boolean;
}

type Row = {
  id: string;
  name: string;
  dueAt: Date | null;
  failCount: number | null;
  server: string | null;
  claimed?: boolean;
};

const ROW = `id, name, case when locked_at is null then next_run_at end as "dueAt", fail_count as "failCount",
  last_modified_by as server`;

/**
 * Agenda's table, with one row for each job. Agenda's own statements are replaced in two places, because they read the
 * machine's clock, which can jump, and because they lose a `book` that comes while the job runs. Here `next_run_at` is
 * by Belfry's clock, and `locked_at` by the database's.
 */
export class AgendaTable extends PostgresJobRepository {
  private readonly server = randomUUID();
  private readonly underWay = new Set<Promise<unknown>>();
  private closed = false;

  constructor(
    pool: Pool,
    private readonly clock: Clock,
    private readonly onSeen: (job: JobState) => void,
  ) {
    super({ pool });
  }

  /** Creates the table under a lock, as Agenda's DDL fails when two servers run it at once. */
  async prepare() {
    const client = await this.getPool().connect();
    try {
      // A session's lock would outlive this connection behind PgBouncer.
      const lock = `begin; select pg_advisory_xact_lock(hashtext('belfry agenda'))`;
      await client.query(`${lock}; create schema if not exists agenda; commit; ${lock}`);
      await this.connect();
      // The first release kept one-off jobs under a name for each process.
      await client.query(`delete from agenda_jobs where type = 'normal'; commit`);
    } finally {
      client.release(true);
    }
  }

  /** Makes the job due no later than `instant`. */
  async book(name: string, instant: number) {
    await this.query(
      `insert into agenda_jobs as job (name, type, next_run_at) values ($1, 'single', $2)
       on conflict (name) where type = 'single' do update set next_run_at = $2
         where job.next_run_at is null or job.next_run_at > $2
       returning ${ROW}`,
      [name, new Date(instant)],
    );
  }

  /**
   * Locks the job if it is due, or if its server has died. It is never locked ahead of time, so until then any server
   * can take it. A lock from the future counts as dead too: the database's clock has gone back.
   */
  override async getNextJobToRun(name: string): Promise<JobParameters | undefined> {
    if (this.closed) return undefined;
    const row = await this.query(
      `with claimed as (
         update agenda_jobs set locked_at = now(), last_modified_by = $3, next_run_at = null
         where name = $1 and type = 'single' and (locked_at is null and next_run_at <= $2
           or abs(extract(epoch from now() - locked_at)) * 1000 > ${LOCK_MS})
         returning ${ROW})
       select *, true as claimed from claimed union all
       select ${ROW}, false from agenda_jobs where name = $1 and type = 'single' and not exists (select from claimed)`,
      [name, new Date(this.clock.now()), this.server],
    );
    if (!row) await this.book(name, this.clock.now());
    if (!row?.claimed) return undefined;
    const job = { _id: toJobId(row.id), name, type: 'single', priority: 0, data: {} } as const;
    return { ...job, nextRunAt: null, lockedAt: new Date(), failCount: row.failCount ?? 0 };
  }

  /** Agenda calls this as a job starts, is touched and ends. It changes nothing if the lock has been lost. */
  override async saveJobState({ _id, lockedAt, nextRunAt, lastRunAt, lastFinishedAt, failCount }: JobParameters) {
    await this.query(
      `update agenda_jobs set locked_at = case when $3 then now() end, next_run_at = least(next_run_at, $4),
         last_run_at = $5, last_finished_at = coalesce($6, last_finished_at), fail_count = $7
       where id = $1 and last_modified_by = $2 and locked_at is not null returning ${ROW}`,
      [_id, this.server, lockedAt !== undefined, nextRunAt, lastRunAt, lastFinishedAt, failCount],
    );
  }

  /** At shutdown, `handOver` does this for all of the server's jobs. */
  override async unlockJobs() {}

  /** Takes no more jobs, and makes those that this server still holds due for the others. */
  async handOver() {
    this.closed = true;
    await Promise.allSettled(this.underWay);
    await this.getPool().query(
      'update agenda_jobs set locked_at = null, next_run_at = $2 where last_modified_by = $1 and locked_at is not null',
      [this.server, new Date(this.clock.now())],
    );
  }

  private async query(text: string, values: unknown[]): Promise<Row | undefined> {
    const answer = this.getPool().query<Row>(text, values);
    this.underWay.add(answer);
    const [row] = (await answer.finally(() => this.underWay.delete(answer))).rows;
    if (!row) return undefined;
    const dueAt = row.dueAt?.getTime() ?? null;
    const succeededElsewhere = dueAt !== null && row.failCount === 0 && row.server !== this.server;
    this.onSeen({ name: row.name, dueAt, succeededElsewhere });
    return row;
  }
}
