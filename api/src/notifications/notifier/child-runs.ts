import { jobs, runs, type Transaction, tasks } from '@belfry/db';
import { and, eq, sql } from 'drizzle-orm';
import { isHeldAt } from '../../engine/results';
import type { LoggedEvent } from '../../events/types';
import type { JobsApp } from '../../jobs/feature';
import { createPacer } from '../../runtime/meter/pacer';
import type { RunOccurrence } from '../decide/types';

type RunEvent = LoggedEvent<'run'>;
type ChildRunFacts = Pick<RunOccurrence, 'failsParent' | 'origin'>;
type Origin = NonNullable<ChildRunFacts['origin']>;

/** The task that `child` runs under. Its params may hold Unicode escapes that PostgreSQL's JSON functions refuse. */
const parentTask = sql`(replace(child.input, ${'\\u'}, ${'\\n'})::json -> 'parent' ->> 'task')`;

async function isTolerated(app: Pick<JobsApp, 'jobs'>, workspaceId: string, definitionId: string, task: string) {
  const { definition } = await app.jobs.version(workspaceId, definitionId);
  return definition.tasks.some(({ name, allowFailure }) => name === task && allowFailure);
}

/** Of these children, those whose parent was still waiting for them, and cannot go on without them. */
async function failingTheirParents(
  app: Pick<JobsApp, 'jobs'>,
  tx: Transaction,
  workspaceId: string,
  children: RunEvent[],
) {
  if (children.length === 0) return new Set<string>();
  const failures = JSON.stringify(children.map(({ at, data }) => ({ id: data.run.id, at })));
  const rows = await tx.execute<{ id: string; definitionId: string; task: string }>(sql`
    select child.id, parent.definition_id as "definitionId", task.name as task
    from json_to_recordset(${failures}::text::json) as failure (id uuid, at float8)
    join runs child on child.workspace_id = ${workspaceId} and child.id = failure.id
    join runs parent on parent.workspace_id = ${workspaceId} and parent.id = child.parent_run_id
    join tasks task on task.workspace_id = ${workspaceId} and task.run_id = parent.id and task.name = ${parentTask}
    where task.ended_at is null or (task.state <> 'CANCELLED' and task.ended_at >= to_timestamp(failure.at / 1000))`);
  const tolerated = await Promise.all(rows.map((row) => isTolerated(app, workspaceId, row.definitionId, row.task)));
  return new Set(rows.filter((_, index) => !tolerated[index]).map(({ id }) => id));
}

/** For each failed `job` task whose notice names no origin, the deepest failed task under it. */
async function originsOf(tx: Transaction, workspaceId: string, failed: { runId: string; task: string }[]) {
  if (failed.length === 0) return new Map<string, Origin>();
  const rows = await tx.execute<Pick<Origin, keyof Origin> & { top: string }>(sql`
    with recursive below (top, run_id, task, job_id, reason, attempt, depth) as (
      select "runId", "runId", task, null::uuid, null::text, 0, 0
      from json_to_recordset(${JSON.stringify(failed)}::text::json) as top ("runId" uuid, task text)
      union all
      select top, next.*, depth + 1 from below, lateral (
        select child.id, task.name, child.job_id, task.reason, task.attempt_count
        from ${runs} child join ${tasks} task on task.workspace_id = ${workspaceId} and task.run_id = child.id
        where child.workspace_id = ${workspaceId} and child.parent_run_id = below.run_id and child.state = 'FAILED'
          and ${parentTask} = below.task and task.state = 'FAILED'
        order by child.id desc, task.ended_at limit 1) next
    )
    select distinct on (top) top, run_id as "runId", task, ${jobs.name} as job, reason as error, attempt
    from below join ${jobs} on ${and(eq(jobs.workspaceId, workspaceId), eq(jobs.id, sql`below.job_id`))}
    order by top, depth desc`);
  return new Map(rows.map(({ top, ...origin }) => [top, origin]));
}

/** How the failures among these events bear on parents and children. Costs nothing where there are none. */
export async function childRunFactsOf(
  app: Pick<JobsApp, 'jobs' | 'meter'>,
  tx: Transaction,
  workspaceId: string,
  events: RunEvent[],
) {
  const failed = events.filter(({ data }) => data.notices.some(({ type }) => type === 'failed'));
  const pacer = createPacer(app.meter, workspaceId, tx);
  const ofJobTasks: { runId: string; task: string }[] = [];
  const children = new Set<RunEvent>();
  const versions = await Promise.all(failed.map(({ data }) => app.jobs.version(workspaceId, data.run.definitionId)));
  for (const [index, event] of failed.entries()) {
    const { run, notices } = event.data;
    await pacer.pause();
    const jobTasks = new Set(
      versions[index]?.definition.tasks.filter(({ kind }) => kind === 'job').map(({ name }) => name),
    );
    await pacer.map(notices, (notice) => {
      if (notice.type !== 'failed') return;
      const { task, origin } = notice;
      if (task !== null && !origin && jobTasks.has(task)) ofJobTasks.push({ runId: run.id, task });
      // A child that blocks on its failure does not fail its parent, which keeps waiting.
      if (run.parentRunId !== null && !children.has(event) && !isHeldAt(notices, task)) children.add(event);
    });
  }
  const [failing, origins] = await Promise.all([
    failingTheirParents(app, tx, workspaceId, [...children]),
    originsOf(tx, workspaceId, ofJobTasks),
  ]);
  return new Map<RunEvent, ChildRunFacts>(
    failed.map((event) => [
      event,
      { failsParent: failing.has(event.data.run.id), origin: origins.get(event.data.run.id) },
    ]),
  );
}
