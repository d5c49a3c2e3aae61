import type { ClassType } from 'type-graphql';
import type { OverviewApp } from '../overview/feature';
import { followClockJumps } from './clock/follow';
import { DeletionResolver } from './deletion.resolver';
import { eraseDeleted } from './erasure';
import { serveExports } from './export';
import { createReadiness, type Readiness } from './readiness';
import { keepRetention } from './retention';
import { pingWatchdog } from './watchdog';

export interface UpkeepApp extends OverviewApp {
  readiness: Readiness;
}

export function withUpkeep(app: OverviewApp): UpkeepApp {
  keepRetention(app);
  eraseDeleted(app);
  serveExports(app);
  followClockJumps(app);
  const readiness = createReadiness(app);
  pingWatchdog(app, readiness);
  return { ...app, readiness };
}

export const upkeepResolvers: ClassType[] = [DeletionResolver];
