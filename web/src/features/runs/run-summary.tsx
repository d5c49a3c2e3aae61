import { FlaskConical, Gavel } from 'lucide-react';
import { type FragmentOf, graphql } from '@/client/graphql';
import { Badge } from '@/ui/badge';
import { formatDuration, formatInstant } from '@/ui/format';
import { STATES, StateBadge } from '@/ui/state-badge';

export const RunSummary = graphql(`
  fragment RunSummary on Run { id version state trigger forced createdAt startedAt endedAt }
`);

export type RunSummary = FragmentOf<typeof RunSummary>;
type Outcome = Pick<RunSummary, 'state' | 'forced'>;

/** A run that succeeded only because someone forced a task is drawn as forced. */
export const lookOf = ({ state, forced }: Outcome) => STATES[forced && state === 'SUCCESS' ? 'FORCED_SUCCESS' : state];

export function RunBadge({ run }: { run: Outcome }) {
  if (!run.forced || run.state !== 'SUCCESS') return <StateBadge state={run.state} />;
  return (
    <Badge tone="forced" icon={Gavel}>
      Success, forced
    </Badge>
  );
}

/** An id starts with its time, so it is the end that tells two runs apart. */
export const shortId = (id: string) => id.slice(-8);

export const TestBadge = ({ run }: { run: Pick<RunSummary, 'trigger'> }) =>
  run.trigger === 'TEST' && <Badge icon={FlaskConical}>Test</Badge>;

export const RunName = ({ run }: { run: Pick<RunSummary, 'id' | 'trigger'> & { job: { name: string } } }) => (
  <>
    <span className="mr-2 font-medium">{run.job.name}</span>
    <span className="mr-2 font-mono text-muted text-xs max-lg:hidden">{shortId(run.id)}</span>
    <TestBadge run={run} />
  </>
);

export const durationOf = ({ startedAt, endedAt }: RunSummary) =>
  startedAt && endedAt ? Date.parse(endedAt) - Date.parse(startedAt) : null;

export function describeRun(run: RunSummary) {
  const took = durationOf(run);
  const parts = [run.trigger === 'TEST' && 'Test', lookOf(run).label, formatInstant(run.createdAt)];
  return [...parts, took !== null && formatDuration(took)].filter(Boolean).join(' · ');
}

export const TRIGGERS: Record<RunSummary['trigger'], string> = {
  SCHEDULE: 'Schedule',
  MANUAL: 'By hand',
  UPSTREAM: 'Upstream job',
  PARENT: 'Parent run',
  BACKFILL: 'Backfill',
  TEST: 'Test',
  PING: 'Ping',
};
