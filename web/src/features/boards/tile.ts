import type { RunSummary } from '../runs/run-summary';

/** How many runs a tile shows. */
export const HISTORY = 20;

interface JobRuns {
  /** Newest first. */
  recentRuns: readonly RunSummary[];
  lastRun: RunSummary | null;
}

/** The run whose state a tile shows: one that waits for a person, else one that is going, else the job's last. */
export function shownRuns({ recentRuns, lastRun }: JobRuns) {
  const blocked = recentRuns.find(({ state }) => state === 'BLOCKED');
  const current = blocked ?? recentRuns.find(({ state }) => state === 'RUNNING') ?? lastRun ?? recentRuns[0];
  return { current, blocked };
}
