import { definitions } from '@belfry/db';
import { and, desc, eq, lt, sql } from 'drizzle-orm';
import { Arg, Args, FieldResolver, Mutation, Resolver, Root } from 'type-graphql';
import { scheduleInWords } from '../definition/words';
import type { LazyList } from '../graphql/lists';
import { PageArgs, paged } from '../graphql/paging';
import { JsonScalar } from '../graphql/scalars';
import { ExpectedVersion } from '../graphql/versions';
import { type Access, InWorkspace, ParentAccess, Permit } from '../workspaces/access/access';
import { deleteJob } from './delete';
import type { JobsApp } from './feature';
import { Job, JobTask, JobVersion, JobVersionConnection } from './job.type';
import { setPaused } from './pause';
import { downstreamByName, jobsByName, jobsWithIds, sourcesById, tasksOfVersion } from './queries';
import { DESCRIPTION_IN_ROW } from './rows';
import { saveJob, saveJobs } from './save';

export const isVersion = (text: string) => /^\d{1,9}$/.test(text);

@Resolver(() => Job)
export class JobResolver {
  constructor(private readonly app: JobsApp) {}

  @Permit('edit')
  @Mutation(() => Job, {
    description:
      'Stores a YAML or JSON definition under its name, as a new version if anything differs. `paused` is ignored if the job exists.',
  })
  saveJob(
    @InWorkspace() access: Access,
    @Arg('definition', () => String) definition: string,
    @ExpectedVersion() expectedVersion: number | null | undefined,
    @Arg('paused', () => Boolean, { defaultValue: false }) paused: boolean,
  ): Promise<Job> {
    return saveJob(this.app, access, definition, { expectedVersion, paused });
  }

  @Permit('edit')
  @Mutation(() => [Job], {
    description:
      'Saves up to 1,000 jobs, all or none. They may name each other. The path of an issue starts with `definitions.N`.',
  })
  saveJobs(
    @InWorkspace() access: Access,
    @Arg('definitions', () => [String]) sources: string[],
    @Arg('paused', () => Boolean, { defaultValue: false }) paused: boolean,
  ): Promise<Job[]> {
    return saveJobs(this.app, access, sources, paused);
  }

  @Permit('operate')
  @Mutation(() => Job, {
    description: 'It no longer starts by itself, by schedule or `after`. `startRun` still works.',
  })
  pauseJob(
    @InWorkspace() access: Access,
    @Arg('job', () => String) job: string,
    @Arg('reason', () => String, { nullable: true }) reason?: string | null,
  ): Promise<Job> {
    return setPaused(this.app, access, job, true, reason);
  }

  @Permit('operate')
  @Mutation(() => Job, { description: 'The slots that passed while it was paused do not run.' })
  resumeJob(
    @InWorkspace() access: Access,
    @Arg('job', () => String) job: string,
    @Arg('reason', () => String, { nullable: true }) reason?: string | null,
  ): Promise<Job> {
    return setPaused(this.app, access, job, false, reason);
  }

  @Permit('edit')
  @Mutation(() => Boolean, { description: 'Frees its name. Its runs can still be read.' })
  async deleteJob(@InWorkspace() access: Access, @Arg('job', () => String) job: string): Promise<boolean> {
    await deleteJob(this.app, access, job);
    return true;
  }

  @FieldResolver(() => String, { description: 'As it was saved, comments included.' })
  definition(@Root() job: Job, @ParentAccess() access: Access) {
    return access.loader(sourcesById).load(job.definitionId);
  }

  @FieldResolver(() => String, { nullable: true })
  description(@Root() { description, workspaceId, definitionId }: Job) {
    if (description?.length !== DESCRIPTION_IN_ROW) return description;
    return this.app.jobs.version(workspaceId, definitionId).then(({ definition }) => definition.description);
  }

  @FieldResolver(() => String, { nullable: true })
  scheduleInWords(@Root() job: Job) {
    return job.schedule && scheduleInWords(job.schedule);
  }

  @FieldResolver(() => JsonScalar, { description: 'Names and default values.' })
  async params(@Root() job: Job) {
    return (await this.app.jobs.version(job.workspaceId, job.definitionId)).definition.params;
  }

  @FieldResolver(() => [JobTask])
  tasks(@Root() job: Job): Promise<LazyList<JobTask>> {
    return tasksOfVersion(this.app.jobs, job);
  }

  @FieldResolver(() => [Job], { description: 'The jobs in its `after`.' })
  async upstream(@Root() job: Job, @ParentAccess() access: Access): Promise<Job[]> {
    const found = await Promise.all(job.after.map((name) => access.loader(jobsByName).load(name)));
    return found.filter((upstream) => upstream !== null);
  }

  @FieldResolver(() => [Job], { description: 'The jobs that have it in their `after`.' })
  async downstream(@Root() job: Job, @ParentAccess() access: Access): Promise<LazyList<Job | null>> {
    return job.deletedAt === null ? jobsWithIds(access, await access.loader(downstreamByName).load(job.name)) : [];
  }

  @FieldResolver(() => JobVersionConnection, { description: 'Newest first. To restore one, save its definition.' })
  versions(@Root() job: Job, @ParentAccess() access: Access, @Args(() => PageArgs) page: PageArgs) {
    const { workspaceId, id, jobId, version, createdAt } = definitions;
    return paged<JobVersion>(
      page,
      (row) => String(row.version),
      (after, limit) =>
        access.read((tx) =>
          tx
            .select({ workspaceId, definitionId: id, version, createdAt, createdBy: sql<string>`created_by->>'name'` })
            .from(definitions)
            .where(
              and(
                eq(workspaceId, job.workspaceId),
                eq(jobId, job.id),
                sql`version > 0`,
                after ? lt(version, Number(after)) : undefined,
              ),
            )
            .orderBy(desc(version))
            .limit(limit),
        ),
      isVersion,
    );
  }
}

@Resolver(() => JobVersion)
export class JobVersionResolver {
  @FieldResolver(() => String)
  definition(@Root() version: JobVersion, @ParentAccess() access: Access) {
    return access.loader(sourcesById).load(version.definitionId);
  }
}
