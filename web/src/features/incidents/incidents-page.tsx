'use client';

import { CircleCheck, Siren } from 'lucide-react';
import { graphql } from '@/client/graphql';
import { usePages } from '@/client/use-pages';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { JobPicker } from '@/features/jobs/job-picker';
import { EVENTS } from '@/features/records/record';
import { Button, LinkButton } from '@/ui/button';
import { Select } from '@/ui/inputs';
import { PageHeader, Toolbar } from '@/ui/page';
import { EmptyState } from '@/ui/states';
import { type Column, Table } from '@/ui/table';
import { Elapsed, Time } from '@/ui/time';
import { AcknowledgeButton } from './acknowledge-button';
import { type Incident, IncidentBadge, IncidentFields } from './incident';
import { IncidentPage } from './incident-page';
import { useIncidentChanges } from './use-incident-changes';

const Incidents = graphql(
  `query Incidents($workspace: String!, $after: String, $job: String, $open: Boolean) {
    workspace(slug: $workspace) {
      eventCursor
      incidents(after: $after, job: $job, open: $open) { nodes { ...IncidentFields } pageInfo { endCursor hasNextPage } }
    }
  }`,
  [IncidentFields],
);

const SHOWN = [
  { value: '', label: 'Open' },
  { value: 'closed', label: 'Closed' },
  { value: 'all', label: 'All' },
];

const COLUMNS: Column<Incident>[] = [
  {
    header: 'Incident',
    width: '5fr',
    cell: ({ job, summary, ruleName }) => (
      <>
        <span className="block truncate font-medium">
          {job.name} <span className="font-normal text-muted lg:hidden">· {ruleName}</span>
        </span>
        <span className="block truncate text-muted text-xs">{summary}</span>
      </>
    ),
  },
  { header: 'State', width: '120px', cell: (incident) => <IncidentBadge incident={incident} /> },
  {
    header: 'Rule',
    width: '2fr',
    wideOnly: true,
    cell: ({ ruleName, type }) => (
      <>
        <span className="block truncate">{ruleName}</span>
        <span className="block text-muted text-xs">{EVENTS[type]}</span>
      </>
    ),
  },
  {
    header: 'Times',
    width: '44px',
    wideOnly: true,
    align: 'end',
    cell: ({ failureCount }) => failureCount.toLocaleString(),
  },
  { header: 'Opened', width: '120px', wideOnly: true, cell: ({ openedAt }) => <Time at={openedAt} /> },
  {
    header: 'Lasted',
    width: '64px',
    wideOnly: true,
    cell: ({ openedAt, closedAt }) => <Elapsed from={openedAt} to={closedAt} />,
  },
  {
    header: 'Acknowledge',
    hideHeader: true,
    width: '124px',
    wideOnly: true,
    align: 'end',
    cell: (incident) => <AcknowledgeButton incident={incident} />,
  },
];

function IncidentList() {
  const { workspace, href } = useWorkspace();
  const [{ job, show }, change] = useUrlState({ job: '', show: '' });
  const open = show === 'all' ? null : show !== 'closed';
  const list = usePages(Incidents, { workspace, job: job || null, open }, (data) => data.workspace.incidents);
  useIncidentChanges(list);

  const empty = open ? (
    <EmptyState
      icon={CircleCheck}
      title="No open incidents"
      action={<Button onClick={() => change({ show: 'closed' })}>See closed ones</Button>}
    >
      One opens when a rule sees a run fail, wait for a person, run late or wait too long.
    </EmptyState>
  ) : (
    <EmptyState
      icon={Siren}
      title="No incidents here"
      action={<LinkButton href={href('/rules', { job })}>See the rules</LinkButton>}
    >
      Rules open them, so check that one covers each job that matters.
    </EmptyState>
  );
  return (
    <>
      <PageHeader title="Incidents" />
      <Toolbar>
        <Select aria-label="Show" options={SHOWN} value={show} onChange={(show) => change({ show })} />
        <JobPicker value={job} onChange={(job) => change({ job })} />
      </Toolbar>
      <Table
        label="Incidents"
        list={list}
        columns={COLUMNS}
        rowHeight={56}
        rowKey={({ id }) => id}
        rowHref={({ id }) => href('/incidents', { id })}
        empty={empty}
      />
    </>
  );
}

export function IncidentsPage() {
  const [{ id }] = useUrlState({ id: '' });
  return id ? <IncidentPage key={id} id={id} /> : <IncidentList />;
}
