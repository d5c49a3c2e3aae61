import type { Resolvers } from '../graphql/resolvers';
import type { DeliveryApp } from '../notifications/delivery/feature';
import { followClockJumps } from './clock/follow';
import { DeletionResolver } from './deletion.resolver';
import { scheduleErasure } from './erasure';
import { serveExports } from './export';
import type { UpkeepApp } from './feature';
import { createReadiness } from './readiness';
import { scheduleRetention } from './retention';
import { RetentionResolver } from './retention.resolver';
import { followSuspensions } from './suspension/suspend';
import { SuspensionResolver } from './suspension/suspension.resolver';
import { usageMetrics } from './usage/metrics';
import { recallSpending } from './usage/recall';
import { recordSpending } from './usage/record';
import { UsageResolver } from './usage/usage.resolver';
import { pingWatchdog } from './watchdog';

export function withUpkeep(app: DeliveryApp): UpkeepApp {
  scheduleRetention(app);
  scheduleErasure(app);
  serveExports(app);
  followClockJumps(app);
  followSuspensions(app);
  app.lifecycle.onStart(() => recallSpending(app));
  recordSpending(app);
  usageMetrics(app);
  const readiness = createReadiness(app);
  pingWatchdog(app, readiness);
  return { ...app, readiness };
}

export const upkeepResolvers: Resolvers<DeliveryApp> = [
  DeletionResolver,
  RetentionResolver,
  SuspensionResolver,
  UsageResolver,
];
