import { Arg, FieldResolver, Int, Resolver, Root } from 'type-graphql';
import { bounded } from '../graphql/input';
import { Job } from '../jobs/job.type';
import { Run } from '../runs/run.type';
import { type Access, ParentAccess, Permit } from '../workspaces/access/access';
import { forcedByRun, type RecentRun, recentRegularRunsByJob, recentRunsByJob } from './queries';

@Resolver(() => Job)
export class RecentRunsResolver {
  @Permit('watch')
  @FieldResolver(() => [Run], { description: 'Newest first, and at most 100.' })
  recentRuns(
    @Root() job: Job,
    @ParentAccess() access: Access,
    @Arg('first', () => Int, { defaultValue: 10 }) first: number,
    @Arg('regular', () => Boolean, { defaultValue: false, description: 'Leaves out tests and backfills.' })
    regular: boolean,
  ) {
    return access
      .loader(regular ? recentRegularRunsByJob : recentRunsByJob)
      .load({ jobId: job.id, count: bounded('first', first, 100) });
  }
}

@Resolver(() => Run)
export class ForcedResolver {
  @Permit('watch')
  @FieldResolver(() => Boolean, { description: 'Whether one of its tasks is in FORCED_SUCCESS.' })
  forced(@Root() run: Run & Partial<RecentRun>, @ParentAccess() access: Access) {
    return run.forced ?? access.loader(forcedByRun).load(run.id);
  }
}
