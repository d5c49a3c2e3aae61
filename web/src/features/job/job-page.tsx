'use client';

import { CirclePause, Pencil, SearchX } from 'lucide-react';
import dynamic from 'next/dynamic';
import Link from 'next/link';
import { useQuery } from 'urql';
import { graphql, type ResultOf } from '@/client/graphql';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { setPaused } from '@/features/jobs/actions';
import { RunButton } from '@/features/jobs/run-button';
import { JobSchedule, NextFire, ScheduleInWords } from '@/features/jobs/schedule';
import { useJobEvents } from '@/features/jobs/use-job-events';
import { RunsTable } from '@/features/runs/runs-table';
import { useRunEvents } from '@/features/runs/use-run-events';
import { Badge } from '@/ui/badge';
import { CopyButton, LinkButton } from '@/ui/button';
import { Switch } from '@/ui/inputs';
import { Facts, PageHeader } from '@/ui/page';
import { Callout, EmptyState, Loaded, LoadingState } from '@/ui/states';
import { Tabs } from '@/ui/tabs';
import { GridTab } from './grid-tab';
import { JobMenu } from './job-menu';
import { TrendTab } from './trend-tab';

const VersionsTab = dynamic(() => import('./versions-tab').then((loaded) => loaded.VersionsTab), {
  loading: LoadingState,
});
const JobRules = dynamic(() => import('@/features/rules/job-rules').then((loaded) => loaded.JobRules), {
  loading: LoadingState,
});
const GraphTab = dynamic(() => import('./graph-tab').then((loaded) => loaded.GraphTab), { loading: LoadingState });

const JobQuery = graphql(
  `
  query Job($workspace: String!, $name: String!, $editor: Boolean!) {
    workspace(slug: $workspace) {
      eventCursor
      job(name: $name) { name version description owner tags pingUrl @include(if: $editor) downstream { id name } ...JobSchedule }
    }
  }`,
  [JobSchedule],
);

type Job = NonNullable<ResultOf<typeof JobQuery>['workspace']['job']>;

function JobFacts({ job }: { job: Job }) {
  const { href } = useWorkspace();
  const links = (jobs: { name: string }[]) =>
    jobs.length > 0 && (
      <span className="flex flex-wrap gap-x-2">
        {jobs.map(({ name }) => (
          <Link key={name} href={href('/job', { name })} prefetch={false} className="link">
            {name}
          </Link>
        ))}
      </span>
    );
  return (
    <div className="flex shrink-0 flex-col gap-3 border-b px-4 py-3 md:px-5">
      {job.description && <p className="line-clamp-3 whitespace-pre-line wrap-anywhere">{job.description}</p>}
      {job.scheduleError && (
        <Callout tone="bad">Its schedule is set aside until the job is saved again. {job.scheduleError}</Callout>
      )}
      <Facts
        facts={{
          Schedule: <ScheduleInWords job={job} />,
          'Time zone': job.schedule && job.timezone,
          Next: job.schedule && <NextFire job={job} />,
          Owner: job.owner ?? 'Nobody',
          Upstream: links(job.upstream),
          Downstream: links(job.downstream),
          Tags: job.tags.length > 0 && job.tags.join(', '),
        }}
      />
      {job.pingUrl && (
        <div>
          <p className="text-muted text-xs">Ping URL: call it when the job has run, or add /start or /fail</p>
          <p className="flex items-center gap-1">
            <code className="font-mono text-xs wrap-anywhere">{job.pingUrl}</code>
            <CopyButton text={job.pingUrl} label="Copy the ping URL" />
          </p>
        </div>
      )}
    </div>
  );
}

function JobView({ job }: { job: Job }) {
  const { workspace, href, lacks } = useWorkspace();
  const [{ tab }, change] = useUrlState({ tab: '' });
  const { name } = job;
  const heartbeat = job.grace !== null;

  return (
    <>
      <PageHeader
        title={name}
        trail={[{ label: 'Jobs', href: href('/jobs') }]}
        badge={
          job.paused && (
            <Badge tone="warn" icon={CirclePause}>
              Paused
            </Badge>
          )
        }
      >
        <span className="mr-2">
          <Switch
            label="Active"
            checked={!job.paused}
            disabledReason={lacks('operate')}
            onChange={(on) => setPaused(workspace, [name], !on)}
          />
        </span>
        <LinkButton href={href('/editor', { job: name })} icon={Pencil} disabledReason={lacks('edit')}>
          Edit
        </LinkButton>
        <RunButton job={name} heartbeat={heartbeat} variant="primary">
          Run
        </RunButton>
        <JobMenu job={name} zone={job.timezone} heartbeat={heartbeat} />
      </PageHeader>
      <JobFacts job={job} />
      <Tabs
        label="Job details"
        className="max-md:min-h-96"
        value={tab}
        onChange={(tab) => change({ tab })}
        tabs={[
          { value: 'grid', label: 'Grid', content: <GridTab job={name} /> },
          {
            value: 'runs',
            label: 'Runs',
            content: (
              <RunsTable
                filter={{ job: name }}
                empty={{
                  title: 'This job has not run yet',
                  advice: 'A run appears here once you start it, or a schedule or a ping does.',
                }}
              />
            ),
          },
          { value: 'graph', label: 'Graph', content: <GraphTab job={name} version={job.version} /> },
          { value: 'rules', label: 'Rules', content: <JobRules job={name} /> },
          { value: 'trend', label: 'Trend', content: <TrendTab job={name} /> },
          {
            value: 'versions',
            label: 'Versions',
            count: job.version,
            content: <VersionsTab job={name} current={job.version} />,
          },
        ]}
      />
    </>
  );
}

function LoadedJob({ name }: { name: string }) {
  const { workspace, href, lacks } = useWorkspace();
  const [reading] = useQuery({ query: JobQuery, variables: { workspace, name, editor: !lacks('edit') } });
  const job = reading.data?.workspace.job;
  useJobEvents(workspace, reading);
  // A run that starts on schedule moves the next fire time.
  useRunEvents(job ? reading : undefined, { job: name, every: 2000 });
  if (job) return <JobView job={job} />;
  return (
    <>
      <PageHeader title={name || 'Job'} trail={[{ label: 'Jobs', href: href('/jobs') }]} />
      <Loaded reading={reading}>
        {() => (
          <EmptyState
            icon={SearchX}
            title="There is no such job"
            action={<LinkButton href={href('/jobs')}>Go to jobs</LinkButton>}
          >
            It may have been deleted, or be a draft that was tested and never saved.
          </EmptyState>
        )}
      </Loaded>
    </>
  );
}

export function JobPage() {
  const [{ name }] = useUrlState({ name: '' });
  return <LoadedJob key={name} name={name} />;
}
