import { pgTable, primaryKey, uuid } from 'drizzle-orm/pg-core';
import { storedShape } from '../shapes';
import { jsonText, ownRowsOnly, workspaceId } from './columns';

/** What an `after` run inherits from one upstream run. */
export interface UpstreamSuccess {
  scheduledFor: number | null;
  date: string;
  previousDate: string;
}

const UPSTREAM_SUCCESSES = storedShape<[string, UpstreamSuccess][]>('upstream successes');

/** For a job with `after` and no schedule: which of its upstream jobs have succeeded since they last started it. */
export const upstreamSuccesses = pgTable(
  'upstream_successes',
  {
    workspaceId: workspaceId(),
    jobId: uuid().notNull(),
    /** Pairs of an upstream job's name and its success, oldest first. */
    successes: jsonText(UPSTREAM_SUCCESSES).notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.jobId] }), ownRowsOnly()],
);
