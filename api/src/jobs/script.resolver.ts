import { jobs, scripts, scriptVersions, type Transaction } from '@belfry/db';
import { and, desc, eq, gt, isNull, lt, type SQL, sql } from 'drizzle-orm';
import { Arg, Args, Field, FieldResolver, Int, Mutation, ObjectType, Resolver, Root } from 'type-graphql';
import { connectionOf, PageArgs, paged } from '../graphql/paging';
import { DateTime } from '../graphql/scalars';
import { ExpectedVersion } from '../graphql/versions';
import { type Access, InWorkspace, ParentAccess, Permit } from '../workspaces/access/access';
import { Workspace } from '../workspaces/workspace.type';
import type { JobsApp } from './feature';
import { isVersion } from './job.resolver';
import { Job } from './job.type';
import { jobIdsByName, jobsWithIds, visibleJobs } from './queries';
import { deleteScript, saveScript } from './scripts';

@ObjectType({ description: 'One version of a program that `script` tasks run by its #! line.' })
class Script {
  workspaceId!: string;

  @Field(() => String) name!: string;
  @Field(() => Int) version!: number;
  @Field(() => String) updatedBy!: string;
  @Field(() => DateTime) updatedAt!: number;
}

@ObjectType()
class ScriptConnection extends connectionOf(() => Script) {}

function readScripts(access: Access, condition: SQL | undefined, limit: number): Promise<Script[]> {
  const { workspaceId, name, version, updatedAt, deletedAt } = scripts;
  return access.read((tx) =>
    tx
      .select({ workspaceId, name, version, updatedAt, updatedBy: sql<string>`updated_by->>'name'` })
      .from(scripts)
      .where(and(eq(workspaceId, access.workspace.id), isNull(deletedAt), condition))
      .orderBy(name)
      .limit(limit),
  );
}

const jobsByScript = (tx: Transaction, names: readonly string[], access: Access) =>
  jobIdsByName(tx, names, sql`jsonb_object_keys(${jobs.scripts})`, visibleJobs(access));

@Resolver(() => Workspace)
export class ScriptListResolver {
  @FieldResolver(() => Script, { nullable: true })
  async script(@ParentAccess() access: Access, @Arg('name', () => String) name: string) {
    return (await readScripts(access, eq(scripts.name, name), 1))[0];
  }

  @FieldResolver(() => ScriptConnection, { description: 'The latest version of each, by name.' })
  scripts(@ParentAccess() access: Access, @Args(() => PageArgs) page: PageArgs) {
    return paged<Script>(
      page,
      (script) => script.name,
      (after, limit) => readScripts(access, after ? gt(scripts.name, after) : undefined, limit),
      () => true,
    );
  }
}

@Resolver(() => Script)
export class ScriptResolver {
  constructor(private readonly app: Pick<JobsApp, 'clock' | 'events' | 'jobs' | 'signals'>) {}

  @Permit('edit')
  @Mutation(() => Script, { description: 'Runs that have started keep the version that they started with.' })
  async saveScript(
    @InWorkspace() access: Access,
    @Arg('name', () => String) name: string,
    @Arg('source', () => String) source: string,
    @ExpectedVersion() expectedVersion?: number | null,
  ): Promise<Script> {
    const script = await saveScript(this.app, access, name, source, expectedVersion);
    return { ...script, updatedBy: script.updatedBy.name };
  }

  @Permit('edit')
  @Mutation(() => Boolean)
  async deleteScript(@InWorkspace() access: Access, @Arg('name', () => String) name: string): Promise<boolean> {
    await deleteScript(this.app, access, name);
    return true;
  }

  @FieldResolver(() => String)
  source(@Root() script: Script) {
    return this.app.jobs.scriptSource(script.workspaceId, script.name, script.version);
  }

  @FieldResolver(() => [Job], { description: 'The jobs that use it.' })
  async jobs(@Root() script: Script, @ParentAccess() access: Access) {
    return jobsWithIds(access, await access.loader(jobsByScript).load(script.name));
  }

  @FieldResolver(() => ScriptConnection, { description: 'Newest first.' })
  versions(@Root() script: Script, @ParentAccess() access: Access, @Args(() => PageArgs) page: PageArgs) {
    const { workspaceId, name, version, createdAt } = scriptVersions;
    return paged<Script>(
      page,
      (row) => String(row.version),
      (after, limit) =>
        access.read((tx) =>
          tx
            .select({ workspaceId, name, version, updatedAt: createdAt, updatedBy: sql<string>`created_by->>'name'` })
            .from(scriptVersions)
            .where(
              and(
                eq(workspaceId, script.workspaceId),
                eq(name, script.name),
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
