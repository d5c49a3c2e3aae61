'use client';

import { Grid3x3 } from 'lucide-react';
import { useMemo } from 'react';
import { graphql } from '@/client/graphql';
import { usePages } from '@/client/use-pages';
import { useWorkspace } from '@/client/workspace';
import { RunSummary } from '@/features/runs/run-summary';
import { useRunEvents } from '@/features/runs/use-run-events';
import { STATES } from '@/ui/state-badge';
import { EmptyState, Loaded } from '@/ui/states';
import { Square, TaskGrid } from './task-grid';

const GridQuery = graphql(
  `
  query Grid($workspace: String!, $job: String!, $after: String) {
    workspace(slug: $workspace) {
      eventCursor
      job(name: $job) {
        id grid(first: 100, after: $after) {
          runs { ...RunSummary }
          nodes { task states }
          pageInfo { endCursor hasNextPage }
        }
      }
    }
  }`,
  [RunSummary],
);

export function GridTab({ job }: { job: string }) {
  const { workspace } = useWorkspace();
  // A run may start between two pages, so each row remembers which runs its own page had.
  const list = usePages(GridQuery, { workspace, job }, (data) => {
    const grid = data.workspace.job?.grid;
    return grid && { ...grid, nodes: grid.nodes.map((row) => ({ ...row, runs: grid.runs })) };
  });
  useRunEvents(list, { job });
  const rows = useMemo(
    () =>
      list.rows?.map(({ task, states, runs }) => ({
        task,
        states: new Map(runs.map(({ id }, i) => [id, states[i] ?? null])),
      })) ?? [],
    [list.rows],
  );
  const seen = new Set(list.rows?.flatMap(({ states }) => states));

  return (
    <Loaded reading={list}>
      {({ workspace: { job } }) =>
        job?.grid.runs.length ? (
          <>
            <TaskGrid runs={job.grid.runs.toReversed()} rows={rows} loadMore={list.loadMore} />
            <ul
              aria-label="Legend"
              className="mt-auto flex shrink-0 flex-wrap gap-x-4 gap-y-1 border-t px-4 py-2.5 text-muted text-xs md:px-5"
            >
              {[...seen].toSorted().map(
                (state) =>
                  state && (
                    <li key={state} className="flex items-center gap-1.5">
                      <Square state={state} />
                      {STATES[state].label}
                    </li>
                  ),
              )}
            </ul>
          </>
        ) : (
          <EmptyState icon={Grid3x3} title="This job has not run yet">
            Each run adds a column here, whether you start it, or a schedule or a ping does.
          </EmptyState>
        )
      }
    </Loaded>
  );
}
