import type { Pieces } from '../../runtime/meter/pacer';
import { REGULAR } from './alert-state';
import type { Cause } from './cause';
import { type Evaluation, findAlertState, ruleOf } from './evaluation';
import { routesOf } from './routes';
import { MOST_DESTINATIONS } from './rule';
import type { Match, Rule } from './types';

export const NO_ROOM = `The job's open holds and backfills already lead to ${MOST_DESTINATIONS} destinations, which is the limit. Further ones open no incident.`;

const destinationsOf = ({ context }: Evaluation, rule: Rule, cause: Cause) =>
  routesOf(context, rule, cause).reduce((sum, { targets }) => sum + targets.length, 0);

function* destinationsInUse(evaluation: Evaluation): Pieces<number> {
  let used = 0;
  for (const { ruleId, subject, incident } of evaluation.alertStates) {
    if (subject === REGULAR || !incident) continue;
    const rule = ruleOf(evaluation, ruleId);
    if (rule) used += destinationsOf(evaluation, rule, incident.cause);
    yield;
  }
  return used;
}

/**
 * Whether the match may be applied. A job can have any number of holds and backfills, each with an incident under every
 * rule, so new ones take from a fixed room.
 */
export function* takeRoom(
  evaluation: Evaluation,
  rule: Rule,
  match: Exclude<Match, { type: 'recover' }>,
): Pieces<boolean> {
  if (match.type === 'fire' ? match.subject === REGULAR : rule.type !== 'BLOCKED') return true;
  evaluation.room ??= MOST_DESTINATIONS - (yield* destinationsInUse(evaluation));
  if (match.type === 'fire' && findAlertState(evaluation, rule, match.subject)?.incident) return true;
  if (evaluation.room <= 0) return false;
  evaluation.room -= destinationsOf(evaluation, rule, match.cause);
  return true;
}
