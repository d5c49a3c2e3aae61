import { graphql } from '@/client/graphql';
import type { Reading } from '@/client/refetch';
import { useRefetchOnEvents } from '@/client/use-events';
import { useWorkspace } from '@/client/workspace';

const RunChanged = graphql(`
  subscription RunChanged($workspace: String!, $job: String, $after: String) {
    runStatus(workspace: $workspace, job: $job, after: $after) { cursor }
  }
`);

/** Refetches a query when a run of the workspace changes, or a run of one job. */
export function useRunEvents(
  reading: Reading<unknown> | undefined,
  { job, every = 1000 }: { job?: string; every?: number } = {},
) {
  const { workspace } = useWorkspace();
  useRefetchOnEvents(RunChanged, { workspace, job }, reading, every);
}
