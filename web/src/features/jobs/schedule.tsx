import { type FragmentOf, graphql } from '@/client/graphql';
import { Badge } from '@/ui/badge';
import { Time } from '@/ui/time';
import { Tooltip } from '@/ui/tooltip';

export const JobSchedule = graphql(`
  fragment JobSchedule on Job {
    id schedule scheduleInWords scheduleError timezone continuous grace paused nextFireAt upstream { id name }
  }
`);

type Scheduled = { job: FragmentOf<typeof JobSchedule> };

export function ScheduleInWords({ job }: Scheduled) {
  const after = job.upstream.length > 0 && `after ${job.upstream.map(({ name }) => name).join(', ')}`;
  const words = [job.scheduleInWords, job.continuous && 'always on', after, job.grace && `by ping, ${job.grace} grace`]
    .filter(Boolean)
    .join(', ');
  return (
    <Tooltip content={job.schedule && `${job.schedule} in ${job.timezone}`}>
      <span>{words ? words.charAt(0).toUpperCase() + words.slice(1) : 'By hand'}</span>
    </Tooltip>
  );
}

export function NextFire({ job }: Scheduled) {
  if (job.scheduleError) return <Badge tone="bad">Set aside</Badge>;
  if (job.paused) return <Badge tone="warn">Paused</Badge>;
  return <Time at={job.nextFireAt} zone={job.timezone} relative />;
}
