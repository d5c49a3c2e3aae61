import { useMemo } from 'react';
import { codeOf, isRefusal } from '@/client/errors';
import { type FragmentOf, graphql } from '@/client/graphql';
import { cursorOf } from '@/client/refetch';
import { useEvents } from '@/client/use-events';
import { usePages } from '@/client/use-pages';
import { useJobEvents } from '@/features/jobs/use-job-events';
import { RunSummary } from '@/features/runs/run-summary';
import { HISTORY, shownRuns } from './tile';

const BoardJob = graphql(
  `fragment BoardJob on Job { id name paused nextFireAt lastRun { ...RunSummary } failingRun { ...RunSummary } }`,
  [RunSummary],
);

const View = graphql(
  `query BoardView($after: String, $runs: Int!) {
    board {
      name
      workspace {
        slug eventCursor
        jobs(first: 500, after: $after) { nodes { ...BoardJob recentRuns(first: $runs, regular: true) { ...RunSummary } } pageInfo { endCursor hasNextPage } }
      }
    }
  }`,
  [BoardJob, RunSummary],
);
const RunChanges = graphql(
  `subscription BoardRuns($workspace: String!, $after: String) {
    runStatus(workspace: $workspace, after: $after) { cursor run { ...RunSummary job { ...BoardJob } } }
  }`,
  [BoardJob, RunSummary],
);

type Job = FragmentOf<typeof BoardJob>;
export type Tile = Job & ReturnType<typeof shownRuns> & { recentRuns: readonly RunSummary[] };

const urgency = ({ failingRun, blocked }: Tile) => (failingRun ? 2 : blocked ? 1 : 0);

/** Runs change in the cache from their events, so that a change costs the server no query for each viewer. */
export function useBoard() {
  const list = usePages(View, { runs: HISTORY }, (data) => data.board?.workspace.jobs, Number.POSITIVE_INFINITY);
  const board = list.data?.board;
  const workspace = board?.workspace.slug ?? '';
  useEvents(RunChanges, { variables: { workspace }, cursor: cursorOf(list) });
  useJobEvents(workspace, list, 5000);

  const tiles = useMemo(
    () => list.rows?.map((job): Tile => ({ ...job, ...shownRuns(job) })).sort((a, b) => urgency(b) - urgency(a)),
    [list.rows],
  );

  const { error } = list;
  const suspended = codeOf(error) === 'SUSPENDED';
  return { name: board?.name, tiles, error, suspended, closed: board === null || isRefusal(error) };
}
