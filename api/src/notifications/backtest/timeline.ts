import type { ReasonCode } from '@belfry/db';
import { DAY, HOUR } from '../../definition/duration';
import type { Notice } from '../../engine/types';
import { wasPassedOver } from '../../runs/admission/admission';
import { latestOf } from '../../runs/health';
import { groupBy } from '../../runtime/by-key';
import { limitExceeded } from '../../runtime/errors';
import type { Pieces } from '../../runtime/meter/pacer';
import type { RunFacts } from '../decide/cause';
import {
  type DeadlineJob,
  type DeadlineRuns,
  deadlinesOf,
  mergeLate,
  missedDeadline,
  overlong,
} from '../decide/deadline';
import { coveringRules, STAYED_UP, waitingForOf } from '../decide/rule';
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

const MOST_LATE = 500_000;

const isEnd = (occurrence: Occurrence): occurrence is RunOccurrence =>
  occurrence.type === 'run' && occurrence.notices.some(({ type }) => type === 'ended');

/** Rebuilds, from the runs table, the ends of runs that were not stored as occurrences. */
function* endsOf({ runs, kept }: History): Pieces<PastOccurrence[]> {
  const known = new Set<string>();
  for (const { occurrence } of kept) {
    if (isEnd(occurrence)) known.add(`${occurrence.run.id} ${occurrence.run.state}`);
    yield;
  }
  const ends: PastOccurrence[] = [];
  for (const run of runs) {
    yield;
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

/** Like `groupBy`. */
function* grouping<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Pieces<Map<K, T[]>> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
    yield;
  }
  return groups;
}

/** The run as it was `after` it had begun, if it was still going then. */
function lasting<O extends Occurrence>(
  run: PastRun,
  after: number,
  see: (run: PastRun, startedAt: number) => O,
): PastOccurrence<O>[] {
  const { startedAt, jobId } = run;
  if (startedAt === null || !wasGoingAt(run, startedAt + after)) return [];
  return [{ at: startedAt + after, jobId, occurrence: see(asItWas(run, startedAt + after), startedAt) }];
}

/**
 * When each run first ended, by id. The runs table has only the last end, and a run is not running between its failure
 * and its repair.
 */
function* firstEndsOf({ kept }: History): Pieces<Map<string, number>> {
  const ends = new Map<string, number>();
  for (const { at, occurrence } of kept) {
    if (isEnd(occurrence) && !ends.has(occurrence.run.id)) ends.set(occurrence.run.id, at);
    yield;
  }
  return ends;
}

function* latenessOf(history: History, rules: readonly Rule[], dependencies: Dependencies): Pieces<PastOccurrence[]> {
  const watching = rules.filter(({ dueBy, longerThan }) => dueBy !== null || longerThan !== null);
  if (watching.length === 0) return [];
  const rulesOf = coveringRules(watching);
  const runsOf = yield* grouping(history.runs, ({ jobId }) => jobId);
  const firstEnds = yield* firstEndsOf(history);
  const late: PastOccurrence<LateOccurrence>[] = [];
  for (const [jobId, job] of history.jobs) {
    const runs = runsOf.get(jobId) ?? [];
    const counted = runs.filter((run) => run.countsUntil !== null);
    const [from, until] = [Math.max(history.from, job.createdAt), job.deletedAt ?? history.until];
    for (const rule of rulesOf(jobId)) {
      for (const at of rule.dueBy === null ? [] : deadlinesOf(rule.dueBy, job.timezone).between(from, until, 100)) {
        const occurrence = missedDeadline(rule, job, at, deadlineRunsAt(at, counted));
        if (occurrence) late.push({ at, jobId, occurrence });
        yield;
      }
      for (const run of rule.longerThan === null ? [] : runs) {
        const asFirstEnded = { ...run, endedAt: firstEnds.get(run.id) ?? run.endedAt };
        late.push(
          ...lasting(asFirstEnded, rule.longerThan ?? 0, (seen, startedAt) => overlong([rule], seen, startedAt)),
        );
        yield;
      }
      if (late.length > MOST_LATE)
        throw limitExceeded(`A backtest replays at most ${MOST_LATE} late runs. Try the rule on one job.`);
      yield;
    }
  }
  const merged: PastOccurrence[] = [];
  for (const [at, items] of yield* grouping(late, ({ at }) => at)) {
    for (const item of inCausalOrder(dependencies, mergeLate(items))) merged.push({ ...item, at });
    yield;
  }
  return merged;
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
export function* timelineOf(
  history: History,
  rules: readonly Rule[],
  dependencies: Dependencies,
): Pieces<PastOccurrence[]> {
  const continuous = history.runs.filter(({ jobId }) => history.jobs.get(jobId)?.continuous);
  const warning = new Set(rules.filter(({ warnEarly }) => warnEarly).map(({ id }) => id));
  const all = (yield* latenessOf(history, rules, dependencies)).concat(
    history.kept.filter(
      ({ occurrence }) => occurrence.type !== 'late' || occurrence.ruleIds.some((id) => warning.has(id)),
    ),
    yield* endsOf(history),
    waitsAtLimits(history, rules),
    continuous.flatMap((run) => lasting(run, STAYED_UP, (seen) => ({ type: 'stayedUp', run: seen }))),
  );
  // Sorted an hour at a time, since a sort cannot be interrupted.
  const byHour = yield* grouping(all, ({ at }) => Math.floor(at / HOUR));
  const timeline: PastOccurrence[] = [];
  for (const [, items] of [...byHour].sort(([one], [other]) => one - other)) {
    for (const item of items.sort((one, other) => one.at - other.at))
      if (item.at >= history.from && item.at <= history.until) timeline.push(item);
    yield;
  }
  return timeline;
}
