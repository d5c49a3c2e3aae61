import { amongNames, jobs, type Queryable } from '@belfry/db';
import { and, sql } from 'drizzle-orm';
import { scheduleOf } from '../../definition/cron';
import type { Command } from '../../engine/types';
import { liveJobsOf } from '../../jobs/queries';
import { LATEST, latestRunId } from '../../runs/health';
import { createPacer } from '../../runtime/meter/pacer';
import type { Runtime } from '../../runtime/runtime';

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

/**
 * For each slot, the jobs among `after` that it has yet to wait for. It takes two statements in all, whose size goes by
 * the number of names.
 */
export async function unmetUpstream(
  { database: { db }, meter }: Pick<Runtime, 'database' | 'meter'>,
  workspaceId: string,
  slots: { after: string[]; slot: number }[],
): Promise<string[][]> {
  const wanted = slots.flatMap(({ after, slot }, index) => after.map((name) => ({ index, name, slot })));
  const unmet = slots.map((): string[] => []);
  if (wanted.length === 0) return unmet;
  const { id, name, schedule, timezone } = jobs;
  const rows = await meter.connections.hold(workspaceId, 1, () =>
    db
      .select({ id, name, schedule, timezone })
      .from(jobs)
      .where(and(liveJobsOf(workspaceId), amongNames(name, [...new Set(wanted.map((one) => one.name))]))),
  );
  const byName = new Map(rows.map((row) => [row.name, row]));
  const needs = await createPacer(meter, workspaceId).map(wanted, ({ index, name, slot }) => {
    const upstream = byName.get(name);
    const itsSlot = upstream && upstreamSlotAt(upstream, slot);
    if (!upstream || itsSlot === undefined) return { index, name, key: '' };
    const needed: Requirement = { workspace: workspaceId, job: upstream.id, slot: itsSlot, asOf: itsSlot ?? slot };
    return { index, name, key: JSON.stringify(needed) };
  });
  const keys = [...new Set(needs.flatMap(({ key }) => key || []))];
  const met = await meter.connections.hold(workspaceId, 1, () => metRequirements(db, keys));
  for (const { index, name, key } of needs) if (!met.has(key)) unmet[index]?.push(name);
  return unmet;
}
