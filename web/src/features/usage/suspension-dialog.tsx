'use client';

import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { count } from '@/ui/format';
import { Input } from '@/ui/inputs';
import { toast } from '@/ui/toast';

const Suspend = graphql(`
  mutation SuspendWorkspace($workspace: String!, $reason: String!) { suspendWorkspace(workspace: $workspace, reason: $reason) { reason } }
`);
const Resume = graphql(`mutation ResumeWorkspace($workspace: String!) { resumeWorkspace(workspace: $workspace) }`);
const CancelAll = graphql(`mutation CancelAllRuns($workspace: String!) { cancelAllRuns(workspace: $workspace) }`);

export interface SuspensionAction {
  action: 'suspend' | 'resume' | 'cancel runs';
  workspace: string;
}

export function SuspensionDialog({ action, workspace, onClose }: SuspensionAction & { onClose(): void }) {
  if (action === 'resume')
    return (
      <FormDialog
        title={`Resume “${workspace}”?`}
        description="Its members get in again, and its work carries on as after downtime."
        action="Resume"
        onClose={onClose}
        onSubmit={() => mutate(Resume, { workspace })}
      />
    );
  if (action === 'cancel runs')
    return (
      <FormDialog
        danger
        title={`Cancel all runs of “${workspace}”?`}
        description="Every unfinished run is cancelled, without its cleanup tasks. Its schedules stay as they are."
        action="Cancel all runs"
        onClose={onClose}
        onSubmit={async () =>
          toast(`Cancelled ${count((await mutate(CancelAll, { workspace })).cancelAllRuns, 'run')}`)
        }
      />
    );
  return (
    <FormDialog
      danger
      title={`Suspend “${workspace}”?`}
      description="Its members and tokens are locked out. Its jobs do not run and its alerts are not sent. Nothing stored is lost."
      action="Suspend"
      onClose={onClose}
      onSubmit={({ reason = '' }) => mutate(Suspend, { workspace, reason })}
    >
      <Field name="reason" label="Reason" hint="Its members will read this.">
        <Input required maxLength={500} autoComplete="off" />
      </Field>
    </FormDialog>
  );
}
