'use client';

import { Workflow } from 'lucide-react';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { NewJobButtons } from '@/features/jobs/new-job-buttons';
import { useJobEvents } from '@/features/jobs/use-job-events';
import { PageBody, PageHeader } from '@/ui/page';
import { EmptyState } from '@/ui/states';
import { Activity } from './activity';
import { Attention } from './attention';
import { Upcoming } from './upcoming';

const AnyJob = graphql(
  `query AnyJob($workspace: String!) { workspace(slug: $workspace) { eventCursor jobs(first: 1) { nodes { id } } } }`,
);

export function OverviewPage() {
  const { workspace } = useWorkspace();
  const [reading] = useQuery({ query: AnyJob, variables: { workspace } });
  const { data } = reading;
  useJobEvents(workspace, reading);
  const fresh = data?.workspace.jobs.nodes.length === 0;
  return (
    <>
      <PageHeader title="Overview" />
      {fresh ? (
        <EmptyState icon={Workflow} title="Write your first job" action={<NewJobButtons />}>
          Start from a template, and give it a schedule. This page will then show what needs you, and what runs next.
        </EmptyState>
      ) : (
        <PageBody>
          <Attention />
          <Activity />
          <Upcoming />
        </PageBody>
      )}
    </>
  );
}
