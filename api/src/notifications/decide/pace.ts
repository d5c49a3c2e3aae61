import { type Hold, holdOf } from './holds';
import { type IncidentRoute, planRoute } from './plan-route';
import { checkUpstream } from './root-cause';
import { type Route, routesOf } from './routes';
import type { Step } from './step';
import { setProgress, setState, type Track } from './track';
import type { Cause, Rule, Situation } from './types';

function noteThrottle({ now }: Situation, track: Track, route: Route, hold: Hold | null) {
  if (hold?.status === 'THROTTLED') setState(track, route.key, { lastThrottle: { at: now, reason: hold.reason } });
}

/** For the rule types without incidents. A message that is held back is recorded, and never sent later. */
export function paceEvent(step: Step, rule: Rule, track: Track, cause: Cause) {
  for (const route of routesOf(step.situation, rule, cause)) {
    const hold = holdOf(step.situation, rule, track, route);
    noteThrottle(step.situation, track, route, hold);
    step.intents.push({ rule, route, kind: 'ALERT', cause, track, incident: null, hold });
  }
}

/** None if the incident has recovered or the rule is switched off. */
function activeRoutes(situation: Situation, rule: Rule, track: Track): IncidentRoute[] {
  const { incident } = track;
  if (!incident || incident.recovered || !rule.enabled) return [];
  return routesOf(situation, rule, incident.cause).map((route) => ({ rule, track, incident, route }));
}

function carryOut(step: Step, subject: IncidentRoute, justFailed: boolean): void {
  const { track, incident, route } = subject;
  const message = { ...subject, cause: incident.cause };
  const plan = planRoute(step.situation, subject, justFailed);
  switch (plan.do) {
    case 'send':
      setProgress(incident, route.key, { heldBy: null });
      step.intents.push({ ...message, kind: plan.kind, hold: null });
      return;
    case 'hold':
      setProgress(incident, route.key, { heldBy: plan.why.status });
      noteThrottle(step.situation, track, route, plan.why);
      if (plan.isNews) step.intents.push({ ...message, kind: plan.kind, hold: plan.why });
      return;
    case 'record failure':
      step.intents.push({ ...message, kind: 'ALERT', hold: plan.why });
      return;
    case 'check upstream':
      checkUpstream(step, subject);
      carryOut(step, subject, justFailed);
      return;
    case 'wait':
      return;
  }
}

/** Does what `planRoute` says for each route of the open incident. */
export function paceIncident(step: Step, rule: Rule, track: Track, justFailed: boolean) {
  for (const subject of activeRoutes(step.situation, rule, track)) carryOut(step, subject, justFailed);
}

/** For each route of the open incident, when `planRoute` next has something to do. */
export const nextLooks = (situation: Situation, rule: Rule, track: Track) =>
  activeRoutes(situation, rule, track).map((subject) => {
    const plan = planRoute(situation, subject, false);
    return plan.do === 'wait' ? plan.until : situation.now;
  });
