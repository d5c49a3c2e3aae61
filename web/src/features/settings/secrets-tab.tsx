'use client';

import { LockKeyhole, Pencil, Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { FieldError } from '@/client/errors';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { Input, Textarea } from '@/ui/inputs';
import { Menu, MenuItem } from '@/ui/menu';
import { EmptyState } from '@/ui/states';
import { Table } from '@/ui/table';
import { Time } from '@/ui/time';
import { ACTIONS, Intro } from './parts';

const Secrets = graphql(`
  query Secrets($workspace: String!) { workspace(slug: $workspace) { secrets { name updatedBy updatedAt } } }
`);
const SetSecret = graphql(`
  mutation SetSecret($workspace: String!, $name: String!, $value: String!) {
    setSecret(workspace: $workspace, name: $name, value: $value)
  }
`);
const Delete = graphql(`
  mutation DeleteSecret($workspace: String!, $name: String!) { deleteSecret(workspace: $workspace, name: $name) }
`);

export function SecretsTab() {
  const { workspace } = useWorkspace();
  const [reading] = useQuery({ query: Secrets, variables: { workspace } });
  const rows = reading.data?.workspace.secrets;
  /** The name of the one being replaced; empty for a new one. */
  const [editing, setEditing] = useState<string>();
  const [deleting, setDeleting] = useState<string>();

  function save({ name = '', value = '' }: Record<string, string>) {
    if (!editing && rows?.some((secret) => secret.name === name.trim())) {
      throw new FieldError('name', 'There is one with this name. Replace its value from the list.');
    }
    return mutate(SetSecret, { workspace, name: editing || name.trim(), value });
  }

  return (
    <>
      <Intro
        action={
          <Button variant="primary" icon={Plus} onClick={() => setEditing('')}>
            New secret
          </Button>
        }
      >
        Stored encrypted, never shown again, and masked in logs and messages.
      </Intro>
      <Table
        label="Secrets"
        list={{ ...reading, rows }}
        rowKey={({ name }) => name}
        columns={[
          { header: 'Name', width: '2fr', cell: ({ name }) => <span className="font-mono text-xs">{name}</span> },
          { header: 'Set by', width: '2fr', wideOnly: true, cell: ({ updatedBy }) => updatedBy },
          { header: 'Set', cell: ({ updatedAt }) => <Time at={updatedAt} relative /> },
          {
            ...ACTIONS,
            cell: ({ name }) => (
              <Menu label={`Actions for ${name}`}>
                <MenuItem icon={Pencil} onSelect={() => setEditing(name)}>
                  Replace value
                </MenuItem>
                <MenuItem icon={Trash2} danger onSelect={() => setDeleting(name)}>
                  Delete
                </MenuItem>
              </Menu>
            ),
          },
        ]}
        empty={
          <EmptyState icon={LockKeyhole} title="No secrets yet">
            Add a password, a key or a database URL, then use it in a job as{' '}
            <code className="whitespace-nowrap font-mono text-xs">{'${{ secrets.NAME }}'}</code>.
          </EmptyState>
        }
      />
      {editing !== undefined && (
        <FormDialog
          title={editing ? `Replace ${editing}` : 'New secret'}
          action="Save secret"
          onClose={() => setEditing(undefined)}
          onSubmit={save}
        >
          {!editing && (
            <Field name="name" label="Name">
              <Input required autoComplete="off" placeholder="WAREHOUSE_URL" className="font-mono" />
            </Field>
          )}
          <Field name="value" label="Value">
            <Textarea required autoComplete="off" autoCapitalize="off" spellCheck={false} className="font-mono" />
          </Field>
        </FormDialog>
      )}
      {deleting && (
        <FormDialog
          danger
          title={`Delete ${deleting}?`}
          description="Tasks that use it will fail until it is set again."
          action="Delete"
          onClose={() => setDeleting(undefined)}
          onSubmit={() => mutate(Delete, { workspace, name: deleting })}
        />
      )}
    </>
  );
}
