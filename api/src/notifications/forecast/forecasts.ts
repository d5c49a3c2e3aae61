import { amongIds, epochMs, jobs, runs, type Transaction, tasks } from '@belfry/db';
import { and, eq, isNull, notInArray, sql } from 'drizzle-orm';
import type { JobsApp } from '../../jobs/feature';
import { LATEST, latestRunId, onlyRegular } from '../../runs/health';
import { groupBy } from '../../runtime/by-key';
import { createPacer } from '../../runtime/meter/pacer';
import { loadDependencies } from '../notifier/load';
import { type ForecastJob, predictor, type TaskProgress, TO_COME, type UnfinishedRun } from './predict';

const RUNS_NEEDED = 3;
const RUNS_USED = 10;
const RUNS_SEARCHED = 200;
/** Of a longer line of waiting runs, only the first so many are counted as being ahead. */
const LINE_COUNTED = 50;

export interface Forecast {
  finishAt: number | null;
  reason: string | null;
}

/** For each job, whether its latest run succeeded, and each task's median duration over its latest successes. */
async function historyOf(tx: Transaction, workspaceId: string, jobIds: string[]) {
  const rows = await tx.execute<{
    jobId: string;
    successes: number;
    needsRun: boolean | null;
    /** JSON, as it can be long. */
    medians: string | null;
  }>(sql`
    select job as "jobId", cardinality(good.ids) as successes, (
        select state <> 'SUCCESS' from runs
        where workspace_id = ${workspaceId} and id = ${latestRunId(workspaceId, sql`job`, LATEST.run)}
      ) as "needsRun", (
        select json_agg(json_build_array(name, median))::text from (
          select name, percentile_cont(0.5) within group (order by coalesce(date_part('epoch', ended_at - started_at), 0) * 1000) as median
          from tasks where workspace_id = ${workspaceId} and run_id = any(good.ids) group by name) each_task
      ) as medians
    from unnest(${sql.param(jobIds)}::uuid[]) as job, lateral (
      select coalesce((array_agg(id order by id desc) filter (where state = 'SUCCESS'))[1:${sql.raw(String(RUNS_USED))}], '{}') as ids
      from (select id, state from runs where workspace_id = ${workspaceId} and job_id = job and trigger <> 'TEST'
        and state in ('SUCCESS', 'FAILED') order by id desc limit ${RUNS_SEARCHED}) recent
    ) good`);
  return new Map(rows.map((row) => [row.jobId, row]));
}

function unfinishedRuns(tx: Transaction, workspaceId: string, jobIds: string[], runIds: readonly string[]) {
  const { id, jobId, definitionId, state, startedAt, waitsFor } = runs;
  const inLine = sql`array(
    select line.id from unnest(${sql.param(jobIds)}::uuid[]) as job, lateral (
      select id from runs where workspace_id = ${workspaceId} and job_id = job and backfill_id is null
        and ended_at is null and ${onlyRegular()} order by id limit ${LINE_COUNTED}) line)`;
  return tx
    .select({ id, jobId, definitionId, state, startedAt, waitsFor, regular: sql<boolean>`${onlyRegular()}` })
    .from(runs)
    .where(
      and(
        eq(runs.workspaceId, workspaceId),
        isNull(runs.endedAt),
        sql`${id} = any(${inLine} || ${sql.param(runIds)}::uuid[])`,
      ),
    )
    .orderBy(id);
}

/** By run, the JSON of its tasks that have started. It can be long, so it is parsed a run at a time. */
async function progressOf(tx: Transaction, workspaceId: string, runIds: string[]) {
  const progress = sql`json_build_object('state', state, 'startedAt', ${epochMs('attempt_started_at')})`;
  const rows = await tx
    .select({ runId: tasks.runId, json: sql<string>`json_agg(json_build_array(name, ${progress}))::text` })
    .from(tasks)
    .where(
      and(eq(tasks.workspaceId, workspaceId), amongIds(tasks.runId, runIds), notInArray(tasks.state, [...TO_COME])),
    )
    .groupBy(tasks.runId);
  return new Map(rows.map(({ runId, json }) => [runId, json]));
}

const mapOf = <T>(json: string | null | undefined) => new Map<string, T>(JSON.parse(json ?? '[]'));

