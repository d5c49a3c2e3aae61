'use client';

import { History } from 'lucide-react';
import { useState } from 'react';
import type { DocumentInput } from 'urql';
import { useQuery } from 'urql';
import { useRefetchOn } from '@/client/refetch';
import { type Connection, usePages } from '@/client/use-pages';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { Badge } from '@/ui/badge';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Checkbox } from '@/ui/inputs';
import { CodeBlock } from '@/ui/page';
import { EmptyState, Loaded } from '@/ui/states';
import { Table } from '@/ui/table';
import { Time } from '@/ui/time';
import { toast } from '@/ui/toast';
import { Diff } from './diff';

type Answer<Subject> = { workspace: { subject: Subject | null } };
type Text = { version: number; text: string };
type Variables = { workspace: string; name: string; after?: string | null };

interface VersionsProps {
  name: string;
  current: number;
  /** Newest first. */
  listQuery: DocumentInput<Answer<{ versions: Connection<{ version: number; by: string; at: string }> }>, Variables>;
  /** The current text, and the two versions that follow `after`. */
  textQuery: DocumentInput<Answer<Text & { versions: { nodes: Text[] } }>, Variables>;
  /** Returns the number of the new version. */
  save(text: string, expectedVersion: number): Promise<number>;
}

function Version({ name, current, version, textQuery, save }: VersionsProps & { version: number }) {
  const { workspace, lacks } = useWorkspace();
  const [whole, setWhole] = useState(false);
  const [restoring, setRestoring] = useState(false);
  // A version's number is its cursor, so this reads it and the one before it.
  const [reading] = useQuery({ query: textQuery, variables: { workspace, name, after: String(version + 1) } });
  useRefetchOn(current, textQuery);

  return (
    <Loaded reading={reading}>
      {({ workspace: { subject: latest } }) => {
        const [shown, previous] = latest?.versions.nodes ?? [];
        if (!latest || !shown) return <EmptyState icon={History} title="That version is no longer kept" />;
        const restore = () => save(shown.text, latest.version).then((saved) => toast(`Restored as version ${saved}`));
        return (
          <div className="flex flex-col gap-3 p-4 md:px-5">
            <div className="flex flex-wrap items-center gap-x-4 gap-y-2">
              <h2 className="grow font-medium">
                {previous && !whole
                  ? `From version ${previous.version} to ${shown.version}`
                  : `Version ${shown.version}`}
              </h2>
              {previous && <Checkbox label="Whole text" checked={whole} onChange={setWhole} />}
              <Button
                icon={History}
                disabledReason={lacks('edit') ?? (shown.version === latest.version && 'This is the current version.')}
                onClick={() => setRestoring(true)}
              >
                Restore
              </Button>
            </div>
            {previous && !whole ? (
              <Diff before={previous.text} after={shown.text} />
            ) : (
              <CodeBlock>{shown.text}</CodeBlock>
            )}
            {restoring && (
              <FormDialog
                width="wide"
                title={`Restore version ${shown.version}?`}
                description="It is saved as a new version, with these changes to the current one."
                action="Restore"
                onSubmit={restore}
                onClose={() => setRestoring(false)}
              >
                <Diff before={latest.text} after={shown.text} />
              </FormDialog>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

/** The history of a job or a script. The chosen version is in the address. */
export function Versions(props: VersionsProps) {
  const { name, current, listQuery } = props;
  const { workspace } = useWorkspace();
  const [url, change] = useUrlState({ version: '' });
  const chosen = Number.parseInt(url.version, 10) || current;
  const list = usePages(listQuery, { workspace, name }, (data) => data.workspace.subject?.versions);
  useRefetchOn(current, listQuery);

  return (
    <div className="flex min-w-0 grow max-lg:flex-col lg:min-h-0">
      <div className="flex shrink-0 flex-col max-lg:max-h-56 max-lg:border-b lg:w-96 lg:border-r">
        <Table
          label="Versions"
          list={list}
          rowKey={({ version }) => String(version)}
          current={String(chosen)}
          onOpen={({ version }) => change({ version: String(version) })}
          empty={null}
          columns={[
            {
              header: 'Version',
              width: '96px',
              cell: ({ version }) => (
                <span className="font-medium">
                  v{version} {version === current && <Badge className="ml-1">Current</Badge>}
                </span>
              ),
            },
            { header: 'Saved by', cell: ({ by }) => <span className="text-muted">{by}</span> },
            { header: 'When', width: '64px', align: 'end', cell: ({ at }) => <Time at={at} relative /> },
          ]}
        />
      </div>
      <div className="flex min-w-0 grow flex-col overflow-y-auto">
        <Version {...props} version={chosen} />
      </div>
    </div>
  );
}
