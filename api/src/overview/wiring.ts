import type { Resolvers } from '../graphql/resolvers';
import type { DeliveryApp } from '../notifications/delivery/feature';
import { ActivityResolver } from './activity.resolver';
import { ChangesResolver } from './changes.resolver';
import { GridResolver } from './grid.resolver';
import { ForcedResolver, RecentRunsResolver } from './recent-runs.resolver';

export const overviewResolvers: Resolvers<DeliveryApp> = [
  ActivityResolver,
  ChangesResolver,
  GridResolver,
  RecentRunsResolver,
  ForcedResolver,
];
