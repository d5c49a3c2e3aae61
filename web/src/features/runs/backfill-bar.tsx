'use client';

import { Ban } from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { ReasonField } from '@/features/run/reason-field';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { Facts, Toolbar } from '@/ui/page';
import { StateCounts } from '@/ui/state-badge';
import { useRunEvents } from './use-run-events';

const BackfillQuery = graphql(`
  query Backfill($workspace: String!, $id: ID!) {
    workspace(slug: $workspace) {
      eventCursor
      backfill(id: $id) { id from to parallelism startedBy job { id name } counts { state count } }
    }
  }
`);

const CancelBackfill = graphql(`
  mutation CancelBackfill($workspace: String!, $id: ID!, $reason: String) {
    cancelBackfill(workspace: $workspace, backfill: $id, reason: $reason) { id }
  }
`);

export function BackfillBar({ id }: { id: string }) {
  const { workspace, lacks } = useWorkspace();
  const [cancelling, setCancelling] = useState(false);
  const [reading] = useQuery({ query: BackfillQuery, variables: { workspace, id } });
  useRunEvents(reading);
  const backfill = reading.data?.workspace.backfill;
  if (!backfill) return null;
  const { job, from, to, parallelism, startedBy, counts } = backfill;
  const cancellable = counts.some(({ state }) => ['QUEUED', 'RUNNING', 'PAUSED', 'BLOCKED'].includes(state));

  return (
    <Toolbar>
      <Facts
        className="grow"
        facts={{
          Job: job.name,
          Dates: `${from} to ${to}`,
          'At once': parallelism,
          'Started by': startedBy,
          Runs: <StateCounts counts={counts} />,
        }}
      />
      {cancellable && (
        <Button icon={Ban} disabledReason={lacks('operate')} onClick={() => setCancelling(true)}>
          Cancel backfill
        </Button>
      )}
      {cancelling && (
        <FormDialog
          danger
          title="Cancel this backfill?"
          description="Each of its unfinished runs is cancelled. Those that have ended stay."
          action="Cancel backfill"
          onClose={() => setCancelling(false)}
          onSubmit={({ reason }) => mutate(CancelBackfill, { workspace, id, reason })}
        >
          <ReasonField />
        </FormDialog>
      )}
    </Toolbar>
  );
}
