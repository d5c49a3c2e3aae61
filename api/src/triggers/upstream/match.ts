import type { UpstreamSuccess } from '@belfry/db';
import { countsFor, isAtOrAfter, isOnTime, type RunOrder } from '../../runs/health';
import { groupBy } from '../../runtime/by-key';

// A job with `after` and no schedule runs when it has one unused success of each upstream job, all for the same period.

/** An upstream job's name, and a success that has not started a run yet. */
export type UnusedSuccess = [name: string, success: UpstreamSuccess];

const KEPT_FOR_EACH_UPSTREAM = 50;

const startOf = (success: UpstreamSuccess) => success.scheduledFor ?? countsFor(success) ?? 0;

/** Whether a success can be used by a run for the period that starts with `latest`. */
function covers(success: UpstreamSuccess, latest: UpstreamSuccess): boolean {
  const isForGivenDate = success.scheduledFor === null && !isOnTime(success);
  if (isForGivenDate) return success.date === latest.date;
  const start = startOf(latest);
  return startOf(success) <= start && (success.openEnded || start <= (success.countsUntil ?? 0));
}

/** Whether the upstream job has failed since its success, in a run for that period or an earlier one. */
const hasFailedSince = (success: UpstreamSuccess, failure: RunOrder | undefined, latest: UpstreamSuccess) =>
  failure !== undefined && isAtOrAfter(failure, success) && (countsFor(failure) ?? 0) <= (latest.countsUntil ?? 0);

/**
 * The latest set of successes that includes `added` and can start a run, in the order of `unused`.
 * `failures` has the failed run of each upstream job that is failing.
 */
export function matchSuccesses(
  after: readonly string[],
  unused: UnusedSuccess[],
  added: UpstreamSuccess,
  failures: ReadonlyMap<string, RunOrder>,
): UpstreamSuccess[] | undefined {
  if (after.length === 1) return [added];
  const latestFirst = unused.toReversed().sort(([, one], [, other]) => startOf(other) - startOf(one));
  const byName = groupBy(latestFirst, ([name]) => name);
  const addedName = unused.find(([, one]) => one === added)?.[0];
  /** The name that ruled out the last period is tried first, since it is likely to rule out the next. */
  let names = [...after];
  for (const [, latest] of latestFirst.filter(([, one]) => covers(added, one))) {
    const chosen = new Set<UpstreamSuccess>();
    const lacking = names.find((name) => {
      const isUsable = ([, one]: UnusedSuccess) =>
        covers(one, latest) && !hasFailedSince(one, failures.get(name), latest);
      const [, usable] = byName.get(name)?.find(isUsable) ?? [];
      if (usable) chosen.add(usable);
      return !usable || (name === addedName && usable !== added);
    });
    if (lacking === undefined) return unused.map(([, one]) => one).filter((one) => chosen.has(one));
    if (lacking !== names[0]) names = [lacking, ...names.filter((name) => name !== lacking)];
  }
  return undefined;
}

/** A run uses up its successes and all those for earlier periods. */
export function withoutUsed(unused: UnusedSuccess[], used: UpstreamSuccess[]): UnusedSuccess[] {
  const start = Math.max(...used.map(startOf));
  return unused.filter(([, one]) => startOf(one) > start);
}

export function withSuccess(unused: UnusedSuccess[], name: string, success: UpstreamSuccess): UnusedSuccess[] {
  const own = unused.filter(([other]) => other === name);
  const oldest = own.length >= KEPT_FOR_EACH_UPSTREAM ? own[0] : undefined;
  return [...unused.filter((one) => one !== oldest), [name, success]];
}

/** The run takes the newest of the upstream runs' slots or, if none has one, the dates of the last to succeed. */
export function periodOf(used: UpstreamSuccess[]) {
  const { scheduledFor, date, previousDate } = used.reduce((best, one) =>
    (one.scheduledFor ?? 0) >= (best.scheduledFor ?? 0) ? one : best,
  );
  const { countsUntil } = used.reduce((best, one) => (startOf(one) >= startOf(best) ? one : best));
  return { scheduledFor, dates: { date, previousDate }, countsUntil };
}
