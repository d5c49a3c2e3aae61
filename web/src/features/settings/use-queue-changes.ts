import { graphql } from '@/client/graphql';
import { type Reading, refetchFields } from '@/client/refetch';
import { SUBJECTS } from '@/client/subjects';
import { FROM_NOW, useEvents } from '@/client/use-events';
import { useWorkspace } from '@/client/workspace';
import { useRunEvents } from '@/features/runs/use-run-events';

const Changed = graphql(`subscription QueuesChanged($workspace: String!) { queuesChanged(workspace: $workspace) }`);

/** Refetches a query when a run, a queue or a worker changes. */
export function useQueueChanges(reading: Reading<unknown>) {
  const { workspace } = useWorkspace();
  useRunEvents(reading);
  useEvents(Changed, {
    variables: { workspace },
    cursor: FROM_NOW,
    onEvent: () => refetchFields(SUBJECTS.queue.shownBy),
  });
}
