'use client';

import { Workflow } from 'lucide-react';
import { graphql } from '@/client/graphql';
import { useRefetchOn } from '@/client/refetch';
import { usePages } from '@/client/use-pages';
import { useWorkspace } from '@/client/workspace';
import { RunBadge, RunSummary, shortId } from '@/features/runs/run-summary';
import { useRunEvents } from '@/features/runs/use-run-events';
import { EmptyState } from '@/ui/states';
import { Table } from '@/ui/table';
import { Elapsed } from '@/ui/time';

const ChildRunsQuery = graphql(
  `
  query ChildRuns($workspace: String!, $run: ID!, $task: String!, $after: String) {
    workspace(slug: $workspace) {
      eventCursor
      run(id: $run) {
        id task(name: $task) {
          id childRuns(after: $after) { nodes { ...RunSummary job { id name } } pageInfo { endCursor hasNextPage } }
        }
      }
    }
  }`,
  [RunSummary],
);

export function ChildRuns({ run, version, task }: { run: string; version: number; task: string }) {
  const { workspace, href } = useWorkspace();
  const list = usePages(ChildRunsQuery, { workspace, run, task }, (data) => data.workspace.run?.task?.childRuns);
  const job = list.rows?.[0]?.job.name;
  useRefetchOn(version, ChildRunsQuery);
  useRunEvents(job ? list : undefined, { job });

  return (
    <Table
      label="Child runs"
      list={list}
      rowKey={({ id }) => id}
      rowHref={({ id }) => href('/run', { id })}
      empty={<EmptyState icon={Workflow} title="No child has started" />}
      columns={[
        { header: 'Run', cell: ({ id, job }) => `${job.name} · ${shortId(id)}` },
        { header: 'State', width: '120px', cell: (child) => <RunBadge run={child} /> },
        {
          header: 'Took',
          width: '64px',
          align: 'end',
          cell: (child) => <Elapsed from={child.startedAt} to={child.endedAt} />,
        },
      ]}
    />
  );
}
