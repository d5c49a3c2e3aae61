import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';

const JobNames = graphql(`
  query JobNames($workspace: String!, $search: String, $first: Int!) {
    workspace(slug: $workspace) { jobs(first: $first, search: $search) { nodes { id name } } }
  }
`);

export function useJobNames(search: string, first: number) {
  const { workspace } = useWorkspace();
  const [{ data }] = useQuery({ query: JobNames, variables: { workspace, search, first } });
  return data?.workspace.jobs.nodes.map(({ name }) => name) ?? [];
}
