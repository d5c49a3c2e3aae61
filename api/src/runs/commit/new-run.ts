import { runDates } from '../../definition/dates';
import { runParams } from '../../definition/params';
import { newHead, restoreRun } from '../../engine/run';
import type { RunInput } from '../../engine/types';
import type { CurrentJob } from '../../jobs/feature';
import { countsUntilOf } from '../health';
import type { Start } from './requests';
import type { StoredRun } from './stored-run';

export function newRun({ runId, createdAt, start }: Start, current: CurrentJob): StoredRun {
  const { job, scripts } = start.draft ?? { job: current.latest, scripts: current.scripts };
  const scheduledFor = start.scheduledFor ?? null;
  const { date, previousDate } = start.dates ?? runDates(job.definition, scheduledFor, createdAt, start.date);
  const input: RunInput = {
    params: runParams(job.definition.params, start.params, start.parent !== undefined),
    date,
    previousDate,
    scripts,
  };
  if (start.parent) {
    const { task, generation, index, depth } = start.parent;
    input.parent = { task, generation, index, depth };
  }
  const head = newHead({
    id: runId,
    trigger: start.trigger,
    scheduledFor,
    countsUntil: countsUntilOf(job.definition, start, createdAt),
    backfillId: start.backfillId ?? null,
    parentRunId: start.parent?.runId ?? null,
    createdAt,
    startedBy: start.startedBy ?? null,
    input,
  });
  return {
    workspaceId: current.workspaceId,
    jobId: current.id,
    version: 0,
    run: restoreRun(job, head, []),
  };
}
