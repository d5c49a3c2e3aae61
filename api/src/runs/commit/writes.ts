import { untouchedTask } from '../../engine/graph';
import type { Notice } from '../../engine/types';
import type { TaskChange } from '../../events/types';
import type { Secrets, Vault } from '../../workspaces/feature';
import type { Touched } from './batch';
import { type EncodedTasks, encodeRun, encodeTask, storable } from './rows';
import type { Writes } from './statement';
import { snapshotOf } from './stored-run';

const changeOf = (row: EncodedTasks): TaskChange => ({
  names: row.name,
  state: row.state,
  reason: row.reason ?? null,
  attemptCount: row.attemptCount,
  startedAt: row.startedAt ?? null,
  endedAt: row.endedAt ?? null,
});

function differOnlyInName(one: EncodedTasks, other: EncodedTasks): boolean {
  let column: keyof EncodedTasks;
  for (column in one) if (one[column] !== other[column] && column !== 'name') return false;
  return true;
}

/** A step that changes many tasks mostly changes them alike: it starts a fan, or gives up or reopens all below a task. */
function encodeTasks({ stored, tasks }: Touched, secrets: Secrets, vault: Vault): EncodedTasks[] {
  const groups: EncodedTasks[] = [];
  for (const task of tasks.values()) {
    const row = encodeTask(stored, task, secrets, vault);
    stored.weight += row.output?.length ?? 0;
    const last = groups.at(-1);
    if (last && differOnlyInName(last, row)) last.name.push(task.name);
    else groups.push(row);
  }
  return groups;
}

function masked(notice: Notice, secrets: Secrets): Notice {
  if (notice.type === 'failed') return { ...notice, reason: storable(notice.reason, secrets) };
  if (notice.type === 'held') return { ...notice, message: storable(notice.message, secrets) };
  return notice;
}

/** Adds one run's row, its changed tasks and its event, with secrets masked. */
export function addWrites(writes: Writes, touched: Touched, secrets: Secrets, vault: Vault, now: number) {
  const { stored, before } = touched;
  const { workspaceId } = stored;
  const row = encodeRun(stored, before?.input !== stored.run.head.input, secrets, vault);
  writes.runs.push(row);

  const taskRows = encodeTasks(touched, secrets, vault);
  for (const rows of taskRows) {
    const asNew =
      rows.state === 'PENDING' && differOnlyInName(rows, encodeTask(stored, untouchedTask(''), secrets, vault));
    if (asNew) row.prunedVersion = row.version;
    (asNew ? writes.pruned : writes.tasks).push(rows);
  }
  for (const attempt of touched.earlierAttempts) {
    writes.attempts.push({
      ...attempt,
      workspaceId,
      runId: row.id,
      reason: attempt.reason && storable(attempt.reason, secrets),
    });
  }

  const run = snapshotOf(stored, row.version);
  run.reason = row.reason ?? null;
  const notices = touched.notices.map((notice) => masked(notice, secrets));
  writes.events.push({ workspaceId, kind: 'run', at: now, data: { run, tasks: taskRows.map(changeOf), notices } });
}
