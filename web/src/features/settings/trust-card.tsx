'use client';

import { useState } from 'react';
import { mutate } from '@/client/client';
import { type FragmentOf, graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { Input, Switch } from '@/ui/inputs';
import { Card, Facts } from '@/ui/page';

export const TrustFields = graphql(`
  fragment TrustFields on Workspace {
    trusted
    quotas { jobs unfinishedRuns runningTasks requestsPerSecond subscriptions slotsPerHour storageMegabytes }
  }
`);
const SetTrusted = graphql(`
  mutation SetTrusted($workspace: String!, $trusted: Boolean!) {
    setWorkspaceTrusted(workspace: $workspace, trusted: $trusted) { trusted }
  }
`);
const SetQuotas = graphql(`
  mutation SetQuotas($workspace: String!, $quotas: QuotasInput!) { setQuotas(workspace: $workspace, quotas: $quotas) { id } }
`);

const QUOTAS = [
  ['jobs', 'Jobs'],
  ['unfinishedRuns', 'Unfinished runs'],
  ['runningTasks', 'Tasks on the built-in worker'],
  ['requestsPerSecond', 'Requests a second'],
  ['subscriptions', 'Subscriptions'],
  ['slotsPerHour', 'Slots an hour'],
  ['storageMegabytes', 'Storage in MB'],
] as const;

export function TrustCard({ trusted, quotas }: FragmentOf<typeof TrustFields>) {
  const { workspace, me } = useWorkspace();
  const disabledReason = !me.administrator && 'Only the administrator of this Belfry can change it.';
  const [dialog, setDialog] = useState<'trust' | 'quotas'>();
  const [shown, setShown] = useState(quotas);
  const close = () => setDialog(undefined);

  function saveQuotas(values: Record<string, string>) {
    // Only those that were edited, so that someone else's change to another stays.
    const edited = QUOTAS.filter(([name]) => values[`quotas.${name}`] !== String(shown?.[name]));
    const changes = edited.map(([name]) => [name, Number(values[`quotas.${name}`]) || null]);
    return mutate(SetQuotas, { workspace, quotas: Object.fromEntries(changes) });
  }

  return (
    <Card
      title="Trust and quotas"
      action={
        quotas && (
          <Button
            disabledReason={disabledReason}
            onClick={() => {
              setShown(quotas);
              setDialog('quotas');
            }}
          >
            Edit quotas
          </Button>
        )
      }
    >
      <div>
        <Switch label="Trusted" checked={trusted} disabledReason={disabledReason} onChange={() => setDialog('trust')} />
        <p className="mt-2 text-muted">
          {trusted
            ? 'The server itself runs its commands, and lets it reach private addresses. It has no quotas.'
            : 'Its shell and script tasks need a worker of its own, and the server calls only public addresses for it.'}
        </p>
      </div>
      {quotas && (
        <Facts facts={Object.fromEntries(QUOTAS.map(([name, label]) => [label, quotas[name].toLocaleString()]))} />
      )}
      {dialog === 'trust' && (
        <FormDialog
          danger
          title={trusted ? 'Stop trusting this workspace?' : 'Trust this workspace?'}
          description={
            trusted
              ? 'Its shell and script tasks will wait until it has a worker of its own.'
              : 'Its editors will be able to run anything on the server, and so to read every workspace’s data.'
          }
          action={trusted ? 'Stop trusting' : 'Trust'}
          onClose={close}
          onSubmit={() => mutate(SetTrusted, { workspace, trusted: !trusted })}
        />
      )}
      {dialog === 'quotas' && (
        <FormDialog
          title="Quotas"
          description="An empty one goes back to its default."
          action="Save quotas"
          onClose={close}
          onSubmit={saveQuotas}
        >
          {QUOTAS.map(([name, label]) => (
            <Field key={name} name={`quotas.${name}`} label={label}>
              <Input type="number" min={1} defaultValue={shown?.[name]} />
            </Field>
          ))}
        </FormDialog>
      )}
    </Card>
  );
}
