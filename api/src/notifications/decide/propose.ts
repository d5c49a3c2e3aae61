import { type AlertState, setProgress, setRouteState } from './alert-state';
import type { Cause } from './cause';
import type { Evaluation } from './evaluation';
import { type Hold, holdOf } from './holds';
import { checkUpstream } from './inhibition';
import { type IncidentRoute, planRoute } from './plan-route';
import { type Route, routesOf } from './routes';
import type { DecisionContext, Rule } from './types';

function noteThrottle({ now }: DecisionContext, alertState: AlertState, route: Route, hold: Hold | null) {
  if (hold?.status === 'THROTTLED')
    setRouteState(alertState, route.key, { lastThrottle: { at: now, reason: hold.reason } });
}

/** For the rule types without incidents. A message that is held back is recorded, and never sent later. */
export function proposeForEvent(evaluation: Evaluation, rule: Rule, alertState: AlertState, cause: Cause) {
  for (const route of routesOf(evaluation.context, rule, cause)) {
    const hold = holdOf(evaluation.context, rule, alertState, route);
    noteThrottle(evaluation.context, alertState, route, hold);
    evaluation.proposals.push({ rule, route, kind: 'ALERT', cause, alertState, incident: null, hold });
  }
}

/** None if the incident has recovered or the rule is switched off. */
function activeRoutes(context: DecisionContext, rule: Rule, alertState: AlertState): IncidentRoute[] {
  const { incident } = alertState;
  if (!incident || incident.recovered || !rule.enabled) return [];
  return routesOf(context, rule, incident.cause).map((route) => ({ rule, alertState, incident, route }));
}

function carryOut(evaluation: Evaluation, subject: IncidentRoute, failure?: Cause): void {
  const { alertState, incident, route } = subject;
  const message = { ...subject, cause: failure ?? incident.cause };
  const plan = planRoute(evaluation.context, subject, failure !== undefined);
  switch (plan.do) {
    case 'send':
      setProgress(incident, route.key, { heldBy: null });
      evaluation.proposals.push({ ...message, kind: plan.kind, hold: null });
      return;
    case 'hold':
      setProgress(incident, route.key, { heldBy: plan.why.status });
      noteThrottle(evaluation.context, alertState, route, plan.why);
      if (plan.isNews) evaluation.proposals.push({ ...message, kind: plan.kind, hold: plan.why });
      return;
    case 'record failure':
      evaluation.proposals.push({ ...message, kind: 'ALERT', hold: plan.why });
      return;
    case 'check upstream':
      checkUpstream(evaluation, subject);
      carryOut(evaluation, subject, failure);
      return;
    case 'wait':
      return;
  }
}

/** Does what `planRoute` says for each route of the open incident. `failure` is one that has just happened. */
export function proposeForIncident(evaluation: Evaluation, rule: Rule, alertState: AlertState, failure?: Cause) {
  for (const subject of activeRoutes(evaluation.context, rule, alertState)) carryOut(evaluation, subject, failure);
}

/** For each route of the open incident, when `planRoute` next has something to do. */
export const nextLooks = (context: DecisionContext, rule: Rule, alertState: AlertState) =>
  activeRoutes(context, rule, alertState).map((subject) => {
    const plan = planRoute(context, subject, false);
    return plan.do === 'wait' ? plan.until : context.now;
  });
