import type { Actor, NotificationType } from '@belfry/db';
import { formatDuration } from '../../definition/duration';
import type { Notice } from '../../engine/types';
import { orderOf, type RunOrder } from '../../runs/health';
import { holdSubject, REGULAR, subjectOf } from './alert-state';
import { watchWaits } from './busy';
import type { Cause, RunFacts } from './cause';
import { type Evaluation, editAlertState, findAlertState } from './evaluation';
import type { Match, Occurrence, Rule, RunOccurrence } from './types';

type Matcher = (evaluation: Evaluation, rule: Rule, occurrence: Occurrence) => Match[];

const noticeOf = <T extends Notice['type']>({ notices }: RunOccurrence, type: T) =>
  notices.find((notice): notice is Extract<Notice, { type: T }> => notice.type === type);

export const succeeded = (occurrence: RunOccurrence) =>
  occurrence.run.state === 'SUCCESS' && noticeOf(occurrence, 'ended') !== undefined;

const samePerson = (one: Actor, other: Actor) => one.kind === other.kind && one.id === other.id;

/** Fires, unless a condition that holds for every type, or one of `exclusions`, gives a reason not to. */
function fire(
  evaluation: Evaluation,
  rule: Rule,
  match: { subject: string; cause: Cause; order?: RunOrder },
  ...exclusions: (string | false | undefined)[]
): Match {
  const reason = [
    match.cause.run?.trigger === 'TEST' && 'Test runs notify nobody.',
    evaluation.context.job.continuous && rule.type !== 'ABNORMAL' && 'A continuous job raises only ABNORMAL.',
    ...exclusions,
  ].find(Boolean);
  return reason ? { type: 'exclude', cause: match.cause, reason } : { type: 'fire', ...match };
}

const recovery = (run: RunFacts, happened: string, mends?: boolean): Match[] =>
  run.trigger === 'TEST' ? [] : [{ type: 'recover', subject: subjectOf(run), happened, run, mends }];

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

const abnormal: Matcher = (evaluation, rule, occurrence) => {
  if (occurrence.type === 'stayedUp') return recovery(occurrence.run, 'has stayed up for a minute');
  if (occurrence.type !== 'run') return [];
  const { run } = occurrence;
  const failures = occurrence.notices.filter((notice) => notice.type === 'failed');
  const failed = rule.ignoreTimeouts ? failures.at(-1) : failures.find(({ afterTimeout }) => !afterTimeout);
  if (failed)
    return [
      fire(
        evaluation,
        rule,
        { subject: subjectOf(run), cause: failureOf(occurrence, failed), order: orderOf(run) },
        rule.ignoreTimeouts && failed.timedOut && 'The rule ignores timeouts.',
        rule.jobId === null && occurrence.failsParent && 'It fails its parent, so the top run reports it.',
      ),
    ];
  if (!succeeded(occurrence)) return [];
  if (!evaluation.context.job.continuous) return recovery(run, 'has recovered', occurrence.mendsBackfill);
  const cause = { key: run.id, happened: 'stopped unasked', run };
  return [fire(evaluation, rule, { subject: subjectOf(run), cause, order: orderOf(run) })];
};

const blocked: Matcher = (evaluation, rule, occurrence) => {
  if (occurrence.type !== 'run') return [];
  const { run, notices } = occurrence;
  if (run.state === 'CANCELLING' || noticeOf(occurrence, 'ended')) {
    const happened = run.state.startsWith('CANCEL') ? 'was cancelled while it was held' : 'is no longer held';
    return evaluation.alertStates
      .filter(({ ruleId, subject }) => ruleId === rule.id && subject.startsWith(holdSubject(run.id, '')))
      .map(({ subject }) => ({ type: 'recover', subject, happened }));
  }
  return notices.flatMap((notice): Match[] => {
    if (notice.type !== 'held' && notice.type !== 'released') return [];
    const subject = holdSubject(run.id, notice.task);
    if (notice.type === 'released') return [{ type: 'recover', subject, happened: `was released at ${notice.task}` }];
    const { task, message, approvers } = notice;
    const happened = `waits for a person at ${task}`;
    const cause = { key: `${run.id}:${task}`, happened, run, details: [message], approvers };
    return [fire(evaluation, rule, { subject, cause })];
  });
};

