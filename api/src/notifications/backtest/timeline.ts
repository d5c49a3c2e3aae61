import type { ReasonCode } from '@belfry/db';
import { DAY } from '../../definition/duration';
import type { Notice } from '../../engine/types';
import { wasPassedOver } from '../../runs/admission/admission';
import { latestOf } from '../../runs/health';
import { groupBy } from '../../runtime/by-key';
import type { RunFacts } from '../decide/cause';
import {
  type DeadlineJob,
  type DeadlineRuns,
  deadlinesOf,
  mergeLate,
  missedDeadline,
  overlong,
} from '../decide/deadline';
import { ruleCovers, STAYED_UP, waitingForOf } from '../decide/rule';
import { type Dependencies, inCausalOrder } from '../decide/snapshot';
import type { JobOccurrence, LateOccurrence, Occurrence, Rule, RunOccurrence } from '../decide/types';

export interface PastRun extends RunFacts {
  jobId: string;
  reasonCode: ReasonCode | null;
  startedAt: number | null;
  endedAt: number | null;
}

export interface PastOccurrence<O extends Occurrence = Occurrence> extends JobOccurrence<O> {
  at: number;
}

export interface History {
  from: number;
  until: number;
  /** Oldest first. */
  runs: PastRun[];
  /** The occurrences that were stored for backtests, oldest first. */
  kept: PastOccurrence[];
  jobs: Map<string, DeadlineJob & { deletedAt: number | null }>;
}

const ENDED: Notice = { type: 'ended', repaired: false };
/**
 * A survey takes up to this long. A wait that it found ended so soon after its limit had really ended before the limit.
 */
const LOOK_TAKES = 1000;

const isEnd = (occurrence: Occurrence): occurrence is RunOccurrence =>
  occurrence.type === 'run' && occurrence.notices.some(({ type }) => type === 'ended');

/** Rebuilds, from the runs table, the ends of runs that were not stored as occurrences. */
function endsOf({ runs, kept }: History): PastOccurrence[] {
  const known = new Set(
    kept.flatMap(({ occurrence }) => (isEnd(occurrence) ? `${occurrence.run.id} ${occurrence.run.state}` : [])),
  );
  const ends: PastOccurrence[] = [];
  for (const run of runs) {
    if (run.endedAt === null || (known.size > 0 && known.has(`${run.id} ${run.state}`))) continue;
    const failed: Notice[] =
      run.state === 'FAILED'
        ? [{ type: 'failed', task: null, attempt: null, reason: run.reason ?? '', timedOut: false }]
        : [];
    ends.push({
      at: run.endedAt,
      jobId: run.jobId,
      occurrence: { type: 'run', run, notices: [...failed, ENDED], passedOver: wasPassedOver(run) },
    });
  }
  return ends;
}

const wasGoingAt = (run: PastRun, instant: number) => run.endedAt === null || run.endedAt > instant;
const asItWas = (run: PastRun, instant: number): PastRun =>
  wasGoingAt(run, instant)
    ? { ...run, state: (run.startedAt ?? Infinity) <= instant ? 'RUNNING' : 'QUEUED', reason: null }
    : run;

function deadlineRunsAt(deadline: number, runs: PastRun[]): DeadlineRuns {
  const created = runs.filter((run) => run.createdAt <= deadline);
  let ofSlot: PastRun | undefined;
  for (const run of created) {
    const { scheduledFor } = run;
    if (scheduledFor !== null && scheduledFor < deadline && scheduledFor >= (ofSlot?.scheduledFor ?? deadline - DAY))
      ofSlot = run;
  }
  const latest = latestOf(created.filter((run) => run.state !== 'SKIPPED' || wasGoingAt(run, deadline)));
  const success = latestOf(created.filter((run) => run.state === 'SUCCESS' && !wasGoingAt(run, deadline)));
  return {
    ofSlot: ofSlot ? asItWas(ofSlot, deadline) : null,
    latest: latest ? asItWas(latest, deadline) : null,
    latestSuccess: success?.endedAt ? { ...success, endedAt: success.endedAt } : null,
  };
}

