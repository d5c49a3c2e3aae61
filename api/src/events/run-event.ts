import { type ReasonCode, type Shape, storedShape } from '@belfry/db';
import type { EventData, RunSnapshot, TaskChange } from './types';

type RunEvent = EventData['run'];

// Each commit stores one of these for each run that it changes. As lists, they take half the bytes.

const packRun = (run: RunSnapshot) =>
  [
    run.id,
    run.version,
    run.jobId,
    run.jobVersion,
    run.definitionId,
    run.trigger,
    run.state,
    run.reason,
    run.reasonCode,
    run.scheduledFor,
    run.countsUntil,
    run.backfillId,
    run.parentRunId,
    run.createdAt,
    run.startedAt,
    run.endedAt,
  ] as const;

const packTasks = (change: TaskChange) =>
  [change.names, change.state, change.reason, change.attemptCount, change.startedAt, change.endedAt] as const;

const pack = ({ run, tasks, notices }: RunEvent) => ({ run: packRun(run), tasks: tasks.map(packTasks), notices });

type Packed = ReturnType<typeof pack>;

const unpack = ({ run, tasks, notices }: Packed): RunEvent => ({
  run: {
    id: run[0],
    version: run[1],
    jobId: run[2],
    jobVersion: run[3],
    definitionId: run[4],
    trigger: run[5],
    state: run[6],
    reason: run[7],
    reasonCode: run[8],
    scheduledFor: run[9],
    countsUntil: run[10],
    backfillId: run[11],
    parentRunId: run[12],
    createdAt: run[13],
    startedAt: run[14],
    endedAt: run[15],
  },
  tasks: tasks.map(([names, state, reason, attemptCount, startedAt, endedAt]) => ({
    names,
    state,
    reason,
    attemptCount,
    startedAt,
    endedAt,
  })),
  notices,
});

/** Version 1 has the reason only in words. */
const CODES_OF_V1 = new Map<string | null, ReasonCode>([
  ['Skipped, because an earlier run was unfinished.', 'overlap'],
  ['Replaced by a newer run.', 'replaced'],
  ['Dropped 1 missed slot: the next one came before a worker took its run.', 'noWorker'],
]);

const PACKED = storedShape<Packed>('run event', ({ run, tasks, notices }: RunEvent) => {
  const countsUntil = run.trigger === 'TEST' || run.trigger === 'BACKFILL' ? null : run.createdAt;
  return pack({ run: { ...run, countsUntil, reasonCode: CODES_OF_V1.get(run.reason) ?? null }, tasks, notices });
});

export const RUN_EVENT: Shape<RunEvent> = {
  encode: (event) => PACKED.encode(pack(event)),
  decode: (stored) => unpack(PACKED.decode(stored)),
};
