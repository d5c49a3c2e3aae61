import { runDates } from '../../definition/dates';
import type { JsonObject } from '../../definition/types';
import { newHead, restoreRun } from '../../engine/run';
import type { RunInput } from '../../engine/types';
import type { CurrentJob } from '../../jobs/feature';
import { badInput, limitExceeded } from '../../runtime/errors';
import type { Start } from './requests';
import { baseWeight, type StoredRun } from './stored-run';

const PARAMS_BYTES = 64 * 1024;

function paramsOf(defaults: JsonObject, given: JsonObject | undefined): JsonObject {
  if (!given) return defaults;
  const known = Object.keys(defaults);
  const hint = known.length > 0 ? `Its params are: ${known.join(', ')}.` : 'It has none.';
  const unknown = Object.keys(given).filter((name) => !Object.hasOwn(defaults, name));
  if (unknown.length > 0)
    throw badInput(unknown.map((name) => ({ path: `params.${name}`, message: `The job has no such param. ${hint}` })));
  const params = { ...defaults, ...given };
  if (Buffer.byteLength(JSON.stringify(params)) > PARAMS_BYTES)
    throw limitExceeded("A run's params are at most 64 KB.");
  return params;
}

export function newRun({ runId, createdAt, start }: Start, current: CurrentJob): StoredRun {
  const { job, scripts } = start.draft ?? { job: current.latest, scripts: current.scripts };
  const scheduledFor = start.scheduledFor ?? null;
  const { date, previousDate } = start.dates ?? runDates(job.definition, scheduledFor, createdAt, start.date);
  const input: RunInput = { params: paramsOf(job.definition.params, start.params), date, previousDate, scripts };
  if (start.parent) {
    const { task, generation, index, depth } = start.parent;
    input.parent = { task, generation, index, depth };
  }
  const head = newHead({
    id: runId,
    trigger: start.trigger,
    scheduledFor,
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
    weight: baseWeight(job.definition.tasks.length),
  };
}
