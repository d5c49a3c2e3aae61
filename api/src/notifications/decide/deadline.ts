import { type Schedule, scheduleOf } from '../../definition/cron';
import { DAY } from '../../definition/duration';
import { isAtOrAfter, orderOf, type RunOrder } from '../../runs/health';
import { when } from './rule';
import type { Item, LateOccurrence, Rule, RunFacts } from './types';

export interface DeadlineJob {
  schedule: string | null;
  timezone: string;
  after: string[];
  paused: boolean;
  continuous: boolean;
  createdAt: number;
  switchedAt: number;
}

/** Of the runs that count towards a job's health, as they stood at the deadline. */
export interface Progress {
  /** The one with the latest slot in the 24 hours before. */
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
function slotOwedAt(deadline: number, { schedule, timezone }: Pick<DeadlineJob, 'schedule' | 'timezone'>) {
  const slot = schedule === null ? null : scheduleOf(schedule, timezone).latest(deadline - 1);
  return slot !== null && slot >= deadline - DAY ? slot : null;
}

const standing = ({ state, reason }: RunFacts) => `is ${state}${reason ? `: ${reason}` : '.'}`;

type Miss = Pick<LateOccurrence, 'run' | 'order' | 'detail'>;

const orderAt = (instant: number): RunOrder => ({
  id: null,
  scheduledFor: null,
  createdAt: instant,
  countsUntil: instant,
});

function missedSlot(job: DeadlineJob, deadline: number, { ofSlot, latestSuccess }: Progress): Miss | null {
  const slot = slotOwedAt(deadline, job);
  if (slot === null || slot <= job.createdAt) return null;
  // A new schedule or a resume never fires a past slot, so after either, what was owed is the last slot that did fire.
  const excused = job.switchedAt >= slot && job.switchedAt <= deadline && !job.paused;
  const run = ofSlot?.scheduledFor === slot || excused ? ofSlot : null;
  if ((excused && !run) || run?.state === 'SUCCESS') return null;
  const order = run ? orderOf(run) : { ...orderAt(slot), scheduledFor: slot };
  if (latestSuccess && isAtOrAfter(latestSuccess, order)) return null;
  const never = `was never created${job.paused ? ', and the job is paused' : ''}.`;
  return { run, order, detail: `The run for ${when(order.scheduledFor ?? slot)} ${run ? standing(run) : never}` };
}

function missedDay(job: DeadlineJob, deadline: number, { latest, latestSuccess }: Progress): Miss | null {
  if (job.createdAt >= deadline) return null;
  if (latest?.state === 'FAILED')
    return { run: latest, order: orderOf(latest), detail: `The latest run ${standing(latest)}` };
  const since = deadline - DAY;
  if (latestSuccess && Math.min(latestSuccess.endedAt, latestSuccess.countsUntil ?? 0) >= since) return null;
  const run = latest && latest.id !== latestSuccess?.id ? latest : null;
  const detail = `No run has succeeded in the past 24 hours.${run ? ` The latest ${standing(run)}` : ''}`;
  return { run, order: orderAt(Math.min(since, run?.createdAt ?? since)), detail };
}

/** A job that nothing starts by itself has a deadline only under a rule of its own. */
export function missedDeadline(
  rule: Rule,
  job: DeadlineJob,
  deadline: number,
  progress: Progress,
): LateOccurrence | null {
  if (job.continuous || (job.schedule === null && job.after.length === 0 && rule.jobId === null)) return null;
  const miss = (job.schedule === null ? missedDay : missedSlot)(job, deadline, progress);
  return miss && { type: 'late', ruleIds: [rule.id], why: 'deadline', ...miss };
}

/** What several rules find of the same run is one event, which reaches an address once. */
export function mergeLate(items: Item<LateOccurrence>[]): Item<LateOccurrence>[] {
  const merged = new Map<string, Item<LateOccurrence>>();
  for (const { jobId, occurrence } of items) {
    const key = `${jobId} ${occurrence.order.id} ${occurrence.detail}`;
    const ruleIds = [...(merged.get(key)?.occurrence.ruleIds ?? []), ...occurrence.ruleIds];
    merged.set(key, { jobId, occurrence: { ...occurrence, ruleIds } });
  }
  return [...merged.values()];
}

export const overlong = (rule: Rule, run: RunFacts, startedAt: number): LateOccurrence => ({
  type: 'late',
  ruleIds: [rule.id],
  why: 'duration',
  run,
  order: orderOf(run),
  detail: `It has been going since ${when(startedAt)}.`,
});

/** The warning for a run that is expected to finish after the deadline that it is owed by, while that is still ahead. */
export function expectedLate(
  rule: Rule,
  job: DeadlineJob,
  run: RunFacts,
  finishAt: number,
  now: number,
): LateOccurrence | null {
  const deadline = rule.dueBy === null ? null : deadlinesOf(rule.dueBy, job.timezone).next(now);
  if (deadline === null || finishAt <= deadline) return null;
  if (job.schedule !== null && slotOwedAt(deadline, job) !== run.scheduledFor) return null;
  if (job.schedule === null && job.after.length === 0 && rule.jobId === null) return null;
  const detail = `Going by its recent runs, it finishes at about ${when(finishAt)}. It is due at ${when(deadline)}.`;
  return { ...overlong(rule, run, now), why: 'forecast', detail };
}
