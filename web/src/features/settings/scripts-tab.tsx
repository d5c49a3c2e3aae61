'use client';

import { FileCode, History, Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { mutate, read } from '@/client/client';
import { graphql, type ResultOf } from '@/client/graphql';
import { usePages } from '@/client/use-pages';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { Input, Textarea } from '@/ui/inputs';
import { EmptyState } from '@/ui/states';
import { Table } from '@/ui/table';
import { Time } from '@/ui/time';
import { toastError } from '@/ui/toast';
import { ACTIONS, Intro } from './parts';
import { SaveScript, ScriptHistory } from './script-history';

const Scripts = graphql(`
  query Scripts($workspace: String!, $after: String) {
    workspace(slug: $workspace) {
      scripts(after: $after) {
        nodes { name version updatedBy updatedAt jobs { id name } }
        pageInfo { endCursor hasNextPage }
      }
    }
  }
`);
const Source = graphql(`
  query ScriptSource($workspace: String!, $name: String!) {
    workspace(slug: $workspace) { script(name: $name) { name version source } }
  }
`);
const Delete = graphql(`
  mutation DeleteScript($workspace: String!, $name: String!) { deleteScript(workspace: $workspace, name: $name) }
`);

type Script = NonNullable<ResultOf<typeof Source>['workspace']['script']>;

const NEW_SCRIPT: Script = { name: '', version: 0, source: '#!/usr/bin/env python3\n' };

/** It saves against the version that it opened, so someone else's change is a conflict that keeps the draft. */
function ScriptDialog({ script, onClose }: { script: Script; onClose(): void }) {
  const { workspace, lacks } = useWorkspace();
  return (
    <FormDialog
      width="wide"
      title={script.name ? `${script.name}, version ${script.version}` : 'New script'}
      action="Save script"
      disabledReason={lacks('edit')}
      onClose={onClose}
      onSubmit={({ name = script.name, source = '' }) =>
        mutate(SaveScript, { workspace, name: name.trim(), source, expectedVersion: script.version })
      }
    >
      {!script.name && (
        <Field name="name" label="Name">
          <Input required autoComplete="off" placeholder="load-orders" />
        </Field>
      )}
      <Field
        name="source"
        label="Source"
        hint="The #! line says what runs it. Runs that have started keep their version."
      >
        <Textarea
          required
          rows={16}
          wrap="off"
          autoCapitalize="off"
          spellCheck={false}
          readOnly={Boolean(lacks('edit'))}
          defaultValue={script.source}
          className="font-mono text-xs leading-5"
        />
      </Field>
    </FormDialog>
  );
}

export function ScriptsTab() {
  const { workspace, lacks } = useWorkspace();
  const list = usePages(Scripts, { workspace }, (data) => data.workspace.scripts);
  const [editing, setEditing] = useState<Script | null>();
  const [url, change] = useUrlState({ history: '', version: '' });
  const [deleting, setDeleting] = useState<string>();
  const disabledReason = lacks('edit');
  return (
    <>
      <Intro
        action={
          <Button variant="primary" icon={Plus} disabledReason={disabledReason} onClick={() => setEditing(NEW_SCRIPT)}>
            New script
          </Button>
        }
      >
        Versioned programs that several jobs can share.
      </Intro>
      <Table
        label="Scripts"
        list={list}
        rowKey={({ name }) => name}
        onOpen={({ name }) =>
          read(Source, { workspace, name }).then((data) => setEditing(data.workspace.script), toastError)
        }
        columns={[
          { header: 'Name', width: '2fr', cell: ({ name }) => <span className="font-medium">{name}</span> },
          {
            header: 'Version',
            width: '64px',
            cell: ({ name, version }) => (
              <Button
                size="small"
                icon={History}
                label={`Versions of ${name}, now v${version}`}
                onClick={() => change({ history: name })}
              >
                v{version}
              </Button>
            ),
          },
          {
            header: 'Used by',
            width: '2fr',
            wideOnly: true,
            cell: ({ jobs }) => jobs.map(({ name }) => name).join(', ') || <span className="text-muted">No job</span>,
          },
          { header: 'Changed by', width: '2fr', wideOnly: true, cell: ({ updatedBy }) => updatedBy },
          { header: 'Changed', cell: ({ updatedAt }) => <Time at={updatedAt} relative /> },
          {
            ...ACTIONS,
            cell: ({ name }) => (
              <Button
                variant="ghost"
                size="small"
                icon={Trash2}
                label={`Delete ${name}`}
                disabledReason={disabledReason}
                onClick={() => setDeleting(name)}
              />
            ),
          },
        ]}
        empty={
          <EmptyState icon={FileCode} title="No scripts yet">
            Write one in Python, Node or any other language, then run it from a task with{' '}
            <code className="whitespace-nowrap font-mono text-xs">script: name</code>.
          </EmptyState>
        }
      />
      {editing && <ScriptDialog script={editing} onClose={() => setEditing(undefined)} />}
      {url.history && <ScriptHistory name={url.history} onClose={() => change({ history: '', version: '' })} />}
      {deleting && (
        <FormDialog
          danger
          title={`Delete ${deleting}?`}
          action="Delete"
          onClose={() => setDeleting(undefined)}
          onSubmit={() => mutate(Delete, { workspace, name: deleting })}
        />
      )}
    </>
  );
}
