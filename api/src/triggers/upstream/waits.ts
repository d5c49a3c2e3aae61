import { jobs, type Queryable } from '@belfry/db';
import { sql } from 'drizzle-orm';
import { scheduleOf } from '../../definition/cron';
import type { Command } from '../../engine/types';
import { LATEST, latestRunId } from '../../runs/health';

type WaitingJob = Pick<typeof jobs.$inferSelect, 'workspaceId' | 'name' | 'tags' | 'after'>;

export const waitForUpstream = (names: string[]): Command => ({
  type: 'wait',
  waitsFor: 'upstream',
  reason: `Waiting for ${names.map((name) => `"${name}"`).join(', ')} to succeed.`,
});

/** A success that a run needs. `slot` is null if the upstream job has no schedule. */
type Requirement = { workspace: string; job: string; slot: number | null; asOf: number };

/** The upstream job's latest slot by then. Undefined if it has had none or cannot be read, and the run then keeps waiting. */
function upstreamSlotAt({ schedule, timezone }: { schedule: string | null; timezone: string }, slot: number) {
  try {
    return schedule === null ? null : (scheduleOf(schedule, timezone).latest(slot) ?? undefined);
  } catch {
    return undefined;
  }
}

/**
 * Takes requirements as JSON, and returns those that are met: the latest run for the slot has succeeded. For a job
 * without a schedule it is the job's latest run, which must not be for an inherited slot that had ended by `asOf`.
 */
async function metRequirements(db: Queryable, wanted: string[]): Promise<Set<string>> {
  const counts = sql`workspace_id = w.workspace and job_id = w.job and counts_until is not null and ${LATEST.run}`;
  const rows = await db.execute<{ key: string }>(sql`
    select key from unnest(${sql.param(wanted)}::text[]) as key,
      json_to_record(key::json) as w (workspace uuid, job uuid, slot float8, "asOf" float8)
    where 'SUCCESS' = case when slot is null
      then (select state from runs where workspace_id = w.workspace and id = ${latestRunId(sql`w.workspace`, sql`w.job`, LATEST.run)}
        and (scheduled_for is null or counts_until >= to_timestamp(w."asOf" / 1000)))
      else (select state from (select id, state from runs where ${counts} and scheduled_for = to_timestamp(slot / 1000) offset 0) r
        order by id desc limit 1) end`);
  return new Set(rows.map((row) => row.key));
}

/** For each slot of a job, the upstream jobs that it has yet to wait for. It takes two statements in all. */
export async function unmetUpstream(db: Queryable, slots: { job: WaitingJob; slot: number }[]): Promise<string[][]> {
  const waiting = slots.filter(({ job }) => job.after.length > 0);
  if (waiting.length === 0) return slots.map(() => []);
  const named = [...new Set(waiting.map(({ job }) => job))].flatMap(({ workspaceId, after }) =>
    after.map((name) => ({ workspaceId, name })),
  );
  const rows = await db
    .select({
      workspaceId: jobs.workspaceId,
      id: jobs.id,
      name: jobs.name,
      schedule: jobs.schedule,
      timezone: jobs.timezone,
    })
    .from(jobs)
    .where(
      sql`deleted_at is null and (workspace_id, name) in (
        select * from json_to_recordset(${JSON.stringify(named)}::text::json) as ("workspaceId" uuid, name text))`,
    );
  const byName = new Map(rows.map((row) => [row.workspaceId + row.name, row]));
  const needs = slots.map(({ job, slot }) =>
    job.after.map((name) => {
      const upstream = byName.get(job.workspaceId + name);
      const itsSlot = upstream && upstreamSlotAt(upstream, slot);
      if (!upstream || itsSlot === undefined) return { name, key: '' };
      return {
        name,
        key: JSON.stringify({
          workspace: job.workspaceId,
          job: upstream.id,
          slot: itsSlot,
          asOf: itsSlot ?? slot,
        } satisfies Requirement),
      };
    }),
  );
  const met = await metRequirements(db, [...new Set(needs.flat().flatMap(({ key }) => key || []))]);
  return needs.map((upstream) => upstream.filter(({ key }) => !met.has(key)).map(({ name }) => name));
}
