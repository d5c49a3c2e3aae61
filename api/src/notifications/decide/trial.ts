import type { NotificationType } from '@belfry/db';
import { mainAlertState, routeStateOf } from './alert-state';
import type { Cause } from './cause';
import { type Evaluation, ruleOf } from './evaluation';
import { acknowledged, throttled } from './holds';
import { routesOf } from './routes';
import type { Trial } from './types';

const HAPPENED: Record<NotificationType, string> = {
  ABNORMAL: 'failed',
  BLOCKED: 'waits for a person',
  UNCOMPLETED: 'has not succeeded in time',
  BUSY: 'has waited too long',
  SUCCESS: 'succeeded',
  RERUN: 'succeeded after a repair',
  CANCEL: 'was cancelled',
  MODIFIED: 'was changed',
};

/** What a rule of this type would say of a run or, without one, of a sample. */
export function trialCause(type: NotificationType, { run, fault }: Pick<Trial, 'run' | 'fault'>): Cause {
  const cause = { key: 'trial', happened: HAPPENED[type], run };
  if (type !== 'ABNORMAL') return cause;
  if (fault) return { ...cause, fault, error: fault.error };
  return run
    ? cause
    : { ...cause, fault: { runId: null, task: 'sample-task', attempt: null }, error: 'A sample error.' };
}

/** Tries a rule by hand. It reads the actions' states and changes none. */
export function tryRule(evaluation: Evaluation, trial: Trial) {
  const { context } = evaluation;
  const rule = ruleOf(evaluation, trial.ruleId);
  if (!rule) return;
  const alertState = mainAlertState(evaluation.alertStates, rule.id);
  const cause = { ...trialCause(rule.type, trial), details: [`This is a test: ${trial.by} tried the rule by hand.`] };
  for (const route of routesOf(context, rule)) {
    const mode = trial.modes.get(route.action.name) ?? 'SKIP';
    const state = routeStateOf(alertState, route.key);
    const obeyed = mode.startsWith('FORCE')
      ? null
      : (acknowledged(context, state) ?? throttled(context, rule, route, state));
    const hold = mode === 'SKIP' ? ({ status: 'SUPPRESSED', reason: 'The action was skipped.' } as const) : obeyed;
    const kind = mode.endsWith('EXECUTE') ? 'real' : 'simulated';
    evaluation.proposals.push({
      rule,
      route,
      kind: 'ALERT',
      cause,
      alertState: null,
      incident: null,
      hold,
      trial: kind,
    });
  }
}
