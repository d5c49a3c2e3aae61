import { graphql } from '@/client/graphql';
import type { Reading } from '@/client/refetch';
import { useRefetchOnEvents } from '@/client/use-events';
import { useWorkspace } from '@/client/workspace';
import { useRecorded } from '@/features/records/use-recorded';

const Changed = graphql(`
  subscription IncidentChanged($workspace: String!, $after: String) { incidentChanged(workspace: $workspace, after: $after) { cursor } }
`);

/** Refetches a query when an incident changes, or a record does, which can change an action's status. */
export function useIncidentChanges(reading: Reading<unknown>) {
  const { workspace } = useWorkspace();
  useRefetchOnEvents(Changed, { workspace }, reading, 500);
  useRecorded(reading);
}
