'use client';

import { KeyRound, Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Badge } from '@/ui/badge';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { inWords } from '@/ui/format';
import { Input, Select } from '@/ui/inputs';
import { EmptyState } from '@/ui/states';
import { Table } from '@/ui/table';
import { Time, useNow } from '@/ui/time';
import { ACTIONS, Intro, MEMBER_ROLES, RevealDialog, type Revealed, useRoleField } from './parts';

const Tokens = graphql(`
  query Tokens($workspace: String!) {
    workspace(slug: $workspace) { tokens { id name role createdBy createdAt expiresAt } }
  }
`);
const Create = graphql(`
  mutation CreateToken($workspace: String!, $name: String!, $role: Role!, $expiresIn: Duration) {
    createToken(workspace: $workspace, name: $name, role: $role, expiresIn: $expiresIn) { id secret }
  }
`);
const Revoke = graphql(`
  mutation RevokeToken($workspace: String!, $id: ID!) { revokeToken(workspace: $workspace, id: $id) }
`);

const LIFETIMES = [
  { value: '', label: 'Never' },
  { value: '7d', label: 'In 7 days' },
  { value: '30d', label: 'In 30 days' },
  { value: '90d', label: 'In 90 days' },
  { value: '365d', label: 'In a year' },
];

function CreateDialog({ reveal, onClose }: { reveal(token: Revealed): void; onClose(): void }) {
  const { workspace } = useWorkspace();
  const [role, roleField] = useRoleField([...MEMBER_ROLES, 'STATUS', 'WORKER'], 'VIEWER');

  async function create({ name = '', expiresIn }: Record<string, string>) {
    const { createToken } = await mutate(Create, { workspace, name, role, expiresIn: expiresIn || null });
    reveal({ title: `Token “${name}”`, description: 'Copy it now: it is not shown again.', text: createToken.secret });
  }

  return (
    <FormDialog title="New token" action="Create token" onClose={onClose} onSubmit={create}>
      <Field name="name" label="Name" hint="The audit log shows it in place of a person.">
        <Input required autoComplete="off" placeholder="deploy-pipeline" />
      </Field>
      {roleField}
      <Field name="expiresIn" label="Expires">
        <Select options={LIFETIMES} />
      </Field>
    </FormDialog>
  );
}

function Expiry({ at }: { at: string | null }) {
  const left = useNow((now) => (at ? Math.sign(Date.parse(at) - now) : 1));
  if (left <= 0) return <Badge tone="bad">Expired</Badge>;
  return at ? <Time at={at} relative /> : <span className="text-muted">Never</span>;
}

export function TokensTab() {
  const { workspace } = useWorkspace();
  const [reading] = useQuery({ query: Tokens, variables: { workspace } });
  const [creating, setCreating] = useState(false);
  const [revoking, setRevoking] = useState<{ id: string; name: string }>();
  const [revealed, reveal] = useState<Revealed>();
  return (
    <>
      <Intro
        action={
          <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
            New token
          </Button>
        }
      >
        Programs and workers use the API with a token.
      </Intro>
      <Table
        label="Tokens"
        list={{ ...reading, rows: reading.data?.workspace.tokens }}
        rowKey={({ id }) => id}
        columns={[
          { header: 'Name', width: '2fr', cell: ({ name }) => <span className="font-medium">{name}</span> },
          { header: 'Role', width: '72px', cell: ({ role }) => inWords(role) },
          { header: 'Created by', width: '2fr', wideOnly: true, cell: ({ createdBy }) => createdBy },
          { header: 'Created', wideOnly: true, cell: ({ createdAt }) => <Time at={createdAt} relative /> },
          { header: 'Expires', cell: ({ expiresAt }) => <Expiry at={expiresAt} /> },
          {
            ...ACTIONS,
            cell: (token) => (
              <Button
                variant="ghost"
                size="small"
                icon={Trash2}
                label={`Revoke ${token.name}`}
                onClick={() => setRevoking(token)}
              />
            ),
          },
        ]}
        empty={
          <EmptyState icon={KeyRound} title="No tokens yet">
            Create one for each script, pipeline or worker, with the least role that it needs.
          </EmptyState>
        }
      />
      {creating && <CreateDialog reveal={reveal} onClose={() => setCreating(false)} />}
      {revoking && (
        <FormDialog
          danger
          title={`Revoke “${revoking.name}”?`}
          description="Whatever uses it is cut off at once."
          action="Revoke"
          onClose={() => setRevoking(undefined)}
          onSubmit={() => mutate(Revoke, { workspace, id: revoking.id })}
        />
      )}
      {revealed && !creating && <RevealDialog {...revealed} onClose={() => reveal(undefined)} />}
    </>
  );
}
