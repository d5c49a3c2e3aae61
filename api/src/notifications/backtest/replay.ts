import { setImmediate as breathe } from 'node:timers/promises';
import { contextOf, decideNext, type WorkspaceSnapshot } from '../decide/snapshot';
import type { Decision, DecisionContext, JobFacts, Occurrence } from '../decide/types';
import type { PastOccurrence } from './timeline';

/** How many occurrences and timers are decided before other work gets a turn. */
const AT_A_STRETCH = 1000;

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

  function see(jobId: string, now: number, occurrence: Occurrence) {
    const job = jobs.get(jobId);
    if (!job) return;
    const base = contexts.get(jobId) ?? contextOf(snapshot, job, now);
    contexts.set(jobId, base);
    const context = { ...base, now, rules: base.rules.filter(({ id }) => (existsFrom.get(id) ?? now) <= now) };
    const before = snapshot.alertStates.get(jobId);
    for (const decision of decideNext(snapshot, context, occurrence).decisions) {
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
      decideNext(snapshot, context, { type: 'delivered', record });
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

  return async (timeline: PastOccurrence[], until: number) => {
    let seen = 0;
    for (const { at, jobId, occurrence } of withTimers(timeline, until)) {
      if (seen++ % AT_A_STRETCH === 0) await breathe();
      see(jobId, at, occurrence);
    }
  };
}
