import type { ClassType } from 'type-graphql';
import type { NotificationsApp } from '../notifications/feature';
import { ActivityResolver } from './activity.resolver';
import { ChangesResolver } from './changes.resolver';
import { GridResolver } from './grid.resolver';
import { ForcedResolver, RecentRunsResolver } from './recent-runs.resolver';

export interface OverviewApp extends NotificationsApp {}

export const withOverview = (app: NotificationsApp): OverviewApp => app;
export const overviewResolvers: ClassType[] = [
  ActivityResolver,
  ChangesResolver,
  GridResolver,
  RecentRunsResolver,
  ForcedResolver,
];
