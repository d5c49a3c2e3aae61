'use client';

import { ChartColumn } from 'lucide-react';
import { useQuery } from 'urql';
import { graphql } from '@/client/graphql';
import { useUrlState } from '@/client/use-url-state';
import { useWorkspace } from '@/client/workspace';
import { lookOf } from '@/features/runs/run-summary';
import { useRunEvents } from '@/features/runs/use-run-events';
import type { Tone } from '@/ui/badge';
import { BarChart } from '@/ui/bar-chart';
import { formatInstant, HOUR, MINUTE } from '@/ui/format';
import { Select } from '@/ui/inputs';
import { Card } from '@/ui/page';
import { STATES, StateIcon } from '@/ui/state-badge';
import { EmptyState, Loaded } from '@/ui/states';
import { useNow } from '@/ui/time';

const ActivityQuery = graphql(`
  query Activity($workspace: String!, $from: DateTime!, $step: Duration!, $steps: Int!) {
    workspace(slug: $workspace) {
      eventCursor
      runsOverTime(from: $from, step: $step, steps: $steps) {
        from to counts { state forced count } taskCounts { state count }
      }
    }
  }
`);

const PERIODS = [
  { value: '', label: 'Last 24 hours', step: HOUR, steps: 24, ticks: 'clock' },
  { value: '1h', label: 'Last hour', step: 2 * MINUTE, steps: 30, ticks: 'clock' },
  { value: '7d', label: 'Last 7 days', step: 6 * HOUR, steps: 28, ticks: 'day' },
] as const;

const SERIES: { tone: Tone; label: string }[] = [
  { tone: 'bad', label: 'Failed' },
  { tone: 'warn', label: 'Blocked or paused' },
  { tone: 'forced', label: 'Forced' },
  { tone: 'good', label: 'Success' },
  { tone: 'busy', label: 'Running' },
  { tone: 'neutral', label: 'Other' },
];

/** The start of the step that holds `now`, by the local clock. */
function stepStart(now: number, step: number) {
  const local = now - new Date(now).getTimezoneOffset() * MINUTE;
  return now - (local % step);
}

export function Activity() {
  const { workspace, href } = useWorkspace();
  const [{ period }, change] = useUrlState({ period: '' });
  const { step, steps, ticks } = PERIODS.find(({ value }) => value === period) ?? PERIODS[0];
  const from = useNow((now) => new Date(stepStart(now, step) - (steps - 1) * step).toISOString());
  const [reading] = useQuery({ query: ActivityQuery, variables: { workspace, from, step: `${step}ms`, steps } });
  useRunEvents(reading, { every: 3000 });

  const periods = reading.data?.workspace.runsOverTime ?? [];
  const tasks = (periods[0]?.taskCounts ?? []).map(({ state }, i) => ({
    state,
    count: periods.reduce((sum, { taskCounts }) => sum + (taskCounts[i]?.count ?? 0), 0),
  }));
  const bars = periods.map(({ from, to, counts }, i) => {
    const parts = SERIES.map((series) => ({
      ...series,
      value: counts.filter((one) => lookOf(one).tone === series.tone).reduce((sum, one) => sum + one.count, 0),
    }));
    const words = parts.filter(({ value }) => value > 0).map(({ label, value }) => `${value} ${label.toLowerCase()}`);
    return {
      key: from,
      description: `From ${formatInstant(from)}: ${words.join(', ') || 'no runs'}`,
      href: href('/runs', { from, to }),
      tick: i % Math.ceil(steps / 4) === 0 ? formatInstant(from, ticks) : undefined,
      parts,
    };
  });
  const totals = SERIES.map((series, i) => ({
    ...series,
    total: bars.reduce((sum, { parts }) => sum + (parts[i]?.value ?? 0), 0),
  }));

  return (
    <div className="grid gap-5 lg:grid-cols-3">
      <Card
        title="Runs over time"
        className="lg:col-span-2"
        action={
          <Select
            aria-label="Period"
            options={PERIODS}
            value={period}
            onChange={(period) => change({ period }, 'replace')}
            className="-my-1"
          />
        }
      >
        <Loaded reading={reading}>
          {() =>
            totals.some(({ total }) => total > 0) ? (
              <>
                <ul className="flex flex-wrap gap-x-5 gap-y-1">
                  {totals.map(
                    ({ tone, label, total }) =>
                      total > 0 && (
                        <li key={tone} className="flex items-center gap-1.5 text-muted">
                          <span data-tone={tone} className="swatch size-2.5 rounded-xs" />
                          {label} <span className="font-medium text-ink">{total.toLocaleString()}</span>
                        </li>
                      ),
                  )}
                </ul>
                <BarChart
                  label="Runs by when they were created"
                  bars={bars}
                  format={(value) => value.toLocaleString()}
                />
              </>
            ) : (
              <EmptyState icon={ChartColumn} title="No runs in this period">
                Start a job, or choose a longer period.
              </EmptyState>
            )
          }
        </Loaded>
      </Card>
      <Card title="Tasks by state" flush>
        <Loaded reading={reading}>
          {() => (
            <dl className="px-4 py-2">
              {tasks.map(({ state, count }) => (
                <div
                  key={state}
                  className={`flex h-6.5 items-center justify-between ${count === 0 ? 'text-muted' : ''}`}
                >
                  <dt className="flex items-center gap-2">
                    <StateIcon
                      state={state}
                      className={`size-3.5 ${count === 0 ? 'animate-none! opacity-50 grayscale' : ''}`}
                    />
                    {STATES[state].label}
                  </dt>
                  <dd className={count > 0 ? 'font-medium' : undefined}>{count.toLocaleString()}</dd>
                </div>
              ))}
            </dl>
          )}
        </Loaded>
      </Card>
    </div>
  );
}
