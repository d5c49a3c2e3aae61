import type { NotificationType, Outcome } from '@belfry/db';
import { HOUR, MINUTE } from '../../definition/duration';
import { groupBy } from '../../runtime/by-key';
import type { JobFacts, Rule, Silence } from './types';

/** How long a continuous job has to run before it counts as up again. */
export const STAYED_UP = 60_000;

/** What one job's rules may lead to in all, and its open holds and backfills too. It bounds the size of one decision. */
export const MOST_DESTINATIONS = 10_000;

export function outcomeOf(type: NotificationType): Outcome | null {
  if (type === 'CANCEL' || type === 'MODIFIED') return null;
  return type === 'SUCCESS' || type === 'RERUN' ? 'SUCCESS' : 'FAILURE';
}

export const hasIncidents = (type: NotificationType) => outcomeOf(type) === 'FAILURE';
export const repeatAfterOf = (rule: Rule) => rule.repeatAfter ?? 4 * HOUR;
export const waitingForOf = (rule: Pick<Rule, 'waitingFor'>) => rule.waitingFor ?? 10 * MINUTE;
export const intervalOf = (rule: Rule) => (rule.minIntervalMinutes ?? 0) * MINUTE;

export const ruleCovers = (rule: Pick<Rule, 'jobId'>, jobId: string) => rule.jobId === null || rule.jobId === jobId;

/** Finds the rules that cover a job, without going through those of other jobs. */
export function coveringRules<R extends Pick<Rule, 'jobId'>>(rules: readonly R[]) {
  const byJob = groupBy(rules, ({ jobId }) => jobId);
  return (jobId: string) => [...(byJob.get(null) ?? []), ...(byJob.get(jobId) ?? [])];
}

export const silenceCovers = ({ jobs, tags }: Pick<Silence, 'jobs' | 'tags'>, job: Pick<JobFacts, 'name' | 'tags'>) =>
  (jobs.length === 0 && tags.length === 0) || jobs.includes(job.name) || tags.some((tag) => job.tags.includes(tag));

/** Of the silences in force at that instant, the one that lasts longest. */
export function silenceAt(silences: readonly Silence[], instant: number): Silence | undefined {
  let longest: Silence | undefined;
  for (const silence of silences)
    if (silence.startsAt <= instant && instant < silence.endsAt && silence.endsAt > (longest?.endsAt ?? 0))
      longest = silence;
  return longest;
}

/** Formats an instant for a record's reason. */
export const when = (instant: number) => `${new Date(instant).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