function lateness(rule: Rule, why: 'deadline' | 'forecast' | 'duration'): string {
  if (why === 'duration') return `has been running for more than ${formatDuration(rule.longerThan ?? 0)}`;
  return why === 'deadline' ? `has not succeeded by ${rule.dueBy}` : `is not expected to finish by ${rule.dueBy}`;
}

const uncompleted: Matcher = (evaluation, rule, occurrence) => {
  if (occurrence.type === 'run' && noticeOf(occurrence, 'ended')) {
    const { run } = occurrence;
    const ofRun = (key: string) => key.endsWith(run.id);
    if (findAlertState(evaluation, rule, subjectOf(run))?.reported.some(ofRun)) {
      const alertState = editAlertState(evaluation, rule, subjectOf(run));
      alertState.reported = alertState.reported.filter((key) => !ofRun(key));
    }
    return succeeded(occurrence) ? recovery(run, 'has caught up') : [];
  }
  if (occurrence.type !== 'late' || !occurrence.ruleIds.includes(rule.id) || !rule.enabled) return [];
  const { run, why, order, detail } = occurrence;
  const subject = run ? subjectOf(run) : REGULAR;
  const key = `${why}:${run?.id}`;
  // A deadline is checked once, but every survey finds an unfinished run again, so those are remembered.
  if (why !== 'deadline') {
    if (findAlertState(evaluation, rule, subject)?.reported.includes(key)) return [];
    const alertState = editAlertState(evaluation, rule, subject);
    alertState.reported = [...alertState.reported, key];
  }
  return [
    fire(evaluation, rule, { subject, order, cause: { key, happened: lateness(rule, why), run, details: [detail] } }),
  ];
};

const success: Matcher = (evaluation, rule, occurrence) => {
  if (occurrence.type !== 'run' || !succeeded(occurrence)) return [];
  const { run } = occurrence;
  const rerun = rule.type === 'RERUN';
  if (rerun && !noticeOf(occurrence, 'ended')?.repaired) return [];
  const watched = () => evaluation.context.rules.some((other) => other.type === 'ABNORMAL' && other.enabled);
  const cause = { key: run.id, happened: rerun ? 'succeeded after a repair' : 'succeeded', run };
  return [
    fire(
      evaluation,
      rule,
      { subject: REGULAR, cause },
      run.trigger === 'BACKFILL' && "A backfill's successes notify nobody.",
      rerun && !watched() && 'No enabled ABNORMAL rule covers the job.',
    ),
  ];
};

const cancel: Matcher = (evaluation, rule, occurrence) => {
  const { job } = evaluation.context;
  const stopped = (what: string, by: Actor, run: RunFacts | null) =>
    fire(
      evaluation,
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

const modified: Matcher = (evaluation, rule, occurrence) => {
  if (occurrence.type !== 'job' || !['updated', 'script', 'deleted'].includes(occurrence.change)) return [];
  const { change, script, owner, by } = occurrence;
  const what = script ? `had its script ${script} changed` : change === 'deleted' ? 'was deleted' : 'was changed';
  return [
    fire(
      evaluation,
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

/**
 * Works out what an occurrence means to a rule, and notes waits and late runs in its alert state. A rule that is
 * switched off only sees recoveries.
 */
export const matchRule: Matcher = (evaluation, rule, occurrence) => {
  const matches = MATCHERS[rule.type](evaluation, rule, occurrence);
  return rule.enabled ? matches : matches.filter((match) => match.type === 'recover');
};
