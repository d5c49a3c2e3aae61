'use client';

import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useRefetchOn } from '@/client/refetch';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { TaskGraph } from '@/features/graph/task-graph';
import { Loaded } from '@/ui/states';

const JobGraph = graphql(`
  query JobGraph($workspace: String!, $job: String!) {
    workspace(slug: $workspace) { job(name: $job) { id tasks { name needs kind block } } }
  }
`);

export function GraphTab({ job, version }: { job: string; version: number }) {
  const { workspace } = useWorkspace();
  const [url, change] = useUrlState({ task: '' });
  const [reading] = useQuery({ query: JobGraph, variables: { workspace, job } });
  useRefetchOn(version, JobGraph);
  return (
    <Loaded reading={reading}>
      {(data) => (
        <TaskGraph
          tasks={data.workspace.job?.tasks ?? []}
          selected={url.task}
          onSelect={(task) => change({ task }, 'replace')}
          className="grow"
        />
      )}
    </Loaded>
  );
}
