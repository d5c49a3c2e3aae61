'use client';

import { Pause, Play, Power, Trash } from 'lucide-react';
import { useState } from 'react';
import { mutate } from '@/client/client';
import { forEach } from '@/client/for-each';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { FormDialog } from '@/ui/dialog';
import { count } from '@/ui/format';
import { toast } from '@/ui/toast';
import { DeleteJob, StartRun, setPaused } from './actions';

interface JobsProps {
  jobs: string[];
  onDone(): void;
}

export function DeleteJobsDialog({ jobs, onDone, onClose }: JobsProps & { onClose(): void }) {
  const { workspace } = useWorkspace();
  return (
    <FormDialog
      danger
      title={`Delete ${jobs.length === 1 ? jobs[0] : count(jobs.length, 'job')}?`}
      description="A deleted job’s own rules go with it, and its incidents close. Its past runs can still be read."
      action="Delete"
      onClose={onClose}
      onSubmit={() => forEach(jobs, (job) => mutate(DeleteJob, { workspace, job })).then(onDone)}
    />
  );
}

export function BulkActions({ jobs, onDone }: JobsProps) {
  const { workspace, lacks } = useWorkspace();
  const [open, setOpen] = useState<'run' | 'delete'>();
  const close = () => setOpen(undefined);
  const many = count(jobs.length, 'job');
  const done = (words: string) => () => {
    toast(`${words} ${many}`);
    onDone();
  };

  return (
    <>
      <Button icon={Play} disabledReason={lacks('operate')} onClick={() => setOpen('run')}>
        Run
      </Button>
      <Button
        icon={Pause}
        disabledReason={lacks('operate')}
        onClick={() => setPaused(workspace, jobs, true).then(done('Paused'))}
      >
        Pause
      </Button>
      <Button
        icon={Power}
        disabledReason={lacks('operate')}
        onClick={() => setPaused(workspace, jobs, false).then(done('Resumed'))}
      >
        Resume
      </Button>
      <Button icon={Trash} disabledReason={lacks('edit')} onClick={() => setOpen('delete')}>
        Delete
      </Button>
      {open === 'run' && (
        <FormDialog
          title={`Run ${many}?`}
          description="Each starts now, with its default params."
          action="Start runs"
          onClose={close}
          onSubmit={() => forEach(jobs, (job) => mutate(StartRun, { workspace, job })).then(done('Started'))}
        />
      )}
      {open === 'delete' && <DeleteJobsDialog jobs={jobs} onDone={done('Deleted')} onClose={close} />}
    </>
  );
}
