import { MINUTE } from '../definition/duration';
import type { Resolvers } from '../graphql/resolvers';
import type { RunsApp } from '../runs/feature';
import { BacktestResolver } from './backtest/backtest.resolver';
import type { DeliveryApp } from './delivery/feature';
import { reportTrouble } from './delivery/trouble';
import { deliveryResolvers, withDelivery } from './delivery/wiring';
import { explainResolvers } from './explain/explain.resolver';
import { ForecastResolver } from './forecast/forecast.resolver';
import { ActionStatusResolver, IncidentListResolver, IncidentResolver } from './incidents/incident.resolver';
import { IncidentEventResolver } from './incidents/incident-event.resolver';
import { LinkResolver } from './incidents/link.resolver';
import { checkDeadlines, DEADLINES } from './notifier/deadlines';
import { createWorkspaceLoops } from './notifier/each-workspace';
import { consumeEvents } from './notifier/events';
import { REMINDERS } from './notifier/notify';
import { sendWhatIsDue } from './notifier/reminders';
import { tellFirstAdministrator } from './notifier/set-up';
import { SURVEY, SURVEY_MS, survey } from './notifier/survey';
import { RuleListResolver, RuleResolver } from './rules/rule.resolver';
import { TrialResolver } from './rules/trial.resolver';
import { SilenceListResolver, SilenceResolver } from './silences/silence.resolver';

export function withNotifications(below: RunsApp): DeliveryApp {
  const loopOf = createWorkspaceLoops(below);
  const app = withDelivery(below);
  app.events.consume('notifier', 'deciding whom to notify', (tx, workspaceId, events) =>
    consumeEvents(app, tx, workspaceId, events),
  );
  const reminders = loopOf(REMINDERS, 'sending reminders');
  const deadlines = loopOf(DEADLINES, 'checking deadlines');
  const surveys = loopOf(SURVEY, 'noticing late and waiting runs');
  app.alarms.register(REMINDERS, MINUTE / 6, (now) => sendWhatIsDue(app, reminders, now));
  app.alarms.register(DEADLINES, MINUTE / 2, (now) => checkDeadlines(app, deadlines, now));
  app.alarms.register(SURVEY, SURVEY_MS, (now) => survey(app, surveys, now));
  tellFirstAdministrator(app);
  reportTrouble(app);
  return app;
}

export const notificationResolvers: Resolvers<DeliveryApp> = [
  RuleListResolver,
  RuleResolver,
  TrialResolver,
  BacktestResolver,
  IncidentListResolver,
  IncidentResolver,
  IncidentEventResolver,
  ActionStatusResolver,
  LinkResolver,
  SilenceListResolver,
  SilenceResolver,
  ForecastResolver,
  ...explainResolvers,
  ...deliveryResolvers,
];
