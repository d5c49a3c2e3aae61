import { amongIds, jobs, runs, type Transaction } from '@belfry/db';
import { and, eq, isNotNull, isNull, type SQL, sql } from 'drizzle-orm';
import { DAY } from '../../definition/duration';
import type { JobsApp } from '../../jobs/feature';
import { isAtOrAfter } from '../../runs/health';
import type { Pacer } from '../../runtime/meter/pacer';
import { expectedLate, mergeLate, overlong } from '../decide/deadline';
import { coveringRules } from '../decide/rule';
import type { JobOccurrence, LateOccurrence, RuleLimits } from '../decide/types';
import { forecastsOf, readForecastData } from '../forecast/forecasts';
import type { Findings } from './each-workspace';
import { jobsWhere, runFactColumns } from './load';

/**
 * `longerThan` counts from the last repair, as a timeout does. A run with an empty `memory` has never been repaired.
 */
const goingSince: SQL<number | null> = sql`greatest(started_at, case when memory is not null then (
    select max(at) from audit_entries where workspace_id = runs.workspace_id and target = 'run:' || runs.id
      and action in ('rerun', 'retryFailed', 'retryTask', 'skipTask', 'forceSuccess', 'resumeFromForcedSuccess')) end)`.mapWith(
  runs.startedAt,
);

function unfinishedUnder(tx: Transaction, workspaceId: string, rules: RuleLimits[], begun: boolean) {
  const named = rules.flatMap(({ jobId }) => jobId ?? []);
  return tx
    .select({ jobId: runs.jobId, startedAt: goingSince, run: runFactColumns })
    .from(runs)
    .where(
      and(
        eq(runs.workspaceId, workspaceId),
        isNull(runs.endedAt),
        named.length === rules.length ? amongIds(runs.jobId, named) : undefined,
        begun ? isNotNull(runs.startedAt) : isNotNull(runs.countsUntil),
      ),
    );
}

export async function findOverlong(tx: Transaction, pacer: Pacer, workspaceId: string, all: RuleLimits[], now: number) {
  const rules = all.filter(({ enabled, longerThan }) => enabled && longerThan !== null);
  const found: Findings<LateOccurrence> = { items: [], later: [] };
  const rulesOf = coveringRules(rules);
  await pacer.map(
    rules.length > 0 ? await unfinishedUnder(tx, workspaceId, rules, true) : [],
    ({ jobId, startedAt, run }) => {
      if (startedAt === null) return;
      const own = rulesOf(jobId);
      const dueOf = ({ longerThan }: RuleLimits) => startedAt + (longerThan ?? 0);
      const passed = own.filter((rule) => dueOf(rule) <= now);
      if (passed.length > 0) found.items.push({ jobId, occurrence: overlong(passed, run, startedAt) });
      found.later.push(Math.min(...own.map(dueOf).filter((due) => due > now)));
    },
  );
  return found;
}

export async function findExpectedLate(
  app: Pick<JobsApp, 'clock' | 'jobs' | 'meter'>,
  tx: Transaction,
  pacer: Pacer,
  workspaceId: string,
  all: RuleLimits[],
  now: number,
) {
  const rules = all.filter(({ enabled, warnEarly }) => enabled && warnEarly);
  const going = rules.length > 0 ? await unfinishedUnder(tx, workspaceId, rules, false) : [];
  // A deadline is about a job's latest run with a slot, or its latest without one, and looks back a day.
  const candidates = going
    .filter(({ run }) => run.trigger !== 'PARENT' && (run.countsUntil ?? 0) > now - DAY)
    .sort((a, b) => (isAtOrAfter(a.run, b.run) ? 1 : -1));
  const newest = [...new Map(candidates.map((row) => [`${row.jobId} ${row.run.scheduledFor === null}`, row])).values()];
  if (newest.length === 0) return [];
  const [forecasts, found] = await Promise.all([
    readForecastData(
      tx,
      workspaceId,
      newest.map(({ jobId, run }) => ({ id: run.id, jobId })),
    ).then((jobsByName) => forecastsOf(app, jobsByName)),
    jobsWhere(
      tx,
      workspaceId,
      amongIds(
        jobs.id,
        newest.map(({ jobId }) => jobId),
      ),
    ),
  ]);
  const byId = new Map(found.map((job) => [job.id, job]));
  const rulesOf = coveringRules(rules);
  const items: JobOccurrence<LateOccurrence>[] = [];
  for (const { jobId, run } of newest) {
    const [job, finishAt] = [byId.get(jobId), forecasts.get(run.id)?.finishAt];
    if (!job || !finishAt) continue;
    const late = await pacer.map(rulesOf(jobId), (rule) => expectedLate(rule, job, run, finishAt, now));
    items.push(...mergeLate(late.flatMap((occurrence) => (occurrence ? { jobId, occurrence } : []))));
  }
  return items;
}

/**
 * Leaves out the late runs that have ended since the survey saw them. Their success may already have been handled, and would
 * then never close the incident.
 */
export async function stillUnfinished(tx: Transaction, workspaceId: string, items: JobOccurrence[]) {
  const ids = items.flatMap(({ occurrence }) => (occurrence.type === 'late' ? (occurrence.order.id ?? []) : []));
  if (ids.length === 0) return items;
  const rows = await tx
    .select({ id: runs.id })
    .from(runs)
    .where(and(eq(runs.workspaceId, workspaceId), amongIds(runs.id, ids), isNull(runs.endedAt)));
  const unfinished = new Set<string | null>(rows.map(({ id }) => id));
  return items.filter(({ occurrence }) => occurrence.type !== 'late' || unfinished.has(occurrence.order.id));
}
