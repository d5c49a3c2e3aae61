import { bigint, pgTable, primaryKey, uuid } from 'drizzle-orm/pg-core';
import { storedShape } from '../shapes';
import { jsonText, ownRowsOnly, workspaceId } from './columns';

/** A successful run of an upstream job. */
export interface UpstreamSuccess {
  id: string | null;
  scheduledFor: number | null;
  createdAt: number;
  countsUntil: number | null;
  date: string;
  previousDate: string;
  /** The upstream job has no slots, so nothing replaces this success, and it stays usable after its period. */
  openEnded: boolean;
}

const UPSTREAM_SUCCESSES = storedShape<[string, UpstreamSuccess][]>(
  'upstream successes',
  (old: [string, Pick<UpstreamSuccess, 'scheduledFor' | 'date' | 'previousDate'>][]) =>
    old.map(([name, success]): [string, UpstreamSuccess] => {
      const at = success.scheduledFor ?? 0;
      return [name, { ...success, id: null, createdAt: at, countsUntil: at, openEnded: true }];
    }),
);

/** For a job with `after` and no schedule: which of its upstream jobs have succeeded since they last started it. */
export const upstreamSuccesses = pgTable(
  'upstream_successes',
  {
    workspaceId: workspaceId(),
    jobId: uuid().notNull(),
    /** Pairs of an upstream job's name and its success, oldest first. */
    successes: jsonText(UPSTREAM_SUCCESSES).notNull(),
    /** Of the last event that the job has taken in. One event can concern more jobs than fit in a transaction. */
    position: bigint({ mode: 'number' }).notNull().default(0),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.jobId] }), ownRowsOnly()],
);
