import { formatDuration } from '../../definition/duration';
import { type AlertState, ackOf, isLost, progressOf, type RouteState, routeStateOf } from './alert-state';
import type { Route } from './routes';
import { silenceAt, when } from './rule';
import type { DecisionContext, Rule, Verdict } from './types';

/** Why a message that is due may not be sent yet. `until` is null if only a person or a new failure can end it. */
export interface Hold extends Verdict {
  reason: string;
  until: number | null;
}

export function silenced({ silences, now }: DecisionContext): Hold | null {
  const silence = silenceAt(silences, now);
  if (!silence) return null;
  const reason = `Silenced until ${when(silence.endsAt)}: ${silence.comment}`;
  return { status: 'SILENCED', reason, until: silence.endsAt };
}

export function acknowledged({ now }: DecisionContext, state: RouteState): Hold | null {
  const ack = ackOf(state, now);
  if (!ack) return null;
  const reason = `Acknowledged by ${ack.by}${ack.until === null ? '' : ` until ${when(ack.until)}`}.`;
  return { status: 'ACKED', reason, until: ack.until };
}

export function throttled(
  { now, destinations }: DecisionContext,
  rule: Rule,
  route: Route,
  state: RouteState,
): Hold | null {
  const period = route.action.throttle ?? rule.throttle ?? destinations.defaultThrottle;
  if (period === 0) return null;
  const latest = state.sends.findLast((send) => !isLost(send));
  const until = Math.max(state.deliveredAt ?? -Infinity, latest?.at ?? -Infinity) + period;
  if (until <= now) return null;
  const reason = `The action sends at most once in ${formatDuration(period)}, so not before ${when(until)}.`;
  return { status: 'THROTTLED', reason, until };
}

/** The first of a silence, an acknowledgement and a throttle that holds the route back now. */
export function holdOf(context: DecisionContext, rule: Rule, alertState: AlertState, route: Route): Hold | null {
  const state = routeStateOf(alertState, route.key);
  const escalates =
    route.action.escalateAfter !== null && alertState.incident && progressOf(alertState.incident, route.key).sent === 0;
  // Acknowledging any action stops an escalation that has not started.
  const relevant = escalates ? Object.values(alertState.routes) : [state];
  return (
    silenced(context) ??
    relevant.map((other) => acknowledged(context, other)).find(Boolean) ??
    throttled(context, rule, route, state)
  );
}
