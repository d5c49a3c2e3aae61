import { jobs } from '@belfry/db';
import { and, arrayContains, eq, gt, sql } from 'drizzle-orm';
import { Arg, Args, ArgsType, Field, FieldResolver, Int, Resolver } from 'type-graphql';
import { PageArgs, paged } from '../graphql/paging';
import { type Access, ParentAccess, Permit } from '../workspaces/access/access';
import { Workspace } from '../workspaces/workspace.type';
import { Job, JobConnection } from './job.type';
import { jobsByName, visibleJobs } from './queries';

@ArgsType()
class JobFilter extends PageArgs {
  @Field(() => String, { nullable: true, description: 'Part of the name, in any letter case.' }) search?: string | null;
  @Field(() => String, { nullable: true }) tag?: string | null;
  @Field(() => String, { nullable: true }) owner?: string | null;
  @Field(() => Boolean, { nullable: true }) paused?: boolean | null;
}

@Resolver(() => Workspace)
export class JobListResolver {
  @Permit('watch')
  @FieldResolver(() => Job, { nullable: true })
  job(@ParentAccess() access: Access, @Arg('name', () => String) name: string): Promise<Job | null> {
    return access.loader(jobsByName).load(name);
  }

  @Permit('watch')
  @FieldResolver(() => JobConnection, { description: 'By name.' })
  jobs(@ParentAccess() access: Access, @Args(() => JobFilter) filter: JobFilter) {
    const { search, tag, owner, paused } = filter;
    if (tag || owner) access.require('read');
    const conditions = [
      visibleJobs(access),
      search ? sql`strpos(lower(${jobs.name}), lower(${search.trim()})) > 0` : undefined,
      tag ? arrayContains(jobs.tags, [tag]) : undefined,
      owner ? eq(jobs.owner, owner.toLowerCase()) : undefined,
      paused == null ? undefined : eq(jobs.paused, paused),
    ];
    return paged<Job>(
      filter,
      (job) => job.name,
      (after, limit) =>
        access.read((tx) =>
          tx
            .select()
            .from(jobs)
            .where(and(...conditions, after ? gt(jobs.name, after) : undefined))
            .orderBy(jobs.name)
            .limit(limit),
        ),
      () => true,
    );
  }

  @FieldResolver(() => Int)
  jobCount(@ParentAccess() access: Access) {
    return access.read((tx) => tx.$count(jobs, visibleJobs(access)));
  }

  @FieldResolver(() => [String], { description: 'Every tag that a job has, up to 1,000.' })
  async jobTags(@ParentAccess() access: Access) {
    const rows = await access.read((tx) =>
      tx
        .selectDistinct({ tag: sql<string>`unnest(tags)` })
        .from(jobs)
        .where(visibleJobs(access))
        .orderBy(sql`1`)
        .limit(1000),
    );
    return rows.map((row) => row.tag);
  }
}
