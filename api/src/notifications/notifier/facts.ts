import { isOnTime, isRegular } from '../../runs/health';
import type { RunFacts } from '../decide/cause';
import { hasIncidents, outcomeOf } from '../decide/rule';
import type { Decision, JobFacts } from '../decide/types';
import type { NewRecord } from '../delivery/types';
import type { Facts } from '../messages/facts';

/** Where a message's links lead. */
export interface Site {
  url: string;
  slug: string;
}

type MessageSource = Pick<Decision, 'kind' | 'cause' | 'incident'> & { rule: Pick<Decision['rule'], 'type'> };

const isAlarm = ({ kind, rule }: MessageSource) => (kind === 'ALERT' || kind === 'REMINDER') && hasIncidents(rule.type);

/** A detail is cut far sooner than this many names, however short they are. */
const listOf = (names: string[]) => names.slice(0, 3000).join(', ');

/** Says so if the run is not the job's current work, which may well be healthy. */
function periodOf(run: RunFacts): string | undefined {
  const slot = run.scheduledFor === null ? '' : `: ${new Date(run.scheduledFor).toISOString()}`;
  if (run.trigger === 'BACKFILL') return `The run is for a backfill's slot${slot}.`;
  if (!isRegular(run) || isOnTime(run)) return undefined;
  return `The run is for a ${run.countsUntil === null ? 'future' : 'past'} ${slot ? 'slot' : 'date'}${slot}.`;
}

function detailsOf(source: MessageSource, holdsUp: string[]): string[] {
  const { kind, cause, incident } = source;
  if (!isAlarm(source)) return cause.details ?? [];
  const held = cause.run?.trigger === 'BACKFILL' ? [] : holdsUp;
  return [
    ...(cause.details ?? []),
    cause.run && periodOf(cause.run),
    kind === 'REMINDER' && 'This is a reminder: the incident is still open.',
    incident && incident.failureCount > 1 && `It has happened ${incident.failureCount} times in this incident.`,
    incident?.flapping && 'The job is flapping, so closing the incident takes 30 minutes without a failure.',
    held.length > 0 && `It holds up ${held.length === 1 ? '1 job' : `${held.length} jobs`}: ${listOf(held)}.`,
  ].filter((detail) => typeof detail === 'string');
}

export function factsOf(site: Site, job: JobFacts, source: MessageSource, now: number, holdsUp: string[]): Facts {
  const { run, fault, happened, error, owner } = source.cause;
  const page = (path: string, query: Record<string, string>) =>
    `${site.url}/${path}?${new URLSearchParams({ w: site.slug, ...query })}`;
  const task = fault && fault.runId === run?.id ? { task: fault.task } : undefined;
  return {
    workspace: site.slug,
    job: job.name,
    type: source.rule.type,
    happened,
    url: run ? page('run', { id: run.id, ...task }) : page('job', { name: job.name }),
    alarmTime: now,
    triggerTime: run && (run.scheduledFor ?? run.createdAt),
    runId: run?.id,
    logRunId: fault?.runId,
    state: run?.state,
    scheduleType: run?.trigger,
    owner: owner ?? job.owner,
    executor: (run?.startedBy ?? job.executor).name,
    updater: job.updatedBy.name,
    failedTask: fault?.task,
    attempt: fault?.attempt,
    error,
    details: detailsOf(source, holdsUp),
  };
}

export function recordOf(
  site: Site,
  job: JobFacts,
  decision: Decision,
  now: number,
  link: (recordId: string) => string,
  holdsUp: () => string[],
): NewRecord {
  const { id, kind, status, reason, manual, rule, action, target, cause, incident } = decision;
  const alarm = isAlarm(decision);
  const facts = () => ({
    ...factsOf(site, job, decision, now, alarm ? holdsUp() : []),
    acknowledgeUrl: alarm && !manual ? link(id) : null,
  });
  return {
    id,
    createdAt: now,
    kind,
    type: rule.type,
    outcome: kind === 'RECOVERY' ? 'SUCCESS' : outcomeOf(rule.type),
    status,
    reason,
    manual,
    ruleId: rule.id,
    ruleName: rule.name,
    actionName: action,
    jobId: job.id,
    jobName: job.name,
    runId: cause.run?.id,
    incidentId: incident?.id,
    destination: target.address === undefined ? target.name : target,
    only: decision.only,
    facts: status === 'PENDING' || status === 'SIMULATED' ? facts() : undefined,
    // A custom text describes a problem, so a recovery always uses the default text.
    template: kind === 'ALERT' || kind === 'REMINDER' ? rule.message : null,
  };
}
