import type { Pieces } from '../../runtime/meter/pacer';
import { acknowledge } from './acknowledge';
import { address } from './address';
import type { AlertState } from './alert-state';
import { busyAt } from './busy';
import type { Cause } from './cause';
import { noteDelivery } from './delivered';
import {
  type Evaluation,
  editAlertState,
  findAlertState,
  removeAlertState,
  ruleOf,
  startEvaluation,
} from './evaluation';
import { resolveAlertsWithoutIncident } from './follow-ups';
import {
  calmAt,
  closeIfCalm,
  closeIncident,
  countTowardsThreshold,
  joinIncident,
  openIncident,
  recoverIncident,
} from './incidents';
import { matchRule } from './match';
import { nextLooks, proposeForEvent, proposeForIncident } from './propose';
import { NO_ROOM, takeRoom } from './room';
import { routesOf } from './routes';
import { hasIncidents } from './rule';
import { tryRule } from './trial';
import type { DecisionContext, DecisionResult, Match, Occurrence, Rule } from './types';

/**
 * Decides what one occurrence does to a job's incidents, who is told, and why the others are not. It reads only its
 * arguments and changes none of them. ../README.md describes the stages.
 */
export function* decide(
  context: DecisionContext,
  alertStates: readonly AlertState[],
  occurrence: Occurrence,
): Pieces<DecisionResult> {
  const evaluation = startEvaluation(context, alertStates);
  yield* applyOccurrence(evaluation, occurrence);
  if (evaluation.proposals.length > 0) yield* address(evaluation);
  resolveAlertsWithoutIncident(evaluation);
  for (const [alertState, rule] of evaluation.edited) {
    alertState.wakeAt = nextWake(evaluation, rule, alertState);
    yield;
  }
  return evaluation;
}

function* applyOccurrence(evaluation: Evaluation, occurrence: Occurrence): Pieces {
  switch (occurrence.type) {
    case 'delivered':
      return yield* noteDelivery(evaluation, occurrence.record);
    case 'acknowledged':
      return yield* acknowledge(evaluation, occurrence);
    case 'manual':
      return tryRule(evaluation, occurrence);
    case 'closed':
      return closeByHand(evaluation, occurrence);
    case 'retired':
      return yield* retire(evaluation, occurrence);
    case 'due':
      return yield* wake(evaluation);
    default:
      for (const rule of evaluation.context.rules) {
        const matches = matchRule(evaluation, rule, occurrence);
        if (matches.length > 0) yield* applyMatches(evaluation, rule, matches);
        yield;
      }
  }
}

/** Of the matches for which there is no room, only the first is recorded. */
function* applyMatches(evaluation: Evaluation, rule: Rule, matches: Match[]): Pieces {
  let isFull = false;
  for (const match of matches) {
    if (match.type !== 'recover' && isFull) continue;
    if (match.type === 'recover' || (yield* takeRoom(evaluation, rule, match))) applyMatch(evaluation, rule, match);
    else {
      suppress(evaluation, rule, match.cause, NO_ROOM);
      isFull = true;
    }
    yield;
  }
}

function suppress(evaluation: Evaluation, rule: Rule, cause: Cause, reason: string) {
  const hold = { status: 'SUPPRESSED', reason } as const;
  for (const route of routesOf(evaluation.context, rule, cause))
    evaluation.proposals.push({ rule, route, kind: 'ALERT', cause, alertState: null, incident: null, hold });
}

function applyMatch(evaluation: Evaluation, rule: Rule, match: Match) {
  if (match.type === 'recover') return recoverIncident(evaluation, rule, match);
  if (match.type === 'exclude') return suppress(evaluation, rule, match.cause, match.reason);
  const alertState = editAlertState(evaluation, rule, match.subject);
  if (!hasIncidents(rule.type)) return proposeForEvent(evaluation, rule, alertState, match.cause);
  closeIfCalm(evaluation, rule, alertState);
  const tooFew = countTowardsThreshold(rule, alertState, match.cause);
  if (tooFew) return suppress(evaluation, rule, match.cause, tooFew);
  if (alertState.incident) joinIncident(evaluation, rule, alertState, alertState.incident, match);
  else openIncident(evaluation, rule, alertState, match);
  proposeForIncident(evaluation, rule, alertState, match.cause);
}

function* wake(evaluation: Evaluation): Pieces {
  for (const known of evaluation.alertStates) {
    const { ruleId, subject, wakeAt, incident } = known;
    if (wakeAt === null || wakeAt > evaluation.context.now) continue;
    yield;
    const rule = ruleOf(evaluation, ruleId);
    if (!rule) {
      removeAlertState(evaluation, known);
      continue;
    }
    const alertState = editAlertState(evaluation, rule, subject);
    for (const match of matchRule(evaluation, rule, { type: 'due' })) applyMatch(evaluation, rule, match);
    closeIfCalm(evaluation, rule, alertState);
    if (incident) proposeForIncident(evaluation, rule, alertState);
  }
}

function closeByHand(evaluation: Evaluation, { ruleId, subject, by, reason }: Extract<Occurrence, { type: 'closed' }>) {
  const rule = ruleOf(evaluation, ruleId);
  if (!rule || !findAlertState(evaluation, rule, subject)?.incident) return;
  const text = reason ? `Closed by hand: ${reason}` : 'Closed by hand.';
  closeIncident(evaluation, rule, editAlertState(evaluation, rule, subject), {
    text,
    by,
    cause: { happened: `had its incident closed by ${by}`, run: null },
  });
}

function* retire(evaluation: Evaluation, { ruleId, reason }: Extract<Occurrence, { type: 'retired' }>): Pieces {
  const retiring = () => evaluation.alertStates.filter((alertState) => ruleId === null || alertState.ruleId === ruleId);
  for (const alertState of retiring()) {
    const rule = ruleOf(evaluation, alertState.ruleId);
    if (rule)
      closeIncident(evaluation, rule, editAlertState(evaluation, rule, alertState.subject), {
        text: reason,
        cause: null,
      });
    yield;
  }
  for (const alertState of retiring()) {
    removeAlertState(evaluation, alertState);
    yield;
  }
}

function nextWake(evaluation: Evaluation, rule: Rule, alertState: AlertState): number | null {
  const instants = [
    alertState.incident && calmAt(alertState.incident),
    rule.enabled ? busyAt(evaluation, rule, alertState) : null,
    ...nextLooks(evaluation.context, rule, alertState),
  ].filter((instant) => instant !== null);
  return instants.length > 0 ? Math.min(...instants) : null;
}