function missedDeadlines(
  { from, until, runs, jobs }: History,
  rule: Rule,
  dueBy: string,
): PastOccurrence<LateOccurrence>[] {
  const counted = groupBy(
    runs.filter((run) => run.countsUntil !== null),
    (run) => run.jobId,
  );
  return [...jobs]
    .filter(([jobId]) => ruleCovers(rule, jobId))
    .flatMap(([jobId, job]) =>
      deadlinesOf(dueBy, job.timezone)
        .between(Math.max(from, job.createdAt), job.deletedAt ?? until, 100)
        .flatMap((at) => {
          const occurrence = missedDeadline(rule, job, at, deadlineRunsAt(at, counted.get(jobId) ?? []));
          return occurrence ? { at, jobId, occurrence } : [];
        }),
    );
}

/** The runs that were still going `after` they had begun. */
function lasting<O extends Occurrence>(
  runs: PastRun[],
  after: number,
  see: (run: PastRun, startedAt: number) => O,
): PastOccurrence<O>[] {
  return runs.flatMap((run) => {
    const { startedAt, jobId } = run;
    if (startedAt === null || !wasGoingAt(run, startedAt + after)) return [];
    return { at: startedAt + after, jobId, occurrence: see(asItWas(run, startedAt + after), startedAt) };
  });
}

/**
 * Gives repaired runs their first end. The runs table has only the last, and a run is not running between its failure
 * and its repair.
 */
function untilFirstEnds({ runs, kept }: History): PastRun[] {
  const ends = kept.flatMap(({ at, occurrence }) => (isEnd(occurrence) ? [[occurrence.run.id, at] as const] : []));
  const firstEnds = new Map(ends.reverse());
  return runs.map((run) => (firstEnds.has(run.id) ? { ...run, endedAt: firstEnds.get(run.id) ?? null } : run));
}

function latenessOf(history: History, rules: readonly Rule[], dependencies: Dependencies): PastOccurrence[] {
  const late = rules.flatMap((rule) => [
    ...(rule.dueBy === null ? [] : missedDeadlines(history, rule, rule.dueBy)),
    ...(rule.longerThan === null
      ? []
      : lasting(
          untilFirstEnds(history).filter(({ jobId }) => ruleCovers(rule, jobId)),
          rule.longerThan,
          (run, startedAt) => overlong(rule, run, startedAt),
        )),
  ]);
  return [...groupBy(late, ({ at }) => at)].flatMap(([at, items]) =>
    inCausalOrder(dependencies, mergeLate(items)).map((item) => ({ ...item, at })),
  );
}

/** A wait is stored only when it is first seen. This repeats it at each rule's `waitingFor`, if it lasted that long. */
function waitsAtLimits({ kept, until }: History, rules: readonly Rule[]): PastOccurrence[] {
  const limits = [...new Set(rules.filter(({ type }) => type === 'BUSY').map(waitingForOf))];
  const sightings = groupBy(
    kept.filter(({ occurrence }) => occurrence.type === 'waiting'),
    ({ jobId }) => jobId,
  );
  return [...sightings.values()].flatMap((own) =>
    own.flatMap((sighting, index) => {
      const since = sighting.occurrence.type === 'waiting' ? sighting.occurrence.wait?.since : undefined;
      const over = (own[index + 1]?.at ?? until + LOOK_TAKES) - LOOK_TAKES;
      const instants = since === undefined ? [] : limits.map((limit) => since + limit);
      return instants.filter((at) => at > sighting.at && at <= over).map((at) => ({ ...sighting, at }));
    }),
  );
}

/** Everything that the rules would have been given to decide on, in order. */
export function timelineOf(history: History, rules: readonly Rule[], dependencies: Dependencies): PastOccurrence[] {
  const continuous = history.runs.filter(({ jobId }) => history.jobs.get(jobId)?.continuous);
  const warns = (ruleId: string) => rules.some(({ id, warnEarly }) => id === ruleId && warnEarly);
  return [
    ...latenessOf(history, rules, dependencies),
    ...history.kept.filter(({ occurrence }) => occurrence.type !== 'late' || occurrence.ruleIds.some(warns)),
    ...endsOf(history),
    ...waitsAtLimits(history, rules),
    ...lasting(continuous, STAYED_UP, (run) => ({ type: 'stayedUp', run })),
  ]
    .filter(({ at }) => at >= history.from && at <= history.until)
    .sort((one, other) => one.at - other.at);
}
