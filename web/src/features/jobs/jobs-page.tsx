'use client';

import { SearchX, Workflow } from 'lucide-react';
import { useState } from 'react';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { cursorOf, refetch } from '@/client/refetch';
import { useEvents } from '@/client/use-events';
import { usePages } from '@/client/use-pages';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { RunStrip, STRIP_LENGTH } from '@/features/runs/run-strip';
import { RunBadge, RunSummary } from '@/features/runs/run-summary';
import { Badge } from '@/ui/badge';
import { Button } from '@/ui/button';
import { SearchInput, Select, Switch } from '@/ui/inputs';
import { PageHeader, Toolbar } from '@/ui/page';
import { EmptyState } from '@/ui/states';
import { Table } from '@/ui/table';
import { setPaused } from './actions';
import { BulkActions } from './bulk-actions';
import { NewJobButtons } from './new-job-buttons';
import { RunButton } from './run-button';
import { JobSchedule, NextFire, ScheduleInWords } from './schedule';
import { useJobEvents } from './use-job-events';

const JobsQuery = graphql(
  `
  query Jobs($workspace: String!, $after: String, $search: String, $tag: String, $owner: String, $paused: Boolean, $runs: Int!) {
    workspace(slug: $workspace) {
      eventCursor
      jobs(after: $after, search: $search, tag: $tag, owner: $owner, paused: $paused) {
        nodes { name owner tags ...JobSchedule lastRun { ...RunSummary } recentRuns(first: $runs, regular: true) { ...RunSummary } }
        pageInfo { endCursor hasNextPage }
      }
    }
  }`,
  [JobSchedule, RunSummary],
);

const JobTags = graphql(`query JobTags($workspace: String!) { workspace(slug: $workspace) { jobTags } }`);

const JobOfChangedRun = graphql(`
  subscription JobOfChangedRun($workspace: String!, $after: String) {
    runStatus(workspace: $workspace, after: $after) { cursor run { id job { id name } } }
  }
`);

const NO_FILTER = { search: '', tag: '', show: '' };
const SHOWN = [
  { value: '', label: 'All jobs' },
  { value: 'mine', label: 'Owned by me' },
  { value: 'active', label: 'Active' },
  { value: 'paused', label: 'Paused' },
];

export function JobsPage() {
  const { workspace, href, lacks, me } = useWorkspace();
  const [{ search, tag, show }, change] = useUrlState(NO_FILTER);
  const [chosen, setChosen] = useState<string[]>([]);
  const [{ data: tagged }] = useQuery({ query: JobTags, variables: { workspace } });
  const tags = tagged?.workspace.jobTags ?? [];
  const filter = {
    search,
    tag,
    owner: show === 'mine' ? me.email : null,
    paused: { active: false, paused: true }[show],
  };
  const list = usePages(JobsQuery, { workspace, ...filter, runs: STRIP_LENGTH }, (data) => data.workspace.jobs);
  const shown = new Set(list.rows?.map(({ name }) => name));
  const selected = chosen.filter((name) => shown.has(name));

  useJobEvents(workspace, list);
  useEvents(JobOfChangedRun, {
    variables: { workspace },
    cursor: cursorOf(list),
    every: 1000,
    onEvent: ({ runStatus }) => shown.has(runStatus.run.job.name) && refetch(JobsQuery),
  });

  const empty =
    search || tag || show ? (
      <EmptyState
        icon={SearchX}
        title="No job matches"
        action={<Button onClick={() => change(NO_FILTER)}>Clear filters</Button>}
      />
    ) : (
      <EmptyState icon={Workflow} title="No jobs yet" action={<NewJobButtons />}>
        A job is a few lines of YAML: what to run, in which order, and when. The editor has templates to start from.
      </EmptyState>
    );

  return (
    <>
      <PageHeader title="Jobs">
        <NewJobButtons />
      </PageHeader>
      <Toolbar>
        <SearchInput label="Search jobs" value={search} onChange={(search) => change({ search }, 'replace')} />
        <Select aria-label="Show" options={SHOWN} value={show} onChange={(show) => change({ show })} />
        {tags.length > 0 && (
          <Select
            aria-label="Tag"
            options={['', ...tags].map((value) => ({ value, label: value || 'Any tag' }))}
            value={tag}
            onChange={(tag) => change({ tag })}
          />
        )}
      </Toolbar>
      <Table
        label="Jobs"
        list={list}
        rowHeight={56}
        rowKey={({ name }) => name}
        rowHref={({ name }) => href('/job', { name })}
        selection={{
          keys: selected,
          onChange: setChosen,
          actions: <BulkActions jobs={selected} onDone={() => setChosen([])} />,
        }}
        empty={empty}
        columns={[
          {
            header: 'Job',
            width: '5fr',
            cell: (job) => (
              <>
                <span className="flex items-center gap-1.5">
                  <span className="truncate font-medium">{job.name}</span>
                  {job.tags.slice(0, 2).map((name) => (
                    <Badge key={name} className="h-4.5! max-xl:hidden">
                      {name}
                    </Badge>
                  ))}
                </span>
                <span className="block truncate text-muted text-xs">
                  <ScheduleInWords job={job} />
                </span>
              </>
            ),
          },
          {
            header: 'Last run',
            width: '120px',
            cell: ({ lastRun }) => (lastRun ? <RunBadge run={lastRun} /> : <span className="text-muted">Never</span>),
          },
          { header: 'Recent runs', width: '116px', wideOnly: true, cell: (job) => <RunStrip runs={job.recentRuns} /> },
          { header: 'Next', width: '76px', wideOnly: true, cell: (job) => <NextFire job={job} /> },
          {
            header: 'Owner',
            width: '2fr',
            wideOnly: true,
            cell: ({ owner }) => <span className="text-muted">{owner ?? '–'}</span>,
          },
          {
            header: 'Active',
            width: '40px',
            wideOnly: true,
            cell: ({ name, paused }) => (
              <Switch
                label={`${name} is active`}
                hideLabel
                checked={!paused}
                disabledReason={lacks('operate')}
                onChange={(on) => setPaused(workspace, [name], !on)}
              />
            ),
          },
          {
            header: 'Run',
            hideHeader: true,
            width: '28px',
            cell: ({ name, grace }) => (
              <RunButton job={name} heartbeat={grace !== null} variant="ghost" size="small" label={`Run ${name}`} />
            ),
          },
        ]}
      />
    </>
  );
}
