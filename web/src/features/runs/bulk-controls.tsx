'use client';

import { useState } from 'react';
import { useQuery } from 'urql';
import { messageOf } from '@/client/errors';
import { forEach } from '@/client/for-each';
import { useRefetchOn } from '@/client/refetch';
import { useWorkspace } from '@/client/workspace';
import { PreviewQuery } from '@/features/run/control-dialog';
import { CONTROLS, type ControlType } from '@/features/run/controls';
import { ReasonField } from '@/features/run/reason-field';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { count } from '@/ui/format';
import { StateBadge } from '@/ui/state-badge';
import { Table } from '@/ui/table';
import { toast } from '@/ui/toast';
import { RunBadge, RunName, type RunSummary } from './run-summary';

const BULK = [
  {
    type: 'RETRY_FAILED',
    verb: 'Retry',
    fits: ({ state }: RunSummary) => state === 'FAILED' || state === 'CANCELLED',
    none: 'None of these runs failed or was cancelled.',
  },
  {
    type: 'CANCEL_RUN',
    verb: 'Cancel',
    fits: ({ endedAt, state }: RunSummary) => !endedAt && state !== 'CANCELLING',
    none: 'All of these runs have ended.',
  },
] as const;

type Run = RunSummary & { job: { name: string } };

/** The table draws only the rows in sight, so only those are asked about. */
function Outcome({ run, control }: { run: Run; control: ControlType }) {
  const { workspace } = useWorkspace();
  const [preview] = useQuery({ query: PreviewQuery, variables: { workspace, run: run.id, control } });
  useRefetchOn(run.version, PreviewQuery);
  if (preview.error)
    return (
      <span className="text-warn" title={messageOf(preview.error)}>
        {messageOf(preview.error)}
      </span>
    );
  if (!preview.data) return null;
  const { runState, tasks } = preview.data.previewControl;
  const names = tasks.filter(({ starts }) => starts || control === 'CANCEL_RUN').map(({ name }) => name);
  const listed = names.length > 0 ? `${control === 'CANCEL_RUN' ? 'Cancels' : 'Starts'} ${names.join(', ')}` : '';
  const words = runState === 'CANCELLING' ? 'Stops what runs, and cancels the rest' : listed;
  return (
    <span className="flex items-center gap-2">
      <StateBadge state={runState} />
      <span className="truncate text-muted" title={words}>
        {words}
      </span>
    </span>
  );
}

const Preview = ({ runs, control }: { runs: Run[]; control: ControlType }) => (
  <div className="flex max-h-64 flex-col overflow-hidden rounded-lg border">
    <Table
      label="Preview"
      list={{ rows: runs }}
      rowHeight={40}
      rowKey={({ id }) => id}
      empty={<p className="p-3 text-muted">It no longer fits any of these runs.</p>}
      columns={[
        { header: 'Run', width: '2fr', cell: (run) => <RunName run={run} /> },
        { header: 'Now', width: '120px', wideOnly: true, cell: (run) => <RunBadge run={run} /> },
        { header: 'What will happen', width: '3fr', cell: (run) => <Outcome run={run} control={control} /> },
      ]}
    />
  </div>
);

export function BulkControls({ runs, onDone }: { runs: Run[]; onDone(): void }) {
  const { workspace, lacks } = useWorkspace();
  const [open, setOpen] = useState<string>();

  return BULK.map(({ type, verb, fits, none }) => {
    const control = CONTROLS[type];
    const fitting = runs.filter(fits);
    const words = `${verb} ${count(fitting.length, 'run')}`;
    const others = runs.length - fitting.length;
    return (
      <div key={verb}>
        <Button
          icon={control.icon}
          disabledReason={lacks('operate') ?? (fitting.length === 0 && none)}
          onClick={() => setOpen(verb)}
        >
          {verb}
        </Button>
        {open === verb && (
          <FormDialog
            width="wide"
            title={`${words}?`}
            description={`${control.effect}${others > 0 ? ` It does not fit the other ${others}.` : ''}`}
            action={words}
            danger={control.danger}
            onClose={() => setOpen(undefined)}
            onSubmit={async ({ reason }) => {
              await forEach(fitting, ({ id }) => control.send({ workspace, run: id, reason }));
              toast(`Done for ${count(fitting.length, 'run')}`);
              onDone();
            }}
          >
            <Preview runs={fitting} control={type} />
            <ReasonField />
          </FormDialog>
        )}
      </div>
    );
  });
}
