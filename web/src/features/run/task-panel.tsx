'use client';

import { Hand, Repeat } from 'lucide-react';
import type { ReactNode } from 'react';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { refetchFailed, useRefetchOn } from '@/client/refetch';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { holdOf } from '@/features/graph/task-node';
import { LogView } from '@/features/log/log-view';
import { Badge } from '@/ui/badge';
import { Button, CopyButton } from '@/ui/button';
import { Select } from '@/ui/inputs';
import { CodeBlock } from '@/ui/page';
import { STATES, StateBadge } from '@/ui/state-badge';
import { Callout, ErrorState } from '@/ui/states';
import { Tabs } from '@/ui/tabs';
import { Time } from '@/ui/time';
import { Attempt, Attempts } from './attempts';
import { ChildRuns } from './child-runs';
import { ControlButtons } from './control-buttons';
import type { Intent } from './control-dialog';
import { TaskDetails } from './task-details';
import type { LiveRun, LiveTask } from './use-live-run';

const TaskQuery = graphql(
  `
  query Task($workspace: String!, $run: ID!, $task: String!) {
    workspace(slug: $workspace) {
      run(id: $run) {
        id version
        task(name: $task) {
          id state reason output controls allowedControls retryAt
          hold { approvers expiresAt }
          attempts { ...Attempt }
        }
      }
    }
  }`,
  [Attempt],
);

const KINDS_WITHOUT_LOG = ['gate', 'job', 'wait'];

function Output({ output }: { output: unknown }) {
  if (output == null) return <p className="p-4 text-muted">This task has no output.</p>;
  const text = JSON.stringify(output, null, 2);
  return (
    <div className="relative p-4">
      <CodeBlock>{text}</CodeBlock>
      <span className="absolute top-5 right-5">
        <CopyButton text={text} label="Copy the output" />
      </span>
    </div>
  );
}

interface TaskPanelProps {
  run: LiveRun;
  task: LiveTask;
  onIntent(intent: Intent): void;
  /** More buttons, beside the tabs. */
  tools: ReactNode;
  onSelect(name: string): void;
}

export function TaskPanel({ run, task, onIntent, onSelect, tools }: TaskPanelProps) {
  const { workspace, lacks } = useWorkspace();
  const [url, change] = useUrlState({ task: '', panel: '', attempt: '' });
  const { name, state, kind, attemptCount } = task;
  const [reading] = useQuery({ query: TaskQuery, variables: { workspace, run: run.id, task: name } });
  useRefetchOn(`${state} ${attemptCount} ${run.state} ${kind === 'job' && run.version}`, TaskQuery);
  const details = reading.data?.workspace.run?.task;
  // The badge follows events and the buttons follow this reading, and either can be ahead.
  const seen = details && (reading.data?.workspace.run?.version ?? 0) > run.version ? details.state : state;
  const zone = run.job.timezone;
  const approvers = details?.hold?.approvers ?? [];
  const hold = holdOf(task);
  const hasLog = !KINDS_WITHOUT_LOG.includes(kind);
  const attempt = Math.min(Number.parseInt(url.attempt, 10) || attemptCount, attemptCount);
  const openLog = (number: number | string) => change({ task: name, panel: 'log', attempt: String(number) }, 'replace');

  const log =
    attemptCount === 0 ? (
      <p className="p-4 text-muted">There is no log, since this task has not run.</p>
    ) : (
      <LogView
        attempt={{ workspace, run: run.id, task: name, attempt }}
        running={state === 'RUNNING' && attempt === attemptCount}
      >
        {attemptCount > 1 && (
          <Select
            aria-label="Attempt"
            className="shrink-0"
            value={String(attempt)}
            onChange={openLog}
            options={Array.from({ length: attemptCount }, (_, i) => ({
              value: String(attemptCount - i),
              label: `Attempt ${attemptCount - i}`,
            }))}
          />
        )}
      </LogView>
    );

  return (
    <>
      <div className="flex shrink-0 flex-col gap-2.5 px-4 pt-3 pb-1">
        <div className="flex min-h-8 flex-wrap items-center justify-between gap-2.5">
          <div className="flex min-w-0 flex-wrap items-center gap-2">
            <h2 className="font-semibold text-base wrap-anywhere">{name}</h2>
            <StateBadge state={state} />
            {hold && <Badge icon={Hand}>{hold}</Badge>}
            {task.allowFailure && <Badge>May fail</Badge>}
          </div>
          <div className="flex flex-wrap gap-2 empty:hidden max-sm:w-full max-sm:*:first:grow">
            {details && (
              <ControlButtons
                of={details}
                approvers={approvers}
                onUse={(control) => onIntent({ control, task: name, expectedState: seen })}
              />
            )}
          </div>
        </div>
        {details?.reason && (
          <Callout tone={STATES[details.state].tone} icon={STATES[details.state].icon}>
            {details.reason}
            <span className="flex flex-wrap gap-x-3 text-muted text-xs">
              {approvers.length > 0 && <span>Approvers: {approvers.join(', ')}</span>}
              {details.hold?.expiresAt && (
                <span>
                  Rejects by itself <Time at={details.hold.expiresAt} zone={zone} relative />
                </span>
              )}
              {details.retryAt && (
                <span>
                  Next attempt <Time at={details.retryAt} zone={zone} relative />
                </span>
              )}
            </span>
          </Callout>
        )}
      </div>
      {reading.error ? (
        <ErrorState error={reading.error} retry={refetchFailed} />
      ) : (
        <Tabs
          label="Task details"
          value={url.panel}
          onChange={(panel) => change({ task: name, panel }, 'replace')}
          aside={
            <div className="flex">
              {run.endedAt && (
                <Button
                  variant="ghost"
                  size="small"
                  icon={Repeat}
                  disabledReason={lacks('operate')}
                  onClick={() => onIntent({ control: 'RERUN', task: name })}
                >
                  <span className="max-xl:sr-only">Rerun from here</span>
                </Button>
              )}
              {tools}
            </div>
          }
          tabs={[
            ...(hasLog ? [{ value: 'log', label: 'Log', content: log }] : []),
            ...(kind === 'job'
              ? [
                  {
                    value: 'children',
                    label: 'Child runs',
                    content: <ChildRuns run={run.id} version={run.version} task={name} />,
                  },
                ]
              : []),
            ...(hasLog || attemptCount > 0
              ? [
                  {
                    value: 'attempts',
                    label: 'Attempts',
                    count: attemptCount,
                    content: details && (
                      <Attempts attempts={details.attempts} zone={zone} onOpenLog={hasLog ? openLog : undefined} />
                    ),
                  },
                ]
              : []),
            { value: 'details', label: 'Details', content: <TaskDetails run={run} task={task} onSelect={onSelect} /> },
            { value: 'output', label: 'Output', content: details && <Output output={details.output} /> },
          ]}
        />
      )}
    </>
  );
}
