'use client';

import { useState } from 'react';
import { mutate } from '@/client/client';
import { type FragmentOf, graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { Input } from '@/ui/inputs';
import { Card } from '@/ui/page';

export const RetentionFields = graphql(`
  fragment RetentionFields on Workspace { retentionDays deletingHistory }
`);
const SetRetention = graphql(`
  mutation SetRetention($workspace: String!, $days: Int!) { setRetention(workspace: $workspace, days: $days) { id } }
`);
const DeleteHistory = graphql(`
  mutation DeleteHistory($workspace: String!, $olderThanDays: Int!) {
    deleteHistory(workspace: $workspace, olderThanDays: $olderThanDays) { id }
  }
`);

const WHAT_STAYS = 'Unfinished runs, each job’s latest runs and versions, and the audit log stay.';

export function RetentionCard({ retentionDays, deletingHistory }: FragmentOf<typeof RetentionFields>) {
  const { workspace, lacks } = useWorkspace();
  const disabledReason = lacks('manage');
  const [dialog, setDialog] = useState<'retention' | 'history'>();
  const close = () => setDialog(undefined);

  return (
    <Card
      title="Retention"
      description={`Runs, logs and the rest of the history are kept for ${retentionDays === 1 ? 'a day' : `${retentionDays} days`}.`}
    >
      <div className="flex flex-wrap justify-between gap-2">
        <Button disabledReason={disabledReason} onClick={() => setDialog('retention')}>
          Change retention
        </Button>
        <Button disabledReason={disabledReason} onClick={() => setDialog('history')}>
          Delete history
        </Button>
      </div>
      {deletingHistory && (
        <p role="status" className="text-muted">
          History is being deleted.
        </p>
      )}
      {dialog === 'retention' && (
        <FormDialog
          danger
          title="Change retention"
          description={`Older history is deleted at once, for good. ${WHAT_STAYS}`}
          action="Save retention"
          onClose={close}
          onSubmit={({ days }) => mutate(SetRetention, { workspace, days: Number(days) })}
        >
          <Field name="days" label="Days to keep" hint="From 1 to 90.">
            <Input required type="number" min={1} max={90} defaultValue={retentionDays} />
          </Field>
        </FormDialog>
      )}
      {dialog === 'history' && (
        <FormDialog
          danger
          title="Delete history?"
          description={`This frees storage at once, and cannot be undone. ${WHAT_STAYS}`}
          action="Delete for good"
          onClose={close}
          onSubmit={({ olderThanDays }) => mutate(DeleteHistory, { workspace, olderThanDays: Number(olderThanDays) })}
        >
          <Field name="olderThanDays" label="Older than, in days" hint="0 deletes all of it, up to now.">
            <Input required type="number" min={0} max={90} />
          </Field>
        </FormDialog>
      )}
    </Card>
  );
}
