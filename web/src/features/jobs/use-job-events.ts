import { graphql } from '@/client/graphql';
import type { Reading } from '@/client/refetch';
import { useRefetchOnEvents } from '@/client/use-events';

const JobChanges = graphql(`
  subscription JobChanges($workspace: String!, $after: String) { jobsChanged(workspace: $workspace, after: $after) { cursor } }
`);

/** Refetches a query when anyone saves, pauses, resumes or deletes a job. */
export function useJobEvents(workspace: string, reading: Reading<unknown>, every = 1000) {
  useRefetchOnEvents(JobChanges, { workspace }, reading, every);
}
