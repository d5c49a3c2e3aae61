'use client';

import clsx from 'clsx';
import { Maximize2, Minimize2, SearchX } from 'lucide-react';
import { useCallback, useRef, useState } from 'react';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useRefetchOn } from '@/client/refetch';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { TaskGraph } from '@/features/graph/task-graph';
import { RunNotifications } from '@/features/incidents/run-notifications';
import { RunBadge, shortId, TestBadge } from '@/features/runs/run-summary';
import { Button, LinkButton } from '@/ui/button';
import { CodeBlock, PageHeader } from '@/ui/page';
import { STATES, StateIcon } from '@/ui/state-badge';
import { EmptyState, Loaded } from '@/ui/states';
import { Tabs } from '@/ui/tabs';
import { ControlButtons } from './control-buttons';
import { ControlDialog, type Intent } from './control-dialog';
import { Intervention, Interventions } from './interventions';
import { RunFacts } from './run-facts';
import { TaskPanel } from './task-panel';
import { Timeline } from './timeline';
import { type LiveRun, useLiveRun } from './use-live-run';

const RunControls = graphql(
  `
  query RunControls($workspace: String!, $id: ID!) {
    workspace(slug: $workspace) { run(id: $id) { id controls allowedControls forecast { finishAt reason } interventions { ...Intervention } } }
  }`,
  [Intervention],
);

/** Until someone chooses a task, the page shows the one that needs them, or else the one that it showed before. */
function useTaskOfNote({ tasks }: LiveRun) {
  const shown = useRef<string>(undefined);
  const inState = (wanted: string) =>
    tasks.find(({ state, allowFailure }) => state === wanted && !(allowFailure && state === 'FAILED'));
  const task =
    inState('BLOCKED') ??
    inState('FAILED') ??
    inState('RETRY_WAIT') ??
    tasks.find(({ name }) => name === shown.current) ??
    inState('FORCED_SUCCESS') ??
    inState('RUNNING') ??
    tasks[0];
  shown.current = task?.name;
  return task;
}

function RunView({ run }: { run: LiveRun }) {
  const { workspace, href } = useWorkspace();
  const [url, change] = useUrlState({ task: '', attempt: '', tab: '', enlarge: '' });
  const [intent, setIntent] = useState<Intent>();
  const panel = useRef<HTMLElement>(null);
  const [reading] = useQuery({ query: RunControls, variables: { workspace, id: run.id } });
  useRefetchOn(run.version, RunControls);
  const details = reading.data?.workspace.run;
  const ofNote = useTaskOfNote(run);
  const task = run.tasks.find(({ name }) => name === url.task) ?? ofNote;
  const forced = run.tasks.some(({ state }) => state === 'FORCED_SUCCESS');

  // On a phone the task's own reason comes right under the run's.
  const taskSaysIt = run.reason?.includes(`"${task?.name}"`);

  const step = url.task ? 'replace' : 'push';
  const select = useCallback(
    (name: string) => {
      change({ task: name, attempt: '' }, step);
      panel.current?.scrollIntoView({ block: 'nearest', behavior: 'smooth' });
    },
    [change, step],
  );
  const enlarger = (part: 'graph' | 'task') => (
    <Button
      variant="ghost"
      size="small"
      className="max-lg:hidden"
      icon={url.enlarge === part ? Minimize2 : Maximize2}
      label={url.enlarge === part ? 'Show everything' : `Enlarge the ${part}`}
      onClick={() => change({ enlarge: url.enlarge === part ? '' : part }, 'replace')}
    />
  );

  return (
    <>
      <PageHeader
        title={`Run ${shortId(run.id)}`}
        trail={[{ label: run.job.name, href: href('/job', { name: run.job.name }) }]}
        badge={
          <>
            <RunBadge run={{ ...run, forced }} />
            <TestBadge run={run} />
          </>
        }
      >
        {details && <ControlButtons of={details} onUse={(control) => setIntent({ control })} />}
      </PageHeader>
      {run.reason && (
        <p
          data-tone={STATES[run.state].tone}
          className={clsx('flex shrink-0 gap-2 border-b bg-mark/8 px-4 py-2 md:px-5', taskSaysIt && 'max-lg:hidden')}
        >
          <StateIcon state={run.state} className="mt-0.5" />
          <span className="line-clamp-3 wrap-anywhere">{run.reason}</span>
        </p>
      )}
      <div
        className={clsx(
          'flex grow flex-col lg:grid lg:min-h-0 lg:grid-cols-[5fr_6fr]',
          url.enlarge === 'graph' ? 'grid-rows-[auto_1fr]' : 'grid-rows-[auto_auto_minmax(22rem,1fr)]',
        )}
      >
        <section
          ref={panel}
          aria-label="Task"
          className={clsx(
            'flex min-h-0 min-w-0 flex-col max-lg:border-b lg:row-start-3',
            { graph: 'lg:hidden', task: 'col-span-2' }[url.enlarge] ?? 'col-start-2 lg:border-l',
          )}
        >
          {task && (
            <TaskPanel
              key={task.name}
              run={run}
              task={task}
              onIntent={setIntent}
              onSelect={select}
              tools={enlarger('task')}
            />
          )}
        </section>
        <TaskGraph
          tasks={run.tasks}
          selected={task?.name}
          onSelect={select}
          tools={enlarger('graph')}
          className={clsx(
            'col-span-2 row-start-2 h-[clamp(11rem,var(--picture),32vh)] shrink-0 border-b',
            { graph: 'lg:h-auto lg:border-b-0', task: 'lg:hidden' }[url.enlarge],
          )}
        />
        <RunFacts
          run={run}
          forecast={details?.forecast}
          className="col-span-2 row-start-1 border-b px-4 py-2.5 md:px-5"
        />
        <Tabs
          label="Run details"
          className={clsx('row-start-3', url.enlarge && 'lg:hidden')}
          value={url.tab}
          onChange={(tab) => change({ tab }, 'replace')}
          tabs={[
            {
              value: 'timeline',
              label: 'Timeline',
              content: <Timeline run={run} selected={task?.name} onSelect={select} />,
            },
            {
              value: 'interventions',
              label: 'Interventions',
              count: details?.interventions.length,
              content: details && (
                <Interventions interventions={details.interventions} zone={run.job.timezone} onSelect={select} />
              ),
            },
            { value: 'notifications', label: 'Notifications', content: <RunNotifications runId={run.id} /> },
            {
              value: 'params',
              label: 'Params',
              content: <CodeBlock className="m-4">{JSON.stringify(run.params, null, 2)}</CodeBlock>,
            },
          ]}
        />
      </div>
      {intent && <ControlDialog run={run} intent={intent} onClose={() => setIntent(undefined)} />}
    </>
  );
}

function LoadedRun({ id }: { id: string }) {
  const { href } = useWorkspace();
  const { run, ...reading } = useLiveRun(id);
  if (run) return <RunView run={run} />;
  return (
    <>
      <PageHeader title="Run" trail={[{ label: 'Runs', href: href('/runs') }]} />
      <Loaded reading={reading}>
        {() => (
          <EmptyState
            icon={SearchX}
            title="There is no such run"
            action={<LinkButton href={href('/runs')}>Go to runs</LinkButton>}
          >
            It may belong to another workspace, or be too old to be kept.
          </EmptyState>
        )}
      </Loaded>
    </>
  );
}

export function RunPage() {
  const [{ id }] = useUrlState({ id: '' });
  return <LoadedRun key={id} id={id} />;
}
