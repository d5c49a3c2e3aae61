import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { cursorOf, useRefetchOn } from '@/client/refetch';
import { useEvents } from '@/client/use-events';
import { useWorkspace } from '@/client/workspace';

const RunProgress = graphql(`fragment RunProgress on Run { id version jobVersion state reason startedAt endedAt }`);
const TaskProgress = graphql(`fragment TaskProgress on TaskRun { id name state attemptCount startedAt endedAt }`);

const RunQuery = graphql(
  `
  query Run($workspace: String!, $id: ID!) {
    workspace(slug: $workspace) {
      eventCursor
      run(id: $id) {
        ...RunProgress id trigger params date scheduledFor createdAt startedBy backfillId
        job { id name version timezone deletedAt }
        parentRun { id job { id name } }
        tasks { ...TaskProgress needs kind block allowFailure }
      }
    }
  }`,
  [RunProgress, TaskProgress],
);

const RunEvents = graphql(
  `
  subscription RunEvents($workspace: String!, $id: ID!, $after: String) {
    runStatus(workspace: $workspace, run: $id, after: $after) {
      cursor
      run { ...RunProgress }
      changedTasks { ...TaskProgress }
    }
  }`,
  [RunProgress, TaskProgress],
);

/** A run and all its tasks, which its events change in the cache. */
export function useLiveRun(id: string) {
  const { workspace } = useWorkspace();
  const [reading] = useQuery({ query: RunQuery, variables: { workspace, id } });
  const run = reading.data?.workspace.run;
  useEvents(RunEvents, { variables: { workspace, id }, cursor: run ? cursorOf(reading) : undefined });
  // A repair can move the run to another version of its job, which has other tasks.
  useRefetchOn(run?.jobVersion, RunQuery);
  return { ...reading, run };
}

export type LiveRun = NonNullable<ReturnType<typeof useLiveRun>['run']>;
export type LiveTask = LiveRun['tasks'][number];
