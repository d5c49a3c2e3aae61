'use client';

import { BellRing, Send } from 'lucide-react';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { useIncidentChanges } from '@/features/incidents/use-incident-changes';
import { RecordStatus } from '@/features/records/record';
import { SilenceButton } from '@/features/silences/silence-dialog';
import { Badge } from '@/ui/badge';
import { Card, PageBody } from '@/ui/page';
import { EmptyState, Loaded } from '@/ui/states';
import { DecisionList } from './decision-list';
import { NewRuleButton, RulesTable } from './rules-table';

const Expected = graphql(`
  query WhoWouldBeTold($workspace: String!, $job: String!) {
    workspace(slug: $workspace) {
      eventCursor
      job(name: $job) { id whoWouldBeTold { ruleName actionName destination status reason } }
    }
  }
`);

const WOULD_BE_TOLD = (
  <Badge tone="good" icon={Send}>
    Would be told
  </Badge>
);

export function JobRules({ job }: { job: string }) {
  const { workspace } = useWorkspace();
  const [reading] = useQuery({ query: Expected, variables: { workspace, job } });
  useIncidentChanges(reading);
  return (
    <PageBody>
      <Card title="Who would hear of a failure now" flush action={<SilenceButton job={job} size="small" />}>
        <Loaded reading={reading}>
          {({ workspace: { job: found } }) =>
            found?.whoWouldBeTold.length ? (
              <DecisionList
                lines={found.whoWouldBeTold.map((one, index) => ({
                  ...one,
                  key: String(index),
                  badge: one.status === 'PENDING' ? WOULD_BE_TOLD : <RecordStatus record={one} />,
                  source: `${one.ruleName} · ${one.actionName}`,
                }))}
              />
            ) : (
              <p className="p-4 text-muted">Nobody: no enabled rule for failed runs covers this job.</p>
            )
          }
        </Loaded>
      </Card>
      <Card title="Rules that cover it" flush action={<NewRuleButton job={job} small />}>
        <RulesTable
          job={job}
          empty={
            <EmptyState icon={BellRing} title="No rule covers this job">
              Add one, or its failures go unnoticed.
            </EmptyState>
          }
        />
      </Card>
    </PageBody>
  );
}
