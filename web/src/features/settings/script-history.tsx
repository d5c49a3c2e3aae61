'use client';

import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Versions } from '@/features/versions/versions';
import { Dialog } from '@/ui/dialog';
import { Loaded } from '@/ui/states';

export const SaveScript = graphql(`
  mutation SaveScript($workspace: String!, $name: String!, $source: String!, $expectedVersion: Int) {
    saveScript(workspace: $workspace, name: $name, source: $source, expectedVersion: $expectedVersion) { version }
  }
`);
const Current = graphql(`
  query CurrentScript($workspace: String!, $name: String!) { workspace(slug: $workspace) { script(name: $name) { version } } }
`);
const ScriptVersions = graphql(`
  query ScriptVersions($workspace: String!, $name: String!, $after: String) {
    workspace(slug: $workspace) {
      subject: script(name: $name) {
        versions(after: $after) { nodes { version by: updatedBy at: updatedAt } pageInfo { endCursor hasNextPage } }
      }
    }
  }
`);
const ScriptTexts = graphql(`
  query ScriptTexts($workspace: String!, $name: String!, $after: String) {
    workspace(slug: $workspace) {
      subject: script(name: $name) { version text: source versions(first: 2, after: $after) { nodes { version text: source } } }
    }
  }
`);

export function ScriptHistory({ name, onClose }: { name: string; onClose(): void }) {
  const { workspace } = useWorkspace();
  const save = async (source: string, expectedVersion: number) =>
    (await mutate(SaveScript, { workspace, name, source, expectedVersion })).saveScript.version;
  return (
    <Dialog width="widest" title={`Versions of ${name}`} onClose={onClose}>
      <Loaded reading={useQuery({ query: Current, variables: { workspace, name } })[0]}>
        {({ workspace: { script } }) =>
          script ? (
            <div className="flex overflow-hidden rounded-lg border lg:h-[60vh]">
              <Versions
                name={name}
                current={script.version}
                listQuery={ScriptVersions}
                textQuery={ScriptTexts}
                save={save}
              />
            </div>
          ) : (
            <p className="text-muted">There is no such script. It may have been deleted.</p>
          )
        }
      </Loaded>
    </Dialog>
  );
}
