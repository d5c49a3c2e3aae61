import { boardResolvers } from '../boards/wiring';
import { controlResolvers } from '../controls/wiring';
import { withEvents } from '../events/wiring';
import type { Resolvers } from '../graphql/resolvers';
import { jobResolvers, withJobs } from '../jobs/wiring';
import { addDefaultRules } from '../notifications/rules/defaults';
import { notificationResolvers, withNotifications } from '../notifications/wiring';
import { withOutbound } from '../outbound/wiring';
import { overviewResolvers } from '../overview/wiring';
import { runResolvers, withRuns } from '../runs/wiring';
import type { Runtime } from '../runtime/runtime';
import { startTriggers, triggerResolvers } from '../triggers/wiring';
import { upkeepResolvers, withUpkeep } from '../upkeep/wiring';
import { withWorkers, workerResolvers } from '../workers/wiring';
import { withWorkspaces, workspaceResolvers } from '../workspaces/wiring';

/**
 * Each feature is given the one that it builds on, and adds its own service. Every resolver class is constructed with the
 * sum of them.
 */
export function withFeatures(runtime: Runtime) {
  const workspaces = withWorkspaces(withEvents(withOutbound(runtime)), addDefaultRules);
  const runs = withRuns(withJobs(workspaces));
  const workers = withWorkers(runs);
  startTriggers(workers);
  return { ...workers, ...withUpkeep(withNotifications(runs)) };
}

export const resolvers: Resolvers<ReturnType<typeof withFeatures>> = [
  ...workspaceResolvers,
  ...jobResolvers,
  ...runResolvers,
  ...controlResolvers,
  ...workerResolvers,
  ...triggerResolvers,
  ...notificationResolvers,
  ...overviewResolvers,
  ...boardResolvers,
  ...upkeepResolvers,
];
