'use client';

import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Card, Facts, PageBody } from '@/ui/page';
import { Loaded } from '@/ui/states';
import { MEASURES, type Usage, UsageFields, useFreshUsage } from './measures';

const OwnUsage = graphql(
  `query OwnUsage($workspace: String!) {
    workspace(slug: $workspace) { minute: usage(period: MINUTE) { ...UsageFields } day: usage(period: DAY) { ...UsageFields } }
  }`,
  [UsageFields],
);

const SPENT = [MEASURES.PROCESSOR, MEASURES.MEMORY, MEASURES.ROWS];
const HELD = [MEASURES.STORAGE, MEASURES.SLOTS];

const Figures = ({ usage, measures }: { usage: Usage; measures: typeof SPENT | typeof HELD }) => (
  <Facts
    className="tabular-nums max-md:gap-x-4"
    facts={Object.fromEntries(measures.map(({ label, show }) => [label, show(usage)]))}
  />
);

export function UsageTab() {
  const { workspace } = useWorkspace();
  useFreshUsage(OwnUsage);
  return (
    <Loaded reading={useQuery({ query: OwnUsage, variables: { workspace } })[0]}>
      {({ workspace: { minute, day } }) => (
        <PageBody className="max-w-3xl!">
          <Card
            title="Now"
            description={
              minute.quotas ? 'The administrator of this Belfry sets the quotas.' : 'A trusted workspace has no quotas.'
            }
          >
            <Figures usage={minute} measures={HELD} />
          </Card>
          <Card title="Last minute" description="When a server is busy, the workspace that has spent less goes first.">
            <Figures usage={minute} measures={SPENT} />
          </Card>
          <Card title="Last 24 hours">
            <Figures usage={day} measures={SPENT} />
          </Card>
        </PageBody>
      )}
    </Loaded>
  );
}
