import { type Transaction, tasks } from '@belfry/db';
import { sql } from 'drizzle-orm';
import { selectRows } from '../../runs/commit/table-sql';
import { lastLines } from '../../workers/logs/read';
import type { Facts } from '../messages/facts';
import { LOG_LINES } from '../messages/render';

const keyOf = ({ logRunId, runId, failedTask, attempt }: Facts) => `${logRunId ?? runId} ${attempt} ${failedTask}`;

/** By run and task. */
async function latestAttempts(tx: Transaction, wanted: { workspaceId: string; runId: string; name: string }[]) {
  if (wanted.length === 0) return new Map<string, number>();
  const rows = await tx.execute<{ key: string; attempt: number }>(sql`
    select run_id || ' ' || name as key, tasks.attempt_count as attempt
    from (${selectRows(tasks, wanted)}) wanted join ${tasks} using (workspace_id, run_id, name)`);
  return new Map(rows.map(({ key, attempt }) => [key, attempt]));
}

/** Reads the end of the log of each task at fault, once, in at most two statements. */
export async function logTails(tx: Transaction, workspaceId: string, all: Facts[]) {
  const faults = [...new Map(all.map((facts) => [keyOf(facts), facts]))].flatMap(([key, facts]) => {
    const runId = facts.logRunId ?? facts.runId;
    return runId && facts.failedTask ? { key, workspaceId, runId, name: facts.failedTask, attempt: facts.attempt } : [];
  });
  const latest = await latestAttempts(
    tx,
    faults.filter(({ attempt }) => attempt == null),
  );
  const attempts = faults.map(({ runId, name, attempt }) => ({
    workspaceId,
    runId,
    task: name,
    attempt: attempt ?? latest.get(`${runId} ${name}`) ?? 0,
  }));
  const tails = await lastLines(tx, attempts, LOG_LINES);
  const byKey = new Map(faults.map(({ key }, at) => [key, tails[at]]));
  return (facts: Facts) => byKey.get(keyOf(facts));
}
