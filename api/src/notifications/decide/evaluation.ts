import type { RecordKind } from '@belfry/db';
import { type AlertState, type Incident, newAlertState } from './alert-state';
import type { Cause } from './cause';
import type { Route } from './routes';
import type { DecisionContext, DecisionResult, Rule, TimelineEntry, Verdict } from './types';

/** A message that a route wants to send. `address` turns it into one decision for each destination. */
export interface Proposal {
  rule: Rule;
  route: Route;
  kind: RecordKind;
  cause: Cause;
  /** Where the message counts towards limits and throttles. Null if it does not count, like a test or a recovery. */
  alertState: AlertState | null;
  incident: Incident | null;
  /** If set, the message is recorded with this status and reason instead of being sent. */
  hold: Verdict | null;
  trial?: 'real' | 'simulated';
  /**
   * It repeats an earlier message for the destinations that were inhibited, so it does not count towards the maximum.
   */
  wasInhibited?: true;
}

/** The work in progress of one call of `decide`. Its stages add to it, and copy an alert state before changing it. */
export interface Evaluation extends DecisionResult {
  context: DecisionContext;
  proposals: Proposal[];
  /** The alert states that have been copied and may be changed, each with its rule. */
  edited: Map<AlertState, Rule>;
  /** What `takeRoom` has left, once it has been asked. */
  room?: number;
}

export const startEvaluation = (context: DecisionContext, alertStates: readonly AlertState[]): Evaluation => ({
  context,
  alertStates,
  proposals: [],
  edited: new Map(),
  decisions: [],
  entries: [],
  drops: [],
});

export const ruleOf = (evaluation: Evaluation, ruleId: string | null) =>
  evaluation.context.rules.find((rule) => rule.id === ruleId);

/** Do not change the result: use `editAlertState` for that. */
export const findAlertState = (evaluation: Evaluation, rule: Rule, subject: string) =>
  evaluation.alertStates.find((alertState) => alertState.ruleId === rule.id && alertState.subject === subject);

/**
 * Returns a copy of the alert state that may be changed, or a new one. Its arrays are shared, so replace them instead
 * of changing them.
 */
export function editAlertState(evaluation: Evaluation, rule: Rule, subject: string): AlertState {
  const found = findAlertState(evaluation, rule, subject);
  if (found && evaluation.edited.has(found)) return found;
  const alertState = found
    ? {
        ...found,
        routes: { ...found.routes },
        incident: found.incident && { ...found.incident, progress: { ...found.incident.progress } },
      }
    : newAlertState(rule.id, subject);
  evaluation.alertStates = found
    ? evaluation.alertStates.map((other) => (other === found ? alertState : other))
    : [...evaluation.alertStates, alertState];
  evaluation.edited.set(alertState, rule);
  return alertState;
}

export function removeAlertState(evaluation: Evaluation, alertState: AlertState) {
  evaluation.alertStates = evaluation.alertStates.filter((other) => other !== alertState);
  evaluation.edited.delete(alertState);
}

/** Does nothing unless an incident is open. */
export function addToTimeline(
  evaluation: Evaluation,
  rule: Rule,
  { subject, incident }: AlertState,
  line: Pick<TimelineEntry, 'kind' | 'text'> & Partial<Pick<TimelineEntry, 'runId' | 'by'>>,
) {
  if (incident) evaluation.entries.push({ rule, subject, incident, runId: null, by: null, ...line });
}
