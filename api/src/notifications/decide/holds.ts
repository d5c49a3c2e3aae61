import { formatDuration } from '../../definition/duration';
import type { Route } from './routes';
import { silenceAt, when } from './rule';
import { type ActionState, ackOf, isLost, progressOf, stateOf, type Track } from './track';
import type { Rule, Situation, Verdict } from './types';

/** Why a message that is due may not be sent yet. `until` is null if only a person or a new failure can end it. */
export interface Hold extends Verdict {
  reason: string;
  until: number | null;
}

export function silenced({ silences, now }: Situation): Hold | null {
  const silence = silenceAt(silences, now);
  if (!silence) return null;
  const reason = `Silenced until ${when(silence.endsAt)}: ${silence.comment}`;
  return { status: 'SILENCED', reason, until: silence.endsAt };
}

export function acknowledged({ now }: Situation, state: ActionState): Hold | null {
  const ack = ackOf(state, now);
  if (!ack) return null;
  const reason = `Acknowledged by ${ack.by}${ack.until === null ? '' : ` until ${when(ack.until)}`}.`;
  return { status: 'ACKED', reason, until: ack.until };
}

export function throttled({ now, destinations }: Situation, rule: Rule, route: Route, state: ActionState): Hold | null {
  const period = route.action.throttle ?? rule.throttle ?? destinations.defaultThrottle;
  if (period === 0) return null;
  const latest = state.sends.findLast((send) => !isLost(send));
  const until = Math.max(state.deliveredAt ?? -Infinity, latest?.at ?? -Infinity) + period;
  if (until <= now) return null;
  const reason = `The action sends at most once in ${formatDuration(period)}, so not before ${when(until)}.`;
  return { status: 'THROTTLED', reason, until };
}

/** The first of a silence, an acknowledgement and a throttle that holds the route back now. */
export function holdOf(situation: Situation, rule: Rule, track: Track, route: Route): Hold | null {
  const state = stateOf(track, route.key);
  const escalates =
    route.action.escalateAfter !== null && track.incident && progressOf(track.incident, route.key).sent === 0;
  // Acknowledging any action stops an escalation that has not started.
  const relevant = escalates ? Object.values(track.actions) : [state];
  return (
    silenced(situation) ??
    relevant.map((other) => acknowledged(situation, other)).find(Boolean) ??
    throttled(situation, rule, route, state)
  );
}
