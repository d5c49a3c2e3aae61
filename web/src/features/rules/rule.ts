import { type FragmentOf, graphql } from '@/client/graphql';
import { count } from '@/ui/format';

export const RuleFields = graphql(`
  fragment RuleFields on NotificationRule {
    id name version type enabled job { id name } reachesNobody
    maxNotifications minIntervalMinutes repeatAfter throttle afterFailures dueBy warnEarly longerThan waitingFor
    ignoreTimeouts ignoreOwn sendResolved message { format content }
    actions { name channel topic owner { protocols cc } throttle everyFailure escalateAfter }
  }
`);

export type Rule = FragmentOf<typeof RuleFields>;
export type RuleType = Rule['type'];
export type Protocol = ReturnType<typeof graphql.scalar<'ContactProtocol'>>;

export const RULE_TYPES: Record<RuleType, { label: string; hint: string; incidents: boolean }> = {
  ABNORMAL: {
    label: 'A run fails',
    hint: 'A task fails for good or blocks on failure, or the run times out.',
    incidents: true,
  },
  BLOCKED: { label: 'A run is held', hint: 'A gate or a blocking task waits for a person.', incidents: true },
  UNCOMPLETED: {
    label: 'A run is late',
    hint: 'It has not succeeded by a time of day, or runs for too long.',
    incidents: true,
  },
  BUSY: {
    label: 'A run waits too long',
    hint: 'It is stuck behind an earlier run, lacks a worker, or keeps being skipped.',
    incidents: true,
  },
  SUCCESS: { label: 'A run succeeds', hint: 'Backfills and test runs are left out.', incidents: false },
  RERUN: {
    label: 'A failed run is repaired',
    hint: 'It takes an enabled rule for failures that covers the job too.',
    incidents: false,
  },
  CANCEL: { label: 'Someone cancels a run', hint: 'Or pauses a scheduled job.', incidents: false },
  MODIFIED: {
    label: 'Someone changes a job',
    hint: 'Someone other than its owner changes or deletes it, or one of its scripts.',
    incidents: false,
  },
};

export const PROTOCOLS: Record<Protocol, string> = { INBOX: 'Inbox', EMAIL: 'E-mail', SMS: 'SMS', PHONE: 'Phone' };

export function conditionOf({ type, afterFailures, dueBy, longerThan, waitingFor }: Rule): string {
  if (type === 'ABNORMAL' && afterFailures && afterFailures > 1) return `${afterFailures} runs fail in a row`;
  if (type === 'BUSY') return `A run waits for ${waitingFor ?? '10m'}`;
  if (type !== 'UNCOMPLETED') return RULE_TYPES[type].label;
  return `A run ${[dueBy && `is not done by ${dueBy}`, longerThan && `takes over ${longerThan}`].filter(Boolean).join(' or ')}`;
}

export function limitsOf({ type, maxNotifications, minIntervalMinutes, throttle }: Rule): string {
  const often = minIntervalMinutes ? `${count(maxNotifications, 'time')}, ${minIntervalMinutes}m apart` : 'Once';
  return [RULE_TYPES[type].incidents ? often : 'Each time', throttle && `throttle ${throttle}`]
    .filter(Boolean)
    .join(', ');
}

export const targetsOf = ({ actions }: Rule) =>
  actions
    .map(
      ({ channel, topic, escalateAfter }) =>
        `${channel ?? topic ?? 'Owner'}${escalateAfter ? ` after ${escalateAfter}` : ''}`,
    )
    .join(', ');
