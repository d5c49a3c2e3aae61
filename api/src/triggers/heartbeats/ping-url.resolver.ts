import { randomUUID } from 'node:crypto';
import { jobs } from '@belfry/db';
import { Arg, FieldResolver, Mutation, Resolver, Root } from 'type-graphql';
import { Job } from '../../jobs/job.type';
import { type JobRow, lockJob, thisJob } from '../../jobs/queries';
import type { RunsApp } from '../../runs/feature';
import { conflict } from '../../runtime/errors';
import { type Access, InWorkspace, Permit } from '../../workspaces/access/access';
import { keyInUrl } from './ping-key';

@Resolver(() => Job)
export class PingUrlResolver {
  constructor(private readonly app: RunsApp) {}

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
