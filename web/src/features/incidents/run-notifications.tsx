'use client';

import { Siren } from 'lucide-react';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { useRecorded } from '@/features/records/use-recorded';
import { LinkButton } from '@/ui/button';
import { PageBody } from '@/ui/page';
import { Loaded } from '@/ui/states';
import { Explanation, ExplanationFields } from './explanation';

const RunExplanation = graphql(
  `query RunExplanation($workspace: String!, $id: ID!) {
    workspace(slug: $workspace) {
      eventCursor
      run(id: $id) { id explanation { ...ExplanationFields } }
      notifications(run: $id) { nodes { id incidentId ruleName } }
    }
  }`,
  [ExplanationFields],
);

export function RunNotifications({ runId }: { runId: string }) {
  const { workspace, href } = useWorkspace();
  const [reading] = useQuery({ query: RunExplanation, variables: { workspace, id: runId } });
  useRecorded(reading);
  return (
    <Loaded reading={reading}>
      {({ workspace: { run, notifications } }) => {
        const incidents = new Map(
          notifications.nodes.flatMap(({ incidentId, ruleName }) => (incidentId ? [[incidentId, ruleName]] : [])),
        );
        return (
          <PageBody>
            {incidents.size > 0 && (
              <div className="flex flex-wrap gap-2">
                {[...incidents].map(([id, rule]) => (
                  <LinkButton key={id} icon={Siren} href={href('/incidents', { id })}>
                    Incident: {rule}
                  </LinkButton>
                ))}
              </div>
            )}
            {run && <Explanation explanation={run.explanation} />}
          </PageBody>
        );
      }}
    </Loaded>
  );
}
