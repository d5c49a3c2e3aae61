import { randomUUID } from 'node:crypto';
import { jobs } from '@belfry/db';
import { Arg, FieldResolver, Int, Mutation, Query, Resolver, Root } from 'type-graphql';
import { cronProblem, scheduleOf } from '../../definition/cron';
import { unknownZone, zoneName } from '../../definition/zones';
import { bounded } from '../../graphql/input';
import { DateTime } from '../../graphql/scalars';
import { Job } from '../../jobs/job.type';
import { type JobRow, lockJob, thisJob } from '../../jobs/queries';
import type { RunsApp } from '../../runs/feature';
import { badInput, conflict } from '../../runtime/errors';
import { type Access, InWorkspace, Permit } from '../../workspaces/access/access';
import { keyInUrl } from '../heartbeats/ping-key';

const LONGEST_PREVIEW = 1000;

@Resolver(() => Job)
export class ScheduleResolver {
  constructor(private readonly app: RunsApp) {}

  @Permit('signedIn')
  @Query(() => [DateTime], {
    description: 'The slots that the scheduler would fire later than `after`, or than now.',
  })
  schedulePreview(
    @Arg('cron', () => String) cron: string,
    @Arg('timezone', () => String, { defaultValue: 'UTC' }) timezone: string,
    @Arg('after', () => DateTime, { nullable: true }) after: number | null | undefined,
    @Arg('count', () => Int, { defaultValue: 10 }) count: number,
  ): number[] {
    bounded('count', count, LONGEST_PREVIEW, 0);
    const zone = zoneName(timezone);
    if (zone === null) throw badInput({ path: 'timezone', message: unknownZone(timezone) });
    const message = cronProblem(cron, zone);
    if (message) throw badInput({ path: 'cron', message });
    return scheduleOf(cron, zone).between(after ?? this.app.clock.now(), Infinity, count);
  }

  @Permit('edit')
  @FieldResolver(() => String, { nullable: true, description: 'For a heartbeat job; editors only.' })
  pingUrl(@Root() { grace, pingKey }: JobRow) {
    return grace === null || pingKey === null
      ? null
      : `${this.app.settings.url}/ping/${keyInUrl(this.app.vault, pingKey)}`;
  }

  @Permit('edit')
  @Mutation(() => Job, { description: 'Gives a heartbeat job a new ping URL. The old one stops working at once.' })
  resetPingUrl(@InWorkspace() access: Access, @Arg('job', () => String) name: string): Promise<Job> {
    return access.change({ action: 'resetPingUrl', target: `job:${name}` }, async (tx) => {
      const job = await lockJob(tx, access.workspace.id, name);
      if (job.grace === null) throw conflict(`"${name}" is not a heartbeat job.`);
      const pingKey = randomUUID();
      await tx.update(jobs).set({ pingKey }).where(thisJob(job));
      return { ...job, pingKey };
    });
  }
}
