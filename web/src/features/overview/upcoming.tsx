'use client';

import { CalendarClock } from 'lucide-react';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { JobSchedule, NextFire, ScheduleInWords } from '@/features/jobs/schedule';
import { useJobEvents } from '@/features/jobs/use-job-events';
import { RunStrip, STRIP_LENGTH } from '@/features/runs/run-strip';
import { RunSummary } from '@/features/runs/run-summary';
import { useRunEvents } from '@/features/runs/use-run-events';
import { Card } from '@/ui/page';
import { EmptyState } from '@/ui/states';
import { Table } from '@/ui/table';

const UpcomingQuery = graphql(
  `
  query Upcoming($workspace: String!, $runs: Int!) {
    workspace(slug: $workspace) {
      eventCursor
      upcomingJobs(first: 6) { name ...JobSchedule recentRuns(first: $runs, regular: true) { ...RunSummary } }
    }
  }`,
  [JobSchedule, RunSummary],
);

export function Upcoming() {
  const { workspace, href } = useWorkspace();
  const [reading] = useQuery({ query: UpcomingQuery, variables: { workspace, runs: STRIP_LENGTH } });
  useJobEvents(workspace, reading);
  useRunEvents(reading, { every: 2000 });
  return (
    <Card title="Fires next" flush>
      <Table
        label="Fires next"
        list={{ ...reading, rows: reading.data?.workspace.upcomingJobs }}
        rowHeight={40}
        rowKey={({ name }) => name}
        rowHref={({ name }) => href('/job', { name })}
        empty={
          <EmptyState icon={CalendarClock} title="Nothing is scheduled">
            Give a job a schedule in the editor, or resume one that is paused.
          </EmptyState>
        }
        columns={[
          { header: 'Job', cell: ({ name }) => <span className="font-medium">{name}</span> },
          {
            header: 'Schedule',
            width: '2fr',
            wideOnly: true,
            cell: (job) => (
              <span className="text-muted">
                <ScheduleInWords job={job} />
              </span>
            ),
          },
          { header: 'Recent runs', width: '116px', cell: (job) => <RunStrip runs={job.recentRuns} /> },
          { header: 'Next', width: '64px', align: 'end', cell: (job) => <NextFire job={job} /> },
        ]}
      />
    </Card>
  );
}
