import { alertStates, amongIds, runs, type Transaction, tasks } from '@belfry/db';
import { and, eq, isNotNull, isNull, lte, min, sql } from 'drizzle-orm';
import { MINUTE } from '../../definition/duration';
import { onlyRegular } from '../../runs/health';
import type { Pacer } from '../../runtime/meter/pacer';
import type { Wait } from '../decide/cause';
import { coveringRules, waitingForOf } from '../decide/rule';
import type { RuleLimits } from '../decide/types';
import type { Findings } from './each-workspace';
import { runFactColumns } from './load';

/** Shorter waits are not noted for backtests, unless a rule asks for them. */
const NOTED_WAIT = MINUTE;

const isWaiting = sql`${runs.endedAt} is null and ${runs.state} = 'QUEUED' and ${runs.waitsFor} is distinct from 'maintenance'`;

/** Each job's longest wait that began by `latest`, and when the first wait after that began. */
async function longestWaits(tx: Transaction, workspaceId: string, latest: number) {
  const ownRuns = eq(runs.workspaceId, workspaceId);
  const ready = and(eq(tasks.workspaceId, workspaceId), isNotNull(tasks.rank));
  const [ofRuns, ofTasks, [young]] = await Promise.all([
    tx
      .selectDistinctOn([runs.jobId], { jobId: runs.jobId, run: runFactColumns })
      .from(runs)
      // A child that has not begun waits for its parent's `parallelism`, as a backfill's run does for the backfill's.
      .where(and(ownRuns, isWaiting, onlyRegular(), isNull(runs.parentRunId)))
      .orderBy(runs.jobId, runs.createdAt),
    tx
      .selectDistinctOn([runs.jobId], {
        jobId: runs.jobId,
        run: runFactColumns,
        task: tasks.name,
        since: tasks.readyAt,
      })
      .from(tasks)
      .innerJoin(runs, and(ownRuns, eq(runs.id, tasks.runId)))
      .where(and(ready, lte(tasks.readyAt, latest), onlyRegular()))
      .orderBy(runs.jobId, tasks.readyAt),
    tx
      .select({ since: min(tasks.readyAt) })
      .from(tasks)
      .where(and(ready, sql`not ${lte(tasks.readyAt, latest)}`)),
  ]);
  const all = [...ofRuns.map((row) => ({ ...row, task: null, since: row.run.createdAt })), ...ofTasks];
  const waits = new Map<string, Wait>();
  const younger = young?.since ? [young.since] : [];
  for (const { jobId, run, task, since } of all) {
    if (since === null || since >= (waits.get(jobId)?.since ?? Infinity)) continue;
    if (since <= latest) waits.set(jobId, { since, run, task });
    else younger.push(since);
  }
  return { waits, younger };
}

export async function findWaits(
  tx: Transaction,
  pacer: Pacer,
  workspaceId: string,
  all: RuleLimits[],
  now: number,
): Promise<Findings> {
  const rules = all.filter(({ type }) => type === 'BUSY');
  if (rules.length === 0) return { items: [], later: [] };
  const shortest = Math.min(...rules.map(waitingForOf));
  const noted = Math.min(NOTED_WAIT, shortest);
  const [{ waits, younger }, known] = await Promise.all([
    longestWaits(tx, workspaceId, now - noted),
    tx
      .selectDistinct({ jobId: alertStates.jobId })
      .from(alertStates)
      .where(
        and(
          eq(alertStates.workspaceId, workspaceId),
          sql`unsettled`,
          amongIds(
            alertStates.ruleId,
            rules.map(({ id }) => id),
          ),
        ),
      ),
  ]);
  const jobIds = [...new Set([...waits.keys(), ...known.map(({ jobId }) => jobId)])];
  const rulesOf = coveringRules(rules);
  const found: Findings = { items: [], later: younger.map((since) => since + shortest) };
  await pacer.map(jobIds, (jobId) => {
    const [own, wait = null] = [rulesOf(jobId), waits.get(jobId)];
    if (own.length > 0) found.items.push({ jobId, occurrence: { type: 'waiting', wait } });
    if (wait)
      found.later.push(Math.min(...own.map((rule) => wait.since + waitingForOf(rule)).filter((due) => due > now)));
  });
  return found;
}
