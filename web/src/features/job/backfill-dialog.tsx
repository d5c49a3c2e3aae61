'use client';

import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { issuesOf, messageOf } from '@/client/errors';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { count, DAY, formatInstant } from '@/ui/format';
import { Input } from '@/ui/inputs';
import { Callout } from '@/ui/states';

const LISTED = 6;

const SlotsQuery = graphql(`
  query BackfillSlots($workspace: String!, $job: String!, $from: String!, $to: String!) {
    workspace(slug: $workspace) { job(name: $job) { id backfillPreview(from: $from, to: $to) } }
  }
`);

const StartBackfill = graphql(`
  mutation StartBackfill($workspace: String!, $job: String!, $from: String!, $to: String!, $parallelism: Int!) {
    startBackfill(workspace: $workspace, job: $job, from: $from, to: $to, parallelism: $parallelism) { id }
  }
`);

/** Swedish dates are written as a date field takes them: YYYY-MM-DD. */
const daysAgo = (days: number, timeZone: string) =>
  new Date(Date.now() - days * DAY).toLocaleDateString('sv', { timeZone });

export function BackfillDialog({ job, zone, onClose }: { job: string; zone: string; onClose(): void }) {
  const { workspace, href } = useWorkspace();
  const router = useRouter();
  const [from, setFrom] = useState(() => daysAgo(7, zone));
  const [to, setTo] = useState(() => daysAgo(1, zone));
  const [{ data, error }] = useQuery({
    query: SlotsQuery,
    variables: { workspace, job, from, to },
    pause: !from || !to,
  });
  const slots = data?.workspace.job?.backfillPreview ?? [];
  const line = (slot: string) => <li key={slot}>{formatInstant(slot, 'full', zone)}</li>;

  async function start({ parallelism }: Record<string, string>) {
    const { startBackfill } = await mutate(StartBackfill, {
      workspace,
      job,
      from,
      to,
      parallelism: Number(parallelism),
    });
    router.push(href('/runs', { backfill: startBackfill.id }));
  }

  return (
    <FormDialog
      title={`Backfill ${job}`}
      description={`One run for each slot between these dates in ${zone}, oldest first. Regular runs go ahead of them.`}
      action="Start backfill"
      onSubmit={start}
      onClose={onClose}
    >
      <div className="grid grid-cols-2 gap-3 md:grid-cols-[2fr_2fr_1fr]">
        <Field name="from" label="From">
          <Input required type="date" value={from} onChange={({ target }) => setFrom(target.value)} />
        </Field>
        <Field name="to" label="To">
          <Input required type="date" value={to} onChange={({ target }) => setTo(target.value)} />
        </Field>
        <Field name="parallelism" label="At once">
          <Input required type="number" min={1} defaultValue={1} />
        </Field>
      </div>
      {error ? (
        <Callout tone="warn">{issuesOf(error)[0]?.message ?? messageOf(error)}</Callout>
      ) : (
        <section aria-label="Preview" className="rounded-lg border bg-sunken p-3">
          <h3 className="font-medium">{data ? count(slots.length, 'run') : 'Counting the slots'}</h3>
          <ol className="mt-1 text-muted">
            {slots.slice(0, LISTED).map(line)}
            {slots.length > LISTED + 1 && <li>and {(slots.length - LISTED - 1).toLocaleString()} more, up to</li>}
            {slots.slice(LISTED).slice(-1).map(line)}
          </ol>
        </section>
      )}
    </FormDialog>
  );
}
