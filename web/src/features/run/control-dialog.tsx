'use client';

import { ArrowRight } from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { FieldError, messageOf } from '@/client/errors';
import { graphql, type ResultOf } from '@/client/graphql';
import { useRefetchOn } from '@/client/refetch';
import { useWorkspace } from '@/client/workspace';
import { FormDialog } from '@/ui/dialog';
import { Field } from '@/ui/form';
import { count } from '@/ui/format';
import { Checkbox, Textarea } from '@/ui/inputs';
import { StateBadge, type TaskState } from '@/ui/state-badge';
import { Callout, LoadingState } from '@/ui/states';
import { parseTyped } from '@/ui/typed-json';
import { CONTROLS, type ControlType } from './controls';
import { ReasonField } from './reason-field';
import type { LiveRun } from './use-live-run';

const MOST_LISTED = 50;

export const PreviewQuery = graphql(`
  query PreviewControl(
    $workspace: String!, $run: ID!, $control: ControlType!, $task: String, $expectedState: TaskState,
    $output: JSON, $resume: Boolean! = false, $useLatestVersion: Boolean! = false
  ) {
    previewControl(
      workspace: $workspace, run: $run, control: $control, task: $task, expectedState: $expectedState,
      output: $output, resume: $resume, useLatestVersion: $useLatestVersion
    ) {
      runState
      tasks { name from to starts }
    }
  }
`);

/** A control that someone is about to use, with the task as they saw it then. */
export interface Intent {
  control: ControlType;
  task?: string;
  expectedState?: TaskState;
}

function Preview({ runState, tasks }: ResultOf<typeof PreviewQuery>['previewControl']) {
  const starting = tasks.filter(({ starts }) => starts).length;
  const listed =
    tasks.length > MOST_LISTED ? tasks.toSorted((a, b) => +b.starts - +a.starts).slice(0, MOST_LISTED) : tasks;
  return (
    <>
      <ul tabIndex={listed.length > 5 ? 0 : undefined} className="max-h-48 overflow-y-auto py-1.5 empty:hidden">
        {listed.map(({ name, from, to, starts }) => (
          <li key={name} className="flex min-h-8 items-center gap-2 px-3">
            <span className="grow truncate font-medium">{name}</span>
            {from && <StateBadge state={from} className="max-sm:hidden" />}
            <ArrowRight aria-label="becomes" className="size-3.5 text-muted" />
            <span className="w-30 shrink-0">
              {starts || to === 'PENDING' ? (
                <span className={starts ? 'pl-1.5 font-medium text-busy text-xs' : 'pl-1.5 text-muted text-xs'}>
                  {starts ? 'Starts now' : 'Waits for its turn'}
                </span>
              ) : (
                <StateBadge state={to} />
              )}
            </span>
          </li>
        ))}
        {tasks.length > listed.length && (
          <li className="px-3 py-1 text-muted">and {count(tasks.length - listed.length, 'more task')}</li>
        )}
      </ul>
      <p className="flex items-center gap-2 px-3 py-2 text-muted not-first:border-t">
        <span className="grow">The run{starting > 0 && `, with ${count(starting, 'task')} starting`}</span>
        <ArrowRight aria-label="becomes" className="size-3.5" />
        <span className="w-30 shrink-0">
          <StateBadge state={runState} />
        </span>
      </p>
    </>
  );
}

function readOutput(text: string): { output?: unknown; problem?: string } {
  try {
    return text.trim() ? { output: parseTyped(text) } : {};
  } catch (error) {
    return { problem: error instanceof RangeError ? error.message : `This is not JSON. ${messageOf(error)}` };
  }
}

export function ControlDialog({ run, intent, onClose }: { run: LiveRun; intent: Intent; onClose(): void }) {
  const { workspace } = useWorkspace();
  const { control, task } = intent;
  const { label, effect, danger, send } = CONTROLS[control];
  const forcing = control === 'FORCE_SUCCESS';
  const outdated = (control === 'RERUN' || control === 'RETRY_FAILED') && run.job.version !== run.jobVersion;
  const [resume, setResume] = useState(forcing);
  const [useLatestVersion, setUseLatest] = useState(false);
  const [outputText, setOutputText] = useState('');
  const { output, problem } = readOutput(outputText);
  const request = { ...intent, workspace, run: run.id, resume, useLatestVersion, output };
  const [preview] = useQuery({ query: PreviewQuery, variables: request });
  useRefetchOn(run.version, PreviewQuery);

  const outcome = preview.data?.previewControl;
  // They change state only once their workers have stopped them, so the server's preview leaves them out.
  const stopped = run.tasks
    .filter(({ state }) => state === 'RUNNING' && outcome?.runState === 'CANCELLING')
    .filter(({ name }) => !outcome?.tasks.some((listed) => listed.name === name))
    .map(({ name }) => ({ name, from: 'RUNNING', to: 'CANCELLED', starts: false }) as const);

  async function submit({ reason = '' }: Record<string, string>) {
    if (problem) throw new FieldError('output', problem);
    await send({ ...request, reason: reason.trim() || undefined });
  }

  return (
    <FormDialog
      title={task ? `${label}${control === 'RERUN' ? ' from' : ':'} ${task}` : label}
      description={effect}
      action={label}
      {...{ danger, onClose }}
      onSubmit={submit}
    >
      <section aria-label="Preview">
        <h3 className="mb-1.5 font-medium">What will happen</h3>
        {preview.error ? (
          <Callout tone="warn">{messageOf(preview.error)}</Callout>
        ) : (
          <div className="rounded-lg border bg-sunken">
            {outcome ? (
              <Preview runState={outcome.runState} tasks={[...stopped, ...outcome.tasks]} />
            ) : (
              <LoadingState />
            )}
          </div>
        )}
      </section>
      <ReasonField />
      {forcing && run.endedAt && (
        <Checkbox label="Start what this task held up" checked={resume} onChange={setResume} />
      )}
      {outdated && (
        <Checkbox
          label={`Use the job’s latest version, ${run.job.version}`}
          checked={useLatestVersion}
          onChange={setUseLatest}
        />
      )}
      {forcing && (
        <details open={Boolean(problem) || undefined}>
          <summary className="w-fit text-muted hover:text-ink">Supply an output for later tasks</summary>
          <Field
            name="output"
            label="Output"
            hint="JSON. Without it, they read what the failed attempt left."
            className="mt-2"
          >
            <Textarea
              className="font-mono"
              placeholder={'{"rows": 0}'}
              value={outputText}
              onChange={({ target }) => setOutputText(target.value)}
            />
          </Field>
        </details>
      )}
    </FormDialog>
  );
}
