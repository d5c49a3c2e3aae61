import { formatDuration } from '../../definition/duration';
import { type AlertState, type Incident, progressOf, routeStateOf } from './alert-state';
import { acknowledged, type Hold, holdOf, silenced } from './holds';
import { obstacleAt, type Route } from './routes';
import { intervalOf, repeatAfterOf, silenceAt, when } from './rule';
import type { DecisionContext, Rule, Verdict } from './types';

/** One route of one open incident. */
export interface IncidentRoute {
  rule: Rule;
  alertState: AlertState;
  incident: Incident;
  route: Route;
}

/** When the limits next allow a message, or why they allow none. */
type NextMessage =
  | { why: 'first message' | 'escalation' | 'interval' | 'every failure'; at: number }
  | { why: 'maximum reached' | 'awaits a failure'; at: null };

/** What to do about a route now, and why. After anything but `wait`, do it and ask again. */
type RoutePlan =
  | { do: 'send'; kind: 'ALERT' | 'REMINDER' }
  /** A message is due but may not go. It stays due. `isNews` is false if the hold needs no record. */
  | { do: 'hold'; kind: 'ALERT' | 'REMINDER'; why: Hold; isNews: boolean }
  /** The job has just failed again, and no message is due. */
  | { do: 'record failure'; why: Verdict }
  /** The last message was inhibited by an upstream incident, which may have closed since. */
  | { do: 'check upstream' }
  /** With `until: null`, only a new occurrence can change anything. */
  | { do: 'wait'; why: NextMessage['why'] | Hold['status'] | 'unreachable'; until: number | null };

function nextMessage(
  { now, silences }: DecisionContext,
  { rule, incident, route }: IncidentRoute,
  justFailed: boolean,
): NextMessage {
  const { sent, lastAt, retryAt } = progressOf(incident, route.key);
  const { escalateAfter } = route.action;
  const { roundAt } = incident;
  // Nobody can acknowledge what they have not been told, so an escalation waits from the end of a silence.
  const startAt = escalateAfter === null ? roundAt : (silenceAt(silences, roundAt)?.endsAt ?? roundAt) + escalateAfter;
  const first = escalateAfter === null ? 'first message' : 'escalation';
  if (route.everyFailure) {
    if (lastAt === null) return { why: first, at: startAt };
    return justFailed ? { why: 'every failure', at: now } : { why: 'awaits a failure', at: null };
  }
  const afterInterval = Math.max((lastAt ?? -Infinity) + intervalOf(rule), retryAt ?? -Infinity);
  if (sent === 0) return { why: first, at: Math.max(startAt, afterInterval) };
  return sent < rule.maxNotifications ? { why: 'interval', at: afterInterval } : { why: 'maximum reached', at: null };
}

function whyNotSent(context: DecisionContext, { rule, alertState, route }: IncidentRoute, next: NextMessage): Verdict {
  const hold = silenced(context) ?? acknowledged(context, routeStateOf(alertState, route.key));
  if (hold) return hold;
  if (next.why === 'escalation') {
    const reason = `It escalates at ${when(next.at)}, unless the incident is closed or acknowledged by then.`;
    return { status: 'SUPPRESSED', reason };
  }
  const outlook =
    next.at === null
      ? `The action has sent its maximum, and starts again at a failure ${formatDuration(repeatAfterOf(rule))} after its last message.`
      : `The next message is due at ${when(next.at)}.`;
  return { status: 'GROUPED', reason: `It joined the open incident. ${outlook}` };
}

/**
 * The one answer to what a route of an open incident should do, why, and when to look again. Both the messages and the
 * timers follow from it. It changes nothing.
 */
export function planRoute(context: DecisionContext, subject: IncidentRoute, justFailed: boolean): RoutePlan {
  const { now } = context;
  const { rule, alertState, incident, route } = subject;
  const { sent, heldBy, inhibition } = progressOf(incident, route.key);
  if (inhibition && inhibition.checkAt <= now) return { do: 'check upstream' };
  const wait = (why: Extract<RoutePlan, { do: 'wait' }>['why'], until: number | null): RoutePlan => ({
    do: 'wait',
    why,
    until: inhibition ? Math.min(inhibition.checkAt, until ?? Infinity) : until,
  });

  const next = nextMessage(context, subject, justFailed);
  if (next.at === null || next.at > now)
    return justFailed ? { do: 'record failure', why: whyNotSent(context, subject, next) } : wait(next.why, next.at);

  const kind = sent === 0 || route.everyFailure ? 'ALERT' : 'REMINDER';
  const hold = holdOf(context, rule, alertState, route);
  if (hold && justFailed) return { do: 'hold', kind: 'ALERT', why: hold, isNews: true };
  if (hold && hold.status === heldBy) return wait(hold.status, hold.until);
  // Whoever acknowledged knows that reminders have stopped.
  if (hold) return { do: 'hold', kind, why: hold, isNews: hold.status !== 'ACKED' || kind === 'ALERT' };

  const stillUnreachable =
    heldBy === 'SUPPRESSED' && route.targets.every((target) => obstacleAt(target, 'FAILURE') !== null);
  return stillUnreachable && !justFailed ? wait('unreachable', null) : { do: 'send', kind };
}
