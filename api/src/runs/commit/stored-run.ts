import type { Run } from '../../engine/run';
import type { RunSnapshot } from '../../events/types';
import { ROW_BYTES } from './budget';

/** A run in memory, and the version of it that the database held when it was last read or written. */
export interface StoredRun {
  workspaceId: string;
  jobId: string;
  /** 0 until its first commit. */
  version: number;
  run: Run;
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

/** Parsed JSON takes about this many times its text. */
const PARSED = 3;

/** Roughly how many bytes a run keeps alive, which also bounds what one step of it can write. */
export const weightOf = ({ graph, paramBytes, outputBytes }: Run) =>
  ROW_BYTES * (2 + graph.nodes.size) + PARSED * (paramBytes + outputBytes);
