'use client';

import { ArrowUp, ListChecks } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { graphql, type VariablesOf } from '@/client/graphql';
import { cursorOf, refetch } from '@/client/refetch';
import { useEvents } from '@/client/use-events';
import { usePages } from '@/client/use-pages';
import { useWorkspace } from '@/client/workspace';
import { Button } from '@/ui/button';
import { EmptyState } from '@/ui/states';
import { Table } from '@/ui/table';
import { Elapsed, Time } from '@/ui/time';
import { BulkControls } from './bulk-controls';
import { RunBadge, RunName, RunSummary, TRIGGERS } from './run-summary';

const RunsQuery = graphql(
  `
  query Runs(
    $workspace: String!, $after: String, $job: String, $states: [RunState!], $triggers: [RunTrigger!],
    $from: DateTime, $to: DateTime, $backfill: ID
  ) {
    workspace(slug: $workspace) {
      eventCursor
      runs(after: $after, job: $job, states: $states, triggers: $triggers, from: $from, to: $to, backfill: $backfill) {
        nodes { ...RunSummary reason scheduledFor job { id name timezone } }
        pageInfo { endCursor hasNextPage }
      }
    }
  }`,
  [RunSummary],
);

const RunChanges = graphql(
  `
  subscription RunChanges($workspace: String!, $job: String, $after: String) {
    runStatus(workspace: $workspace, job: $job, after: $after) { cursor run { ...RunSummary reason } }
  }`,
  [RunSummary],
);

type RunFilter = Omit<VariablesOf<typeof RunsQuery>, 'workspace' | 'after'>;

/**
 * A live list of runs. However many change, it is drawn once a second at most. While someone has scrolled on or is
 * choosing rows, the rows change in place and none comes or goes.
 */
export function RunsTable({
  filter,
  empty,
}: {
  filter: RunFilter;
  empty: { title: string; advice: string; action?: ReactNode };
}) {
  const { workspace, href } = useWorkspace();
  const list = usePages(RunsQuery, { workspace, ...filter }, (data) => data.workspace.runs);
  const [chosen, setChosen] = useState<string[]>([]);
  const [behind, setBehind] = useState(false);
  const [visit, setVisit] = useState(0);
  const selected = list.rows?.filter(({ id }) => chosen.includes(id)) ?? [];
  const holding = list.pageCount > 1 || selected.length > 0;

  useEvents(RunChanges, {
    variables: { workspace, job: filter.job },
    cursor: cursorOf(list),
    every: 1000,
    onEvent: () => setBehind(true),
  });
  useEffect(() => {
    if (!behind || holding) return;
    setBehind(false);
    refetch(RunsQuery);
  }, [behind, holding]);

  function showNewest() {
    list.dropLaterPages();
    setVisit(visit + 1);
  }

  return (
    <div className="relative flex min-h-0 grow flex-col">
      <Table
        key={visit}
        label="Runs"
        list={list}
        rowKey={(run) => run.id}
        rowHref={({ id }) => href('/run', { id })}
        selection={{
          keys: selected.map(({ id }) => id),
          onChange: setChosen,
          actions: <BulkControls runs={selected} onDone={() => setChosen([])} />,
        }}
        empty={
          <EmptyState icon={ListChecks} title={empty.title} action={empty.action}>
            {empty.advice}
          </EmptyState>
        }
        columns={[
          {
            header: 'Run',
            width: '3fr',
            cell: (run) => <RunName run={run} />,
          },
          { header: 'State', width: '120px', cell: (run) => <RunBadge run={run} /> },
          {
            header: 'Reason',
            width: '4fr',
            wideOnly: true,
            cell: ({ reason }) => (
              <span className="text-muted" title={reason ?? undefined}>
                {reason}
              </span>
            ),
          },
          {
            header: 'Trigger',
            width: '92px',
            wideOnly: true,
            cell: ({ trigger }) => <span className="text-muted">{TRIGGERS[trigger]}</span>,
          },
          {
            header: 'Created',
            width: '64px',
            align: 'end',
            cell: (run) => <Time at={run.createdAt} zone={run.job.timezone} relative />,
          },
          {
            header: 'Took',
            width: '64px',
            align: 'end',
            wideOnly: true,
            cell: (run) => <Elapsed from={run.startedAt} to={run.endedAt} />,
          },
        ]}
      />
      {behind && list.pageCount > 1 && selected.length === 0 && (
        <Button
          size="small"
          variant="primary"
          icon={ArrowUp}
          className="absolute top-10 left-1/2 z-20 -translate-x-1/2"
          onClick={showNewest}
        >
          Show the newest
        </Button>
      )}
    </div>
  );
}
