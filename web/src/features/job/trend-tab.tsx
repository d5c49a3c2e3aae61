'use client';

import { ChartColumn } from 'lucide-react';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';
import { describeRun, durationOf, lookOf, RunSummary } from '@/features/runs/run-summary';
import { useRunEvents } from '@/features/runs/use-run-events';
import { BarChart } from '@/ui/bar-chart';
import { count, formatDuration, formatInstant, formatRound, HOUR, MINUTE, SECOND } from '@/ui/format';
import { Card, Facts, PageBody } from '@/ui/page';
import { EmptyState, Loaded } from '@/ui/states';

const TrendQuery = graphql(
  `
  query Trend($workspace: String!, $job: String!) {
    workspace(slug: $workspace) { eventCursor job(name: $job) { id recentRuns(first: 100, regular: true) { ...RunSummary } } }
  }`,
  [RunSummary],
);

function Trend({ runs }: { runs: (RunSummary & { took: number })[] }) {
  const { href } = useWorkspace();
  const sorted = runs.map(({ took }) => took).sort((a, b) => a - b);
  const percentile = (share: number) => sorted[Math.ceil(share * sorted.length) - 1] ?? 0;
  // The axis gets round numbers in this unit.
  const unit = [HOUR, MINUTE, SECOND].find((one) => percentile(1) > one) ?? 1;
  const slots = Math.max(runs.length, 30);

  return (
    <PageBody>
      <Card
        title="Duration"
        className="md:h-112"
        description={`The last ${count(runs.length, 'finished run')}, oldest first`}
      >
        <Facts
          facts={{
            Median: formatDuration(percentile(0.5)),
            '95th percentile': formatDuration(percentile(0.95)),
            Longest: formatDuration(percentile(1)),
            Succeeded: `${runs.filter(({ state }) => state === 'SUCCESS').length} of ${runs.length}`,
          }}
        />
        <BarChart
          label="Duration of each run"
          slots={slots}
          format={(value) => formatRound(value * unit)}
          bars={runs.map((run, i) => ({
            key: run.id,
            description: describeRun(run),
            href: href('/run', { id: run.id }),
            tick:
              i % Math.ceil(slots / 3) === 0
                ? `${formatInstant(run.createdAt, 'day')}, ${formatInstant(run.createdAt, 'clock')}`
                : undefined,
            parts: [{ tone: lookOf(run).tone, value: Math.max(run.took, 1) / unit }],
          }))}
        />
      </Card>
    </PageBody>
  );
}

export function TrendTab({ job }: { job: string }) {
  const { workspace } = useWorkspace();
  const [reading] = useQuery({ query: TrendQuery, variables: { workspace, job } });
  useRunEvents(reading, { job });
  const runs = (reading.data?.workspace.job?.recentRuns ?? []).toReversed().flatMap((run) => {
    const took = durationOf(run);
    return took === null ? [] : { ...run, took };
  });

  return (
    <Loaded reading={reading}>
      {() =>
        runs.length > 0 ? (
          <Trend runs={runs} />
        ) : (
          <EmptyState icon={ChartColumn} title="No run has finished yet">
            Once some have, this shows whether the job is getting slower.
          </EmptyState>
        )
      }
    </Loaded>
  );
}
