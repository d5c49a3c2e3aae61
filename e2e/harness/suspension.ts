import { ADMIN_TOKEN, inWorkspace, type TestWorkspace } from './client';

/** The administrator in a workspace, at one server. */
export function administratorOf(server: { url: string }, { id, slug }: Pick<TestWorkspace, 'id' | 'slug'>) {
  const client = inWorkspace(server, { id, slug }, ADMIN_TOKEN);
  return {
    ...client,
    suspend: (reason = 'Too much load') =>
      client.gql(
        'mutation ($workspace: String!, $reason: String!) { suspendWorkspace(workspace: $workspace, reason: $reason) { reason } }',
        { reason },
      ),
    resume: async (): Promise<boolean> =>
      (await client.gql('mutation ($workspace: String!) { resumeWorkspace(workspace: $workspace) }')).resumeWorkspace,
  };
}
