import { mutate } from '@/client/client';
import { forEach } from '@/client/for-each';
import { graphql } from '@/client/graphql';

const PauseJob = graphql(
  `mutation PauseJob($workspace: String!, $job: String!) { pauseJob(workspace: $workspace, job: $job) { id } }`,
);
const ResumeJob = graphql(
  `mutation ResumeJob($workspace: String!, $job: String!) { resumeJob(workspace: $workspace, job: $job) { id } }`,
);
export const DeleteJob = graphql(
  `mutation DeleteJob($workspace: String!, $job: String!) { deleteJob(workspace: $workspace, job: $job) }`,
);

export const StartRun = graphql(`
  mutation StartRun($workspace: String!, $job: String!, $params: JSON, $date: String) {
    startRun(workspace: $workspace, job: $job, params: $params, date: $date) { id }
  }
`);

export const SaveJob = graphql(`
  mutation SaveJob($workspace: String!, $definition: String!, $expectedVersion: Int) {
    saveJob(workspace: $workspace, definition: $definition, expectedVersion: $expectedVersion) { id name version }
  }
`);

export const setPaused = (workspace: string, jobs: string[], paused: boolean) =>
  forEach(jobs, (job) => (paused ? mutate(PauseJob, { workspace, job }) : mutate(ResumeJob, { workspace, job })));
