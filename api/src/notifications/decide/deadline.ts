import { type Schedule, scheduleOf } from '../../definition/cron';
import { DAY } from '../../definition/duration';
import { isAtOrAfter, orderOf, type RunOrder } from '../../runs/health';
import type { RunFacts } from './cause';
import { when } from './rule';
import type { JobOccurrence, LateOccurrence, Rule, RuleLimits } from './types';

export interface DeadlineJob {
  schedule: string | null;
  timezone: string;
  after: string[];
  paused: boolean;
  continuous: boolean;
  createdAt: number;
  switchedAt: number;
}

/** The runs that decide whether a deadline was met, in the state that they had at the deadline. */
export interface DeadlineRuns {
  /** The run with the latest slot in the 24 hours before the deadline. */
  ofSlot: RunFacts | null;
  latest: RunFacts | null;
  latestSuccess: (RunFacts & { endedAt: number }) | null;
}

/** The deadlines of `dueBy`, under the same daylight-saving rule as every schedule. */
export function deadlinesOf(dueBy: string, timezone: string): Schedule {
  const [hour, minute] = dueBy.split(':').map(Number);
  return scheduleOf(`${minute} ${hour} * * *`, timezone);
}

/** The slot that has to have succeeded by a deadline. */
function slotDueBy(deadline: number, { schedule, timezone }: Pick<DeadlineJob, 'schedule' | 'timezone'>) {
  const slot = schedule === null ? null : scheduleOf(schedule, timezone).latest(deadline - 1);
  return slot !== null && slot >= deadline - DAY ? slot : null;
}

const describeState = ({ state, reason }: RunFacts) => `is ${state}${reason ? `: ${reason}` : '.'}`;

type Miss = Pick<LateOccurrence, 'run' | 'order' | 'detail'>;

const orderAt = (instant: number): RunOrder => ({
  id: null,
  scheduledFor: null,
  createdAt: instant,
  countsUntil: instant,
});

function missedSlot(job: DeadlineJob, deadline: number, { ofSlot, latestSuccess }: DeadlineRuns): Miss | null {
  const slot = slotDueBy(deadline, job);
  if (slot === null || slot <= job.createdAt) return null;
  // Changing the schedule or resuming the job does not fire past slots. After either, the last slot that did fire is
  // the one that is due.
  const excused = job.switchedAt >= slot && job.switchedAt <= deadline && !job.paused;
  const run = ofSlot?.scheduledFor === slot || excused ? ofSlot : null;
  if ((excused && !run) || run?.state === 'SUCCESS') return null;
  const order = run ? orderOf(run) : { ...orderAt(slot), scheduledFor: slot };
  if (latestSuccess && isAtOrAfter(latestSuccess, order)) return null;
  const never = `was never created${job.paused ? ', and the job is paused' : ''}.`;
  return { run, order, detail: `The run for ${when(order.scheduledFor ?? slot)} ${run ? describeState(run) : never}` };
}

function missedDay(job: DeadlineJob, deadline: number, { latest, latestSuccess }: DeadlineRuns): Miss | null {
  if (job.createdAt >= deadline) return null;
  if (latest?.state === 'FAILED')
    return { run: latest, order: orderOf(latest), detail: `The latest run ${describeState(latest)}` };
  const since = deadline - DAY;
  if (latestSuccess && Math.min(latestSuccess.endedAt, latestSuccess.countsUntil ?? 0) >= since) return null;
  const run = latest && latest.id !== latestSuccess?.id ? latest : null;
  const detail = `No run has succeeded in the past 24 hours.${run ? ` The latest ${describeState(run)}` : ''}`;
  return { run, order: orderAt(Math.min(since, run?.createdAt ?? since)), detail };
}

/** A job with neither a schedule nor `after` has a deadline only under a rule for that one job. */
export function missedDeadline(
  rule: Pick<Rule, 'id' | 'jobId'>,
  job: DeadlineJob,
  deadline: number,
  runs: DeadlineRuns,
): LateOccurrence | null {
  if (job.continuous || (job.schedule === null && job.after.length === 0 && rule.jobId === null)) return null;
  const miss = (job.schedule === null ? missedDay : missedSlot)(job, deadline, runs);
  return miss && { type: 'late', ruleIds: [rule.id], why: 'deadline', ...miss };
}

/**
 * Merges the occurrences in which several rules find the same run late, so that an address gets one message about it.
 */
export function mergeLate(items: JobOccurrence<LateOccurrence>[]): JobOccurrence<LateOccurrence>[] {
  const merged = new Map<string, JobOccurrence<LateOccurrence>>();
  for (const { jobId, occurrence } of items) {
    const key = `${jobId} ${occurrence.order.id} ${occurrence.detail}`;
    const ruleIds = [...(merged.get(key)?.occurrence.ruleIds ?? []), ...occurrence.ruleIds];
    merged.set(key, { jobId, occurrence: { ...occurrence, ruleIds } });
  }
  return [...merged.values()];
}

export const overlong = (rules: Pick<Rule, 'id'>[], run: RunFacts, startedAt: number): LateOccurrence => ({
  type: 'late',
  ruleIds: rules.map(({ id }) => id),
  why: 'duration',
  run,
  order: orderOf(run),
  detail: `It has been going since ${when(startedAt)}.`,
});

/** The early warning for a run whose forecast is later than its deadline, while that deadline is still ahead. */
export function expectedLate(
  rule: RuleLimits,
  job: DeadlineJob,
  run: RunFacts,
  finishAt: number,
  now: number,
): LateOccurrence | null {
  const deadline = rule.dueBy === null ? null : deadlinesOf(rule.dueBy, job.timezone).next(now);
  if (deadline === null || finishAt <= deadline) return null;
  if (job.schedule !== null && slotDueBy(deadline, job) !== run.scheduledFor) return null;
  if (job.schedule === null && job.after.length === 0 && rule.jobId === null) return null;
  const detail = `Going by its recent runs, it finishes at about ${when(finishAt)}. It is due at ${when(deadline)}.`;
  return { ...overlong([rule], run, now), why: 'forecast', detail };
}
