import { graphql } from '@/client/graphql';
import { refetchFields } from '@/client/refetch';
import { SUBJECTS } from '@/client/subjects';
import { FROM_NOW, useEvents } from '@/client/use-events';

const Changed = graphql(
  `subscription WorkspaceChanged($workspace: String!) { workspaceChanged(workspace: $workspace) }`,
);

const { run, record, ...SETTINGS } = SUBJECTS;
const SHOWN_BY = ['auditLog', ...Object.values(SETTINGS).flatMap(({ shownBy }) => shownBy)];

/** Refetches what shows jobs, rules and other settings when anyone changes one. Runs and records have their own events. */
export function useWorkspaceChanges(workspace: string) {
  useEvents(Changed, { variables: { workspace }, cursor: FROM_NOW, onEvent: () => refetchFields(SHOWN_BY) });
}
