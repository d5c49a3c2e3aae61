import type { Actor, NotificationType } from '@belfry/db';
import { formatDuration } from '../../definition/duration';
import type { Notice } from '../../engine/types';
import { orderOf, type RunOrder } from '../../runs/health';
import { watchWaits } from './busy';
import { peek, type Step, touch } from './step';
import { holdSubject, REGULAR, subjectOf } from './track';
import type { Cause, Occurrence, Rule, RunFacts, RunOccurrence, Signal } from './types';

type Matcher = (step: Step, rule: Rule, occurrence: Occurrence) => Signal[];

const noticeOf = <T extends Notice['type']>({ notices }: RunOccurrence, type: T) =>
  notices.find((notice): notice is Extract<Notice, { type: T }> => notice.type === type);

export const succeeded = (occurrence: RunOccurrence) =>
  occurrence.run.state === 'SUCCESS' && noticeOf(occurrence, 'ended') !== undefined;

const samePerson = (one: Actor, other: Actor) => one.kind === other.kind && one.id === other.id;

/** Fires, unless a condition that holds for every type, or one of `exclusions`, gives a reason not to. */
function fire(
  step: Step,
  rule: Rule,
  signal: { subject: string; cause: Cause; order?: RunOrder },
  ...exclusions: (string | false | undefined)[]
): Signal {
  const reason = [
    signal.cause.run?.trigger === 'TEST' && 'Test runs notify nobody.',
    step.situation.job.continuous && rule.type !== 'ABNORMAL' && 'A continuous job raises only ABNORMAL.',
    ...exclusions,
  ].find(Boolean);
  return reason ? { type: 'exclude', cause: signal.cause, reason } : { type: 'fire', ...signal };
}

const recovery = (run: RunFacts, happened: string): Signal[] =>
  run.trigger === 'TEST' ? [] : [{ type: 'recover', subject: subjectOf(run), happened, run }];

function failureOf({ run, origin: found }: RunOccurrence, failed: Extract<Notice, { type: 'failed' }>): Cause {
  const origin = failed.origin ?? found;
  const own = failed.task === null ? undefined : { runId: run.id, task: failed.task, attempt: failed.attempt };
  const happened = failed.timedOut ? 'timed out' : 'failed';
  return {
    key: `${run.id}:${failed.task ?? ''}`,
    happened: run.state === 'BLOCKED' ? `${happened}, and waits for a person` : happened,
    run,
    fault: origin?.task ? { ...origin, task: origin.task } : own,
    error: found?.error ?? failed.reason,
    details: origin && [
      `${origin.task ? 'That task belongs to' : 'That was a run of'} ${origin.job}, which runs under the task ${failed.task}.`,
    ],
  };
}

const abnormal: Matcher = (step, rule, occurrence) => {
  if (occurrence.type === 'stayedUp') return recovery(occurrence.run, 'has stayed up for a minute');
  if (occurrence.type !== 'run') return [];
  const { run } = occurrence;
  const failures = occurrence.notices.filter((notice) => notice.type === 'failed');
  const failed = rule.ignoreTimeouts ? failures.at(-1) : failures.find(({ afterTimeout }) => !afterTimeout);
  if (failed)
    return [
      fire(
        step,
        rule,
        { subject: subjectOf(run), cause: failureOf(occurrence, failed), order: orderOf(run) },
        rule.ignoreTimeouts && failed.timedOut && 'The rule ignores timeouts.',
        rule.jobId === null && occurrence.failsParent && 'It fails its parent, so the top run reports it.',
      ),
    ];
  if (!succeeded(occurrence)) return [];
  if (!step.situation.job.continuous) return recovery(run, 'has recovered');
  const cause = { key: run.id, happened: 'stopped unasked', run };
  return [fire(step, rule, { subject: subjectOf(run), cause, order: orderOf(run) })];
};

const blocked: Matcher = (step, rule, occurrence) => {
  if (occurrence.type !== 'run') return [];
  const { run, notices } = occurrence;
  if (run.state === 'CANCELLING' || noticeOf(occurrence, 'ended')) {
    const happened = run.state.startsWith('CANCEL') ? 'was cancelled while it was held' : 'is no longer held';
    return step.tracks
      .filter(({ ruleId, subject }) => ruleId === rule.id && subject.startsWith(holdSubject(run.id, '')))
      .map(({ subject }) => ({ type: 'recover', subject, happened }));
  }
  return notices.flatMap((notice): Signal[] => {
    if (notice.type !== 'held' && notice.type !== 'released') return [];
    const subject = holdSubject(run.id, notice.task);
    if (notice.type === 'released') return [{ type: 'recover', subject, happened: `was released at ${notice.task}` }];
    const { task, message, approvers } = notice;
    const happened = `waits for a person at ${task}`;
    const cause = { key: `${run.id}:${task}`, happened, run, details: [message], approvers };
    return [fire(step, rule, { subject, cause })];
  });
};

