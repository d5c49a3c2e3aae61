'use client';

import { Download, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field, Form, Submit } from '@/ui/form';
import { Input, Textarea } from '@/ui/inputs';
import { Card, PageBody } from '@/ui/page';
import { Loaded } from '@/ui/states';
import { toast } from '@/ui/toast';
import { useVersionedSave } from '@/ui/use-versioned-save';
import { RetentionCard, RetentionFields } from './retention-card';
import { TrustCard, TrustFields } from './trust-card';

const Settings = graphql(
  `query WorkspaceSettings($workspace: String!) { workspace(slug: $workspace) { name allowedOrigins version ...TrustFields ...RetentionFields } }`,
  [TrustFields, RetentionFields],
);
const Update = graphql(`
  mutation UpdateWorkspace($workspace: String!, $name: String!, $allowedOrigins: [String!]!, $expectedVersion: Int) {
    updateWorkspace(workspace: $workspace, name: $name, allowedOrigins: $allowedOrigins, expectedVersion: $expectedVersion) { name version }
  }
`);
const Delete = graphql(`
  mutation DeleteWorkspace($workspace: String!, $confirm: String!) { deleteWorkspace(workspace: $workspace, confirm: $confirm) }
`);

function GeneralCard({ name, allowedOrigins, version }: { name: string; allowedOrigins: string[]; version: number }) {
  const { workspace, lacks } = useWorkspace();
  const readOnly = Boolean(lacks('manage'));
  const versioned = useVersionedSave('workspace', version);

  async function save({ name = '', allowedOrigins = '' }: Record<string, string>) {
    const fields = { workspace, name, allowedOrigins: allowedOrigins.match(/[^\s,]+/g) ?? [] };
    await versioned(async (expectedVersion) => (await mutate(Update, { ...fields, expectedVersion })).updateWorkspace);
    toast('Saved');
  }

  return (
    <Card title="General" description={`The API and links know this workspace as “${workspace}”.`}>
      <Form onSubmit={save} footer={<Submit disabledReason={lacks('manage')}>Save</Submit>}>
        <Field name="name" label="Name">
          <Input required readOnly={readOnly} defaultValue={name} />
        </Field>
        <Field
          name="allowedOrigins"
          label="Allowed origins"
          hint="Other sites whose pages may call the API with this workspace’s tokens, one on each line."
        >
          <Textarea
            readOnly={readOnly}
            spellCheck={false}
            placeholder="https://status.example.com"
            defaultValue={allowedOrigins.join('\n')}
          />
        </Field>
      </Form>
    </Card>
  );
}

function DataCard() {
  const { workspace, lacks } = useWorkspace();
  const disabledReason = lacks('manage');
  const [deleting, setDeleting] = useState(false);

  async function erase({ confirm = '' }: Record<string, string>) {
    await mutate(Delete, { workspace, confirm });
    location.assign('/');
  }

  return (
    <Card title="Export or delete" description="An export holds every job, run, log, rule and record, and no secret.">
      <div className="flex flex-wrap justify-between gap-2">
        <Button icon={Download} disabledReason={disabledReason} onClick={() => location.assign(`/export/${workspace}`)}>
          Export
        </Button>
        <Button variant="danger" icon={Trash2} disabledReason={disabledReason} onClick={() => setDeleting(true)}>
          Delete workspace
        </Button>
      </div>
      {deleting && (
        <FormDialog
          danger
          title="Delete this workspace?"
          description="Its runs are cancelled, and everything in it is erased for good."
          action="Delete for good"
          onClose={() => setDeleting(false)}
          onSubmit={erase}
        >
          <Field name="confirm" label={`Type “${workspace}” to confirm`}>
            <Input required autoComplete="off" autoCapitalize="off" />
          </Field>
        </FormDialog>
      )}
    </Card>
  );
}

export function WorkspaceTab() {
  const { workspace } = useWorkspace();
  return (
    <Loaded reading={useQuery({ query: Settings, variables: { workspace } })[0]}>
      {({ workspace: found }) => (
        <PageBody className="max-w-3xl!">
          <GeneralCard {...found} />
          <TrustCard {...found} />
          <RetentionCard {...found} />
          <DataCard />
        </PageBody>
      )}
    </Loaded>
  );
}
