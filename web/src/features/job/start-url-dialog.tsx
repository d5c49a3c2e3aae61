'use client';

import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button, CopyButton } from '@/ui/button';
import { Dialog } from '@/ui/dialog';
import { CodeBlock } from '@/ui/page';
import { Loaded } from '@/ui/states';

const StartUrl = graphql(`
  query StartUrl($workspace: String!, $job: String!) { workspace(slug: $workspace) { job(name: $job) { id startUrl } } }
`);
const Create = graphql(`
  mutation CreateStartUrl($workspace: String!, $job: String!) { createStartUrl(workspace: $workspace, job: $job) { id } }
`);
const Revoke = graphql(`
  mutation RevokeStartUrl($workspace: String!, $job: String!) { revokeStartUrl(workspace: $workspace, job: $job) { id } }
`);

export function StartUrlDialog({ job, onClose }: { job: string; onClose(): void }) {
  const { workspace } = useWorkspace();
  const [reading] = useQuery({ query: StartUrl, variables: { workspace, job } });
  const url = reading.data?.workspace.job?.startUrl;
  return (
    <Dialog
      title="Start URL"
      description="Anyone who has this URL can start a run with a POST, whose body holds the params."
      onClose={onClose}
    >
      <Loaded reading={reading}>
        {() => (
          <div className="flex flex-col gap-4">
            {url ? (
              <div className="flex items-start gap-1">
                <CodeBlock className="min-w-0 grow">{url}</CodeBlock>
                <CopyButton text={url} label="Copy the start URL" />
              </div>
            ) : (
              <p className="text-muted">This job has none.</p>
            )}
            <Button
              className="self-end"
              variant={url ? 'danger' : 'primary'}
              onClick={() => (url ? mutate(Revoke, { workspace, job }) : mutate(Create, { workspace, job }))}
            >
              {url ? 'Revoke' : 'Create a URL'}
            </Button>
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}