function lateness(rule: Rule, why: 'deadline' | 'forecast' | 'duration'): string {
  if (why === 'duration') return `has been running for more than ${formatDuration(rule.longerThan ?? 0)}`;
  return why === 'deadline' ? `has not succeeded by ${rule.dueBy}` : `is not expected to finish by ${rule.dueBy}`;
}

const uncompleted: Matcher = (step, rule, occurrence) => {
  if (occurrence.type === 'run' && noticeOf(occurrence, 'ended')) {
    const { run } = occurrence;
    const ofRun = (key: string) => key.endsWith(run.id);
    if (peek(step, rule, subjectOf(run))?.reported.some(ofRun)) {
      const track = touch(step, rule, subjectOf(run));
      track.reported = track.reported.filter((key) => !ofRun(key));
    }
    return succeeded(occurrence) ? recovery(run, 'has caught up') : [];
  }
  if (occurrence.type !== 'late' || !occurrence.ruleIds.includes(rule.id) || !rule.enabled) return [];
  const { run, why, order, detail } = occurrence;
  const subject = run ? subjectOf(run) : REGULAR;
  const key = `${why}:${run?.id}`;
  // A deadline is seen once, but a run that is still going is seen at every look.
  if (why !== 'deadline') {
    if (peek(step, rule, subject)?.reported.includes(key)) return [];
    const track = touch(step, rule, subject);
    track.reported = [...track.reported, key];
  }
  return [fire(step, rule, { subject, order, cause: { key, happened: lateness(rule, why), run, details: [detail] } })];
};

const success: Matcher = (step, rule, occurrence) => {
  if (occurrence.type !== 'run' || !succeeded(occurrence)) return [];
  const { run } = occurrence;
  const rerun = rule.type === 'RERUN';
  if (rerun && !noticeOf(occurrence, 'ended')?.repaired) return [];
  const watched = () => step.situation.rules.some((other) => other.type === 'ABNORMAL' && other.enabled);
  const cause = { key: run.id, happened: rerun ? 'succeeded after a repair' : 'succeeded', run };
  return [
    fire(
      step,
      rule,
      { subject: REGULAR, cause },
      run.trigger === 'BACKFILL' && "A backfill's successes notify nobody.",
      rerun && !watched() && 'No enabled ABNORMAL rule covers the job.',
    ),
  ];
};

const cancel: Matcher = (step, rule, occurrence) => {
  const { job } = step.situation;
  const stopped = (what: string, by: Actor, run: RunFacts | null) =>
    fire(
      step,
      rule,
      { subject: REGULAR, cause: { key: what, happened: `was ${what} by ${by.name}`, run, error: run?.reason } },
      rule.ignoreOwn && samePerson(by, run?.startedBy ?? job.executor) && `${by.name} is its executor.`,
    );
  if (occurrence.type === 'job')
    return occurrence.change === 'paused' && (job.schedule !== null || job.continuous)
      ? [stopped('paused', occurrence.by, null)]
      : [];
  if (occurrence.type !== 'run') return [];
  const cancelled = noticeOf(occurrence, 'cancelled');
  return cancelled && cancelled.by.kind !== 'system' ? [stopped('cancelled', cancelled.by, occurrence.run)] : [];
};

const modified: Matcher = (step, rule, occurrence) => {
  if (occurrence.type !== 'job' || !['updated', 'script', 'deleted'].includes(occurrence.change)) return [];
  const { change, script, owner, by } = occurrence;
  const what = script ? `had its script ${script} changed` : change === 'deleted' ? 'was deleted' : 'was changed';
  return [
    fire(
      step,
      rule,
      { subject: REGULAR, cause: { key: change, happened: `${what} by ${by.name}`, run: null, owner } },
      owner === null && 'The job has no owner.',
      by.kind === 'member' && by.name.toLowerCase() === owner?.toLowerCase() && 'Its owner made the change.',
    ),
  ];
};

const MATCHERS: Record<NotificationType, Matcher> = {
  ABNORMAL: abnormal,
  BLOCKED: blocked,
  UNCOMPLETED: uncompleted,
  BUSY: watchWaits,
  SUCCESS: success,
  RERUN: success,
  CANCEL: cancel,
  MODIFIED: modified,
};

/** What an occurrence means to a rule. One that is switched off still sees its incidents recover. */
export const signalsOf: Matcher = (step, rule, occurrence) => {
  const signals = MATCHERS[rule.type](step, rule, occurrence);
  return rule.enabled ? signals : signals.filter((signal) => signal.type === 'recover');
};
