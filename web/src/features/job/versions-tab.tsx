'use client';

import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { SaveJob } from '@/features/jobs/actions';
import { Versions } from '@/features/versions/versions';

const JobVersions = graphql(`
  query JobVersions($workspace: String!, $name: String!, $after: String) {
    workspace(slug: $workspace) {
      subject: job(name: $name) {
        id versions(after: $after) { nodes { version by: createdBy at: createdAt } pageInfo { endCursor hasNextPage } }
      }
    }
  }
`);

const JobTexts = graphql(`
  query JobTexts($workspace: String!, $name: String!, $after: String) {
    workspace(slug: $workspace) {
      subject: job(name: $name) { id version text: definition versions(first: 2, after: $after) { nodes { version text: definition } } }
    }
  }
`);

export function VersionsTab({ job, current }: { job: string; current: number }) {
  const { workspace } = useWorkspace();
  const save = async (definition: string, expectedVersion: number) =>
    (await mutate(SaveJob, { workspace, definition, expectedVersion })).saveJob.version;
  return <Versions name={job} current={current} listQuery={JobVersions} textQuery={JobTexts} save={save} />;
}
