import type { Run } from '../../engine/run';
import type { RunSnapshot } from '../../events/types';

/** A run in memory, and the version of it that the database held when it was last read or written. */
export interface StoredRun {
  workspaceId: string;
  jobId: string;
  /** 0 until its first commit. */
  version: number;
  run: Run;
  /** Roughly how many bytes it keeps alive. */
  weight: number;
}

export function snapshotOf({ run: { head, job }, jobId }: StoredRun, version: number): RunSnapshot {
  return {
    id: head.id,
    version,
    jobId,
    jobVersion: job.version,
    definitionId: job.id,
    trigger: head.trigger,
    state: head.state,
    reason: head.reason,
    reasonCode: head.reasonCode,
    scheduledFor: head.scheduledFor,
    countsUntil: head.countsUntil,
    backfillId: head.backfillId,
    parentRunId: head.parentRunId,
    createdAt: head.createdAt,
    startedAt: head.startedAt,
    endedAt: head.endedAt,
  };
}

export const baseWeight = (taskCount: number) => 1000 + 400 * taskCount;
