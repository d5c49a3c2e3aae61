import { graphql } from '@/client/graphql';
import type { Reading } from '@/client/refetch';
import { useRefetchOnEvents } from '@/client/use-events';
import { useWorkspace } from '@/client/workspace';

const Recorded = graphql(`
  subscription Recorded($workspace: String!, $after: String) {
    notificationRecorded(workspace: $workspace, after: $after) { cursor }
  }
`);

/** Refetches a query when a record is written or changes. */
export function useRecorded(reading: Reading<unknown> | undefined) {
  const { workspace } = useWorkspace();
  useRefetchOnEvents(Recorded, { workspace }, reading, 500);
}
