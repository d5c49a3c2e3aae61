import { limitExceeded } from '../../runtime/errors';
import type { Pieces } from '../../runtime/meter/pacer';
import { contextOf, decideNext, type WorkspaceSnapshot } from '../decide/snapshot';
import type { Decision, DecisionContext, JobFacts, Occurrence } from '../decide/types';
import type { PastOccurrence } from './timeline';

/** A replay keeps every job's alert states in memory, and they grow with the destinations of its largest decision. */
const MOST_REMEMBERED = 200_000;

export interface Replayed {
  at: number;
  job: JobFacts;
  decision: Decision;
}

/**
 * Feeds past occurrences and their timers to `decide`, as if every message was delivered at once. `existsFrom` says
 * when each of the other rules was created.
 */
export function replayer(
  snapshot: WorkspaceSnapshot,
  jobs: ReadonlyMap<string, JobFacts>,
  existsFrom: ReadonlyMap<string, number>,
  report: (replayed: Replayed) => void,
) {
  const contexts = new Map<string, DecisionContext>();
  const wakes = new Map<string, number>();
  let firstWake = Infinity;

  const largest = new Map<string, number>();
  let remembered = 0;

  function remember(jobId: string, destinations: number) {
    const before = largest.get(jobId) ?? 0;
    if (destinations <= before) return;
    largest.set(jobId, destinations);
    remembered += destinations - before;
    if (remembered > MOST_REMEMBERED)
      throw limitExceeded(
        `A backtest follows at most ${MOST_REMEMBERED} destinations over all jobs. Try the rule on one job.`,
      );
  }

  function* see(jobId: string, now: number, occurrence: Occurrence): Pieces {
    const job = jobs.get(jobId);
    if (!job) return;
    const base = contexts.get(jobId) ?? contextOf(snapshot, job, now);
    contexts.set(jobId, base);
    const context = { ...base, now, rules: base.rules.filter(({ id }) => (existsFrom.get(id) ?? now) <= now) };
    const before = snapshot.alertStates.get(jobId);
    const { decisions } = yield* decideNext(snapshot, context, occurrence);
    remember(jobId, decisions.length);
    for (const decision of decisions) {
      report({ at: now, job, decision });
      const { id, kind, status, rule, action, target, incident } = decision;
      if (status !== 'PENDING' || !incident) continue;
      const sent = { id, kind, createdAt: now, at: now, status: 'SENT', reason: null, manual: false, jobId } as const;
      const record = {
        ...sent,
        ruleId: rule.id,
        actionName: action,
        incidentId: incident.id,
        address: target.address ?? null,
      };
      yield* decideNext(snapshot, context, { type: 'delivered', record });
    }
    if (occurrence.type === 'job' && occurrence.change === 'deleted') snapshot.alertStates.set(jobId, []);
    const after = snapshot.alertStates.get(jobId) ?? [];
    if (after === before) return;
    const wakeAt = after.reduce((first, alertState) => Math.min(first, alertState.wakeAt ?? Infinity), Infinity);
    if (wakeAt === Infinity) wakes.delete(jobId);
    else wakes.set(jobId, wakeAt);
    firstWake = Math.min(firstWake, wakeAt);
  }

  function* timersUntil(until: number): Generator<PastOccurrence> {
    while (firstWake <= until) {
      const at = firstWake;
      firstWake = Infinity;
      for (const [jobId, wakeAt] of [...wakes]) {
        if (wakeAt > at) firstWake = Math.min(firstWake, wakeAt);
        else yield { at, jobId, occurrence: { type: 'due' } };
      }
    }
  }

  function* withTimers(timeline: PastOccurrence[], until: number) {
    for (const past of timeline) {
      if (firstWake <= past.at) yield* timersUntil(past.at);
      yield past;
    }
    yield* timersUntil(until);
  }

  return function* (timeline: PastOccurrence[], until: number): Pieces {
    for (const { at, jobId, occurrence } of withTimers(timeline, until)) {
      yield* see(jobId, at, occurrence);
      yield;
    }
  };
}
