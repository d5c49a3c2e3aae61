import { amongIds, auditEntries, runs, type Transaction } from '@belfry/db';
import { and, eq, inArray, sql } from 'drizzle-orm';
import { MUTATION } from '../engine/fit';
import { hasForcedTask } from '../runs/queries';
import { RUN_INPUT } from '../runs/shapes';
import { groupBy } from '../runtime/by-key';
import type { Access } from '../workspaces/access/access';
import type { Intervention } from './control.type';

/** The child runs, at any depth, through which a forced success reached these runs, each with the input of the child that leads to it. */
const forcedDescendants = (tx: Transaction, workspaceId: string, runIds: readonly string[]) =>
  tx.execute<{ id: string; top: string; via: string }>(sql`
    with recursive forced (id, top, via) as (
      select id, id, null::text from runs
      where workspace_id = ${workspaceId} and ${amongIds(runs.id, runIds)} and ${hasForcedTask}
      union all
      select runs.id, top, coalesce(via, input) from forced
      join runs on workspace_id = ${workspaceId} and parent_run_id = forced.id and ${hasForcedTask})
    select * from forced where id <> top`);

/** Oldest first. A run also lists the forcing of a task in a child, since its own success rests on that. */
export async function interventionsByRun(tx: Transaction, runIds: readonly string[], access: Access) {
  const descendants = await forcedDescendants(tx, access.workspace.id, runIds);
  const ancestorsOf = groupBy(descendants, ({ id }) => id);
  const targets = [...runIds, ...ancestorsOf.keys()].map((id) => `run:${id}`);
  const entries = await tx
    .select()
    .from(auditEntries)
    .where(
      and(
        eq(auditEntries.workspaceId, access.workspace.id),
        sql`${auditEntries.target} = any(${sql.param(targets)}::text[])`,
        inArray(auditEntries.action, Object.values(MUTATION)),
      ),
    )
    .orderBy(auditEntries.id);

  const byRun = new Map(runIds.map((id): [string, Intervention[]] => [id, []]));
  for (const { at, actor, action, target, part, reason } of entries) {
    const runId = target.slice('run:'.length);
    const common = { at, actor: actor.name, action, reason };
    byRun.get(runId)?.push({ ...common, task: part, childRunId: null, childTask: null });
    if (action !== MUTATION.forceSuccess) continue;
    for (const { top, via } of ancestorsOf.get(runId) ?? []) {
      const task = RUN_INPUT.decode(JSON.parse(via)).parent?.task ?? null;
      byRun.get(top)?.push({ ...common, task, childRunId: runId, childTask: part });
    }
  }
  return runIds.map((id) => byRun.get(id) ?? []);
}
