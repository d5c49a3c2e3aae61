import type { Resolvers } from '../graphql/resolvers';
import { JOB_DUE } from '../jobs/changes';
import type { WorkersApp } from '../workers/feature';
import { SILENCES_CHANGED } from '../workspaces/changes/topics';
import { BackfillResolver, JobBackfillResolver, WorkspaceBackfillResolver } from './backfills/backfill.resolver';
import { resumeBackfills } from './backfills/backfills';
import { keepContinuousJobs } from './continuous';
import { ScheduleResolver } from './cron/schedule.resolver';
import { fireSlots } from './cron/slots';
import { addExamples } from './examples';
import { watchHeartbeats } from './heartbeats/heartbeats';
import { servePings } from './heartbeats/ping-route';
import { PingUrlResolver } from './heartbeats/ping-url.resolver';
import { StartUrlResolver, serveStartUrls } from './start-url';
import { followEvents } from './upstream/downstream';
import { releaseWaitingRuns } from './upstream/release';

export function startTriggers(app: WorkersApp): void {
  const { alarms, signals, settings } = app;
  fireSlots(app, (workspaceId) => releaseWaiting(workspaceId));
  watchHeartbeats(app);
  resumeBackfills(app);
  signals.on(JOB_DUE, (instant) => {
    for (const alarm of ['slots', 'heartbeats']) alarms.wake(alarm, instant ?? 0);
  });
  const releaseWaiting = releaseWaitingRuns(app);
  // A maintenance window may have begun or ended.
  signals.on(SILENCES_CHANGED, (workspaceId) => releaseWaiting(workspaceId ?? undefined));
  followEvents(app, { waiting: releaseWaiting, continuous: keepContinuousJobs(app) });
  servePings(app);
  serveStartUrls(app);
  if (settings.examples) addExamples(app);
}

export const triggerResolvers: Resolvers<WorkersApp> = [
  ScheduleResolver,
  PingUrlResolver,
  StartUrlResolver,
  BackfillResolver,
  JobBackfillResolver,
  WorkspaceBackfillResolver,
];
