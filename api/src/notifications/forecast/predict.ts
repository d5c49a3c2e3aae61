import type { TaskDefinition } from '../../definition/types';
import type { TaskState } from '../../engine/types';

export interface TaskProgress {
  state: TaskState;
  startedAt: number | null;
}

/** An unfinished run. */
export interface UnfinishedRun {
  id: string;
  tasks: readonly Pick<TaskDefinition, 'name' | 'needs'>[];
  /** A task that is not here has not started. */
  progress: ReadonlyMap<string, TaskProgress>;
  begun: boolean;
  waitsForUpstream: boolean;
}

/** A job, as a forecast sees it. */
export interface ForecastJob {
  name: string;
  after: readonly string[];
  tasks: UnfinishedRun['tasks'];
  /** Whether a run waits for the one before it. */
  queues: boolean;
  /** How long each task has lately taken. Null with too little history. */
  typical: ReadonlyMap<string, number> | null;
  /** Oldest first. */
  unfinished: readonly UnfinishedRun[];
}

export type Prediction = { finishAt: number } | { lacksHistory: string };

export const TO_COME: readonly TaskState[] = ['PENDING', 'QUEUED', 'RETRY_WAIT'];

/** The end of the longest path through what is left, if nothing starts before `from`. */
function criticalPath(
  { tasks, progress }: Pick<UnfinishedRun, 'tasks' | 'progress'>,
  typical: ReadonlyMap<string, number>,
  from: number,
): number {
  const dependents = new Map(tasks.map(({ name }) => [name, [] as string[]]));
  for (const { name, needs } of tasks) for (const need of needs) dependents.get(need)?.push(name);
  const missing = new Map(tasks.map(({ name, needs }) => [name, needs.length]));
  const startAt = new Map<string, number>();
  const ready = tasks.filter(({ needs }) => needs.length === 0).map(({ name }) => name);
  let finishAt = from;
  for (const name of ready) {
    const { state, startedAt } = progress.get(name) ?? { state: 'PENDING', startedAt: null };
    const takes = typical.get(name) ?? 0;
    let endAt = from;
    if (TO_COME.includes(state)) endAt = (startAt.get(name) ?? from) + takes;
    else if (state === 'RUNNING') endAt = Math.max(from, (startedAt ?? from) + takes);
    finishAt = Math.max(finishAt, endAt);
    for (const next of dependents.get(name) ?? []) {
      startAt.set(next, Math.max(startAt.get(next) ?? from, endAt));
      missing.set(next, (missing.get(next) ?? 0) - 1);
      if (missing.get(next) === 0) ready.push(next);
    }
  }
  return finishAt;
}

const latest = (predictions: Prediction[], now: number): Prediction =>
  predictions.find((prediction) => 'lacksHistory' in prediction) ?? {
    finishAt: Math.max(now, ...predictions.map((prediction) => ('finishAt' in prediction ? prediction.finishAt : now))),
  };

/**
 * Predicts when runs finish, from their jobs' recent durations and what is left of their critical paths. A run that has
 * not begun starts after the upstream runs and the earlier runs that it waits for. `needsRun` names the jobs whose
 * latest run did not succeed, so that a whole run of theirs is still to come.
 */
export function predictor(jobsByName: ReadonlyMap<string, ForecastJob>, needsRun: ReadonlySet<string>, now: number) {
  const known = new Map<string, Prediction>();

  function once(key: string, work: () => Prediction): Prediction {
    const prediction = known.get(key) ?? work();
    known.set(key, prediction);
    return prediction;
  }

  function after(job: ForecastJob, run: Pick<UnfinishedRun, 'tasks' | 'progress'>, waits: Prediction[]): Prediction {
    if (!job.typical) return { lacksHistory: job.name };
    const start = latest(waits, now);
    return 'finishAt' in start ? { finishAt: criticalPath(run, job.typical, start.finishAt) } : start;
  }

  /** When an upstream job will next succeed, or now if it need not run again. */
  const nextSuccess = (name: string): Prediction =>
    once(`job ${name}`, () => {
      const job = jobsByName.get(name);
      const inProgress = job?.unfinished.at(-1);
      if (!job) return { finishAt: now };
      if (inProgress) return finish(job, inProgress);
      const above = job.after.map(nextSuccess);
      const pending = needsRun.has(name) || above.some((one) => !('finishAt' in one) || one.finishAt > now);
      return pending ? after(job, { tasks: job.tasks, progress: new Map() }, above) : { finishAt: now };
    });

  const finish = (job: ForecastJob, run: UnfinishedRun): Prediction =>
    once(run.id, () => {
      const ahead = job.queues && !run.begun ? job.unfinished.findLast(({ id }) => id < run.id) : undefined;
      return after(job, run, [
        ...(run.waitsForUpstream ? job.after.map(nextSuccess) : []),
        ...(ahead ? [finish(job, ahead)] : []),
      ]);
    });

  return finish;
}