const CAVEATS: Record<string, string> = {
  BLOCKED: 'If it is released now.',
  PAUSED: 'If it is resumed now.',
  maintenance: 'If the maintenance window ends now.',
};

/** What forecasting these runs takes, in a fixed number of statements. */
export async function readForecastData(
  tx: Transaction,
  workspaceId: string,
  asked: readonly { id: string; jobId: string }[],
) {
  const dependencies = await loadDependencies(tx, workspaceId);
  const jobIds = [
    ...new Set(asked.flatMap(({ jobId }) => [jobId, ...dependencies.upstreamOf(jobId).map(({ id }) => id)])),
  ];
  const [jobRows, history, unfinished] = await Promise.all([
    tx
      .select({ id: jobs.id, name: jobs.name, definitionId: jobs.definitionId })
      .from(jobs)
      .where(and(eq(jobs.workspaceId, workspaceId), amongIds(jobs.id, jobIds))),
    historyOf(tx, workspaceId, jobIds),
    unfinishedRuns(
      tx,
      workspaceId,
      jobIds,
      asked.map(({ id }) => id),
    ),
  ]);
  const progress = await progressOf(
    tx,
    workspaceId,
    unfinished.map(({ id }) => id),
  );
  return { workspaceId, jobRows, history, unfinished, progress };
}

/** The forecasts of the runs that are unfinished. It may need a connection of its own, for definitions. */
export async function forecastsOf(
  app: Pick<JobsApp, 'clock' | 'jobs' | 'meter'>,
  read: Awaited<ReturnType<typeof readForecastData>>,
) {
  const { workspaceId, jobRows, history, unfinished, progress } = read;
  const pacer = createPacer(app.meter, workspaceId);
  const definitionIds = new Set([...unfinished, ...jobRows].map(({ definitionId }) => definitionId));
  const versions = await Promise.all(
    [...definitionIds].map(async (id) => [id, await app.jobs.version(workspaceId, id)] as const),
  );
  const definitions = new Map(versions.map(([id, { definition }]) => [id, definition]));

  const inProgress = await pacer.map(unfinished, (run) => {
    const tasks = definitions.get(run.definitionId)?.tasks ?? [];
    const facts = { begun: run.startedAt !== null, waitsForUpstream: run.waitsFor === 'upstream' };
    return { ...run, ...facts, tasks, progress: mapOf<TaskProgress>(progress.get(run.id)) } satisfies UnfinishedRun;
  });
  const runsOf = groupBy(inProgress, ({ jobId }) => jobId);
  const forecastJobs = await pacer.map(jobRows, ({ id, name, definitionId }) => {
    const { after = [], tasks = [], overlap } = definitions.get(definitionId) ?? {};
    const { successes = 0, medians, needsRun } = history.get(id) ?? {};
    return {
      id,
      needsRun: needsRun ?? true,
      name,
      after,
      tasks,
      queues: overlap === 'queue',
      typical: successes >= RUNS_NEEDED ? mapOf<number>(medians) : null,
      unfinished: runsOf.get(id)?.filter(({ regular }) => regular) ?? [],
    } satisfies ForecastJob & { id: string; needsRun: boolean };
  });
  const needsRun = new Set(forecastJobs.filter((job) => job.needsRun).map(({ name }) => name));
  const finish = predictor(new Map(forecastJobs.map((job) => [job.name, job])), needsRun, app.clock.now());
  const jobsById = new Map(forecastJobs.map((job) => [job.id, job]));

  const forecasts = new Map<string, Forecast>();
  for (const run of inProgress) {
    const job = jobsById.get(run.jobId);
    if (!job || run.state === 'CANCELLING') continue;
    await pacer.pause();
    const prediction = finish(job, run);
    forecasts.set(
      run.id,
      'finishAt' in prediction
        ? {
            finishAt: Math.round(prediction.finishAt),
            reason: CAVEATS[run.state] ?? CAVEATS[run.waitsFor ?? ''] ?? null,
          }
        : {
            finishAt: null,
            reason: `There is too little history: a forecast takes ${RUNS_NEEDED} successful runs of ${prediction.lacksHistory}.`,
          },
    );
  }
  return forecasts;
}
