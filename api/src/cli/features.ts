import { boardResolvers } from '../boards/feature';
import { controlResolvers, withControls } from '../controls/feature';
import { withEvents } from '../events/feature';
import { jobResolvers, withJobs } from '../jobs/feature';
import { deliveryResolvers, withDelivery } from '../notifications/delivery/feature';
import { notificationResolvers, withNotifications } from '../notifications/feature';
import { withOutbound } from '../outbound/feature';
import { overviewResolvers, withOverview } from '../overview/feature';
import { runResolvers, withRuns } from '../runs/feature';
import type { Runtime } from '../runtime/runtime';
import { scheduleResolvers, startTriggers } from '../triggers/feature';
import { upkeepResolvers, withUpkeep } from '../upkeep/feature';
import { withWorkers, workerResolvers } from '../workers/feature';
import { withWorkspaces, workspaceResolvers } from '../workspaces/feature';

/** Each feature adds its service to those below it. Every resolver class is constructed with the result. */
export function withFeatures(runtime: Runtime) {
  const tenants = withWorkspaces(withEvents(withOutbound(runtime)));
  const workers = withWorkers(withControls(withRuns(withJobs(tenants))));
  startTriggers(workers);
  return { ...workers, ...withUpkeep(withOverview(withNotifications(withDelivery(workers)))) };
}

export const resolvers = [
  ...workspaceResolvers,
  ...jobResolvers,
  ...runResolvers,
  ...controlResolvers,
  ...workerResolvers,
  ...scheduleResolvers,
  ...deliveryResolvers,
  ...notificationResolvers,
  ...overviewResolvers,
  ...boardResolvers,
  ...upkeepResolvers,
];
