'use client';

import { BellOff } from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { FieldError } from '@/client/errors';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { JobChoice } from '@/features/jobs/job-choice';
import { Row, TextField } from '@/features/rules/fields';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { HOUR, MINUTE } from '@/ui/format';
import { Checkbox, Textarea } from '@/ui/inputs';
import { toast } from '@/ui/toast';
import { CatchUpFields, CatchUpList } from './catch-up';

const Create = graphql(`
  mutation CreateSilence(
    $workspace: String!, $jobs: [String!], $tags: [String!], $from: DateTime, $until: DateTime!, $comment: String!, $hold: Boolean!
  ) {
    createSilence(workspace: $workspace, jobs: $jobs, tags: $tags, from: $from, until: $until, comment: $comment, hold: $hold) { id }
  }
`);

const Preview = graphql(
  `query MaintenancePreview($workspace: String!, $jobs: [String!], $tags: [String!], $from: DateTime, $until: DateTime!) {
    workspace(slug: $workspace) { maintenancePreview(jobs: $jobs, tags: $tags, from: $from, until: $until) { ...CatchUpFields } }
  }`,
  [CatchUpFields],
);

/** A `datetime-local` field holds local time without a zone. */
const toField = (instant: number) =>
  new Date(instant - new Date(instant).getTimezoneOffset() * MINUTE).toISOString().slice(0, 16);
const fromField = (text: string) => (Number.isNaN(Date.parse(text)) ? null : new Date(text).toISOString());

export function SilenceDialog({ job, onClose }: { job?: string; onClose(): void }) {
  const { workspace } = useWorkspace();
  const [jobs, setJobs] = useState(job ? [job] : []);
  const [tags, setTags] = useState<string[]>([]);
  const [from, setFrom] = useState('');
  const [until, setUntil] = useState(() => toField(Date.now() + 2 * HOUR));
  const [hold, setHold] = useState(false);
  const end = fromField(until);
  const window = { workspace, jobs, tags, from: fromField(from), until: end ?? '' };
  const [preview] = useQuery({ query: Preview, variables: window, pause: !hold || !end });

  async function create({ comment = '' }: Record<string, string>) {
    if (!end) throw new FieldError('until', 'Say when it ends.');
    await mutate(Create, { ...window, comment, hold });
    toast(hold ? 'Created the maintenance window' : 'Created the silence');
  }

  return (
    <FormDialog
      title="Silence notifications"
      description="Nobody is told in this time. An incident that is still open at its end notifies then."
      action={hold ? 'Create maintenance window' : 'Create silence'}
      onClose={onClose}
      onSubmit={create}
    >
      <fieldset className="flex min-w-0 flex-col gap-1.5">
        <legend className="mb-1.5 font-medium">For</legend>
        <JobChoice jobs={jobs} tags={tags} onJobs={setJobs} onTags={setTags} />
        {jobs.length + tags.length === 0 && (
          <p className="text-muted text-xs">With none chosen, it covers the whole workspace.</p>
        )}
      </fieldset>
      <Row>
        <TextField
          name="from"
          label="From"
          type="datetime-local"
          hint="Leave it empty to begin at once."
          value={from}
          onChange={setFrom}
        />
        <TextField
          name="until"
          label="Until"
          type="datetime-local"
          required
          hint="In your local time."
          value={until}
          onChange={setUntil}
        />
      </Row>
      <Field name="comment" label="Comment">
        <Textarea rows={2} required placeholder="Why, for whoever wonders at the quiet" />
      </Field>
      <Checkbox label="Maintenance window: make scheduled runs wait too" checked={hold} onChange={setHold} />
      {hold && preview.data && <CatchUpList jobs={preview.data.workspace.maintenancePreview} />}
    </FormDialog>
  );
}

export function SilenceButton({ job, size }: { job: string; size?: 'small' }) {
  const { lacks } = useWorkspace();
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button size={size} icon={BellOff} disabledReason={lacks('operate')} onClick={() => setOpen(true)}>
        Silence
      </Button>
      {open && <SilenceDialog job={job} onClose={() => setOpen(false)} />}
    </>
  );
}
