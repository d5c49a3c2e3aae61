import { ACTOR } from '@belfry/db';
import type postgres from 'postgres';
import { v7 } from 'uuid';
import { untouchedTask } from '../../engine/graph';
import type { Notice } from '../../engine/types';
import type { TaskChange } from '../../events/types';
import type { Pieces } from '../../runtime/meter/pacer';
import type { Secrets, Vault } from '../../workspaces/feature';
import type { Audit } from '../types';
import type { Applied } from './apply';
import { byKey } from './cache';
import type { Parts } from './load';
import { areCurrent } from './read-runs';
import type { Request } from './requests';
import { type EncodedTasks, encodeRun, encodeTask, storable } from './rows';
import type { Touched } from './staging';
import { type CommitId, type Writes, writeIfUnchanged } from './statement';
import { snapshotOf } from './stored-run';

// The last phase: encode what the round changed, and store it in one statement.

const FEW_TASKS = 100;

/** Another server changed a run that this round only read. */
export class StaleRead extends Error {}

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

/** Tasks that changed alike share one encoded row. That is common: a step starts a whole fan, or skips all below a task. */
function addTask(groups: EncodedTasks[], row: EncodedTasks) {
  const last = groups.at(-1);
  if (last && differOnlyInName(last, row)) last.name.push(...row.name);
  else groups.push(row);
}

function masked(notice: Notice, secrets: Secrets): Notice {
  if (notice.type === 'failed') return { ...notice, reason: storable(notice.reason, secrets) };
  if (notice.type === 'held') return { ...notice, message: storable(notice.message, secrets) };
  return notice;
}

/** Adds one run's row, its changed tasks and its event, with secrets masked. */
function addRun(
  writes: Writes,
  touched: Touched,
  taskRows: EncodedTasks[],
  secrets: Secrets,
  vault: Vault,
  now: number,
) {
  const { stored, before } = touched;
  const { workspaceId } = stored;
  const row = encodeRun(stored, before?.input !== stored.run.head.input, secrets, vault);
  writes.runs.push(row);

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

/** Adds what the requests themselves leave: the keys of new runs, the checks of their jobs, and audit entries. */
function addRequests(writes: Writes, { plan, answers, staging }: Applied) {
  for (const answer of answers) {
    if ('error' in answer) continue;
    const { request } = answer;
    const { workspaceId } = request;
    const runId = answer.stored.run.head.id;
    const start = request.kind === 'start' ? plan.starts.plans.get(request) : undefined;
    if (request.kind === 'start' && start?.kind === 'new') {
      const { id: jobId, revision } = start.job;
      if (writes.jobs.at(-1)?.jobId !== jobId) writes.jobs.push({ workspaceId, jobId, revision });
      if (request.start.key) writes.keys.push({ workspaceId, jobId, key: request.start.key, runId });
    }
    const audit = auditOf(request, runId);
    const secrets = plan.workspaces.get(workspaceId)?.secrets;
    if (!audit || !secrets) continue;
    const reason = audit.reason && storable(audit.reason, secrets);
    writes.audit.push({ ...audit, actor: ACTOR.encode(audit.actor), workspaceId, id: v7(), at: staging.now, reason });
  }
}

function auditOf(request: Request, runId: string): Audit | undefined {
  if (request.kind === 'command') return request.audit;
  return request.kind === 'start' && request.start.audit
    ? { ...request.start.audit, target: `run:${runId}` }
    : undefined;
}

/** The write checks only the runs that it changes. Without locks, this checks those that an answer merely depends on. */
export async function checkReads(sql: postgres.ISql, { staging }: Applied) {
  const onlyRead = [...staging.consulted].filter(
    ({ run, version }) => version > 0 && !staging.touched.has(run.head.id),
  );
  const wanted = onlyRead.map(({ workspaceId, run, version }) => ({ workspaceId, runId: run.head.id, version }));
  if (wanted.length > 0 && !(await areCurrent(sql, wanted))) throw new StaleRead();
}

export async function write({ app }: Parts, sql: postgres.ISql, id: CommitId, applied: Applied) {
  const { plan, staging } = applied;
  const { budget } = plan;
  const writes: Writes = { jobs: [], keys: [], runs: [], tasks: [], pruned: [], attempts: [], audit: [], events: [] };
  addRequests(writes, applied);
  const rowsOf = new Map<string, number>();
  function* encode(touched: Touched): Pieces {
    const { stored } = touched;
    const { workspaceId } = stored;
    const secrets = plan.workspaces.get(workspaceId)?.secrets;
    if (!secrets) return;
    const taskRows: EncodedTasks[] = [];
    for (const task of touched.tasks.values()) {
      addTask(taskRows, encodeTask(stored, task, secrets, app.vault));
      // A shared round would give up work that yields, and it is too late for that.
      if (!budget.isShared && touched.tasks.size > FEW_TASKS) yield;
    }
    addRun(writes, touched, taskRows, secrets, app.vault, staging.now);
    // With the run's own row and its event.
    rowsOf.set(workspaceId, (rowsOf.get(workspaceId) ?? 0) + 2 + touched.tasks.size + touched.earlierAttempts.length);
  }
  await budget.each([...staging.touched.values()], ({ stored }) => stored.workspaceId, encode);
  // A write that fails has cost the database as much.
  for (const [workspaceId, rowsWritten] of rowsOf) app.meter.charge(workspaceId, { rowsWritten });
  for (const [{ run }, { workspaceId, id: jobId, revision }] of staging.ended) {
    if (staging.touched.has(run.head.id)) writes.jobs.push({ workspaceId, jobId, revision });
  }
  if (writes.runs.length + writes.audit.length === 0) return;
  writes.jobs.sort(byKey((job) => job.jobId));
  writes.keys.sort(byKey((row) => row.jobId + row.key));
  writes.runs.sort(byKey((row) => row.id));
  if (budget.mustPause()) await budget.pause();
  // Not awaited, so that the rows can be collected while the database works.
  return writeIfUnchanged(sql, id, writes);
}
