import { workspaces } from '@belfry/db';
import { eq, sql } from 'drizzle-orm';
import type { PgUpdateSetSource } from 'drizzle-orm/pg-core';
import { Arg, Field, FieldResolver, InputType, Int, Mutation, Resolver } from 'type-graphql';
import { z } from 'zod';
import { checked } from '../graphql/input';
import { ExpectedVersion } from '../graphql/versions';
import { notFound } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';
import { checkReplacedVersion } from '../runtime/versions';
import { type Access, InWorkspace, ParentAccess, Permit } from './access/access';
import type { AuditNote } from './changes/targets';
import { factsOf } from './directory';
import { label } from './label';
import { Workspace, workspaceOf } from './workspace.type';

const ORIGIN_HINT = 'Write a site without a path or "*", such as https://status.example.com.';

const origin = z
  .url({ protocol: /^https?$/, error: ORIGIN_HINT })
  .max(300)
  .transform((text) => new URL(text))
  .refine((url) => url.href === `${url.origin}/` && !url.host.includes('*'), ORIGIN_HINT)
  .transform((url) => url.origin);

const settings = z.object({ name: label.nullish(), allowedOrigins: z.array(origin).max(100).nullish() });
const quotaChanges = z.record(z.string(), z.number().min(1, 'A quota is at least 1.').nullable());

@InputType({ description: 'One that is left out stays as it is, and null restores its default.' })
class QuotasInput {
  @Field(() => Int, { nullable: true }) jobs?: number | null;
  @Field(() => Int, { nullable: true }) unfinishedRuns?: number | null;
  @Field(() => Int, { nullable: true }) runningTasks?: number | null;
  @Field(() => Int, { nullable: true }) requestsPerSecond?: number | null;
  @Field(() => Int, { nullable: true }) subscriptions?: number | null;
  @Field(() => Int, { nullable: true }) storageMegabytes?: number | null;
  @Field(() => Int, { nullable: true }) slotsPerHour?: number | null;
}

@Resolver(() => Workspace)
export class SettingsResolver {
  constructor(private readonly app: Pick<Runtime, 'database'>) {}

  @FieldResolver(() => [String], { description: "The other sites whose pages may use this workspace's tokens." })
  async allowedOrigins(@ParentAccess() access: Access): Promise<string[]> {
    const [row] = await access.read((tx) => tx.select().from(workspaces).where(eq(workspaces.id, access.workspace.id)));
    return row?.allowedOrigins ?? [];
  }

  @FieldResolver(() => Int, { description: 'Of its name and allowed origins.' })
  async version(@ParentAccess() access: Access): Promise<number | undefined> {
    const [row] = await access.read((tx) => tx.select().from(workspaces).where(eq(workspaces.id, access.workspace.id)));
    return row?.version;
  }

  @Permit('manage')
  @Mutation(() => Workspace, { description: 'What is left out stays as it is.' })
  updateWorkspace(
    @InWorkspace() access: Access,
    @Arg('name', () => String, { nullable: true }) name?: string | null,
    @Arg('allowedOrigins', () => [String], { nullable: true }) allowedOrigins?: string[] | null,
    @ExpectedVersion() expectedVersion?: number | null,
  ): Promise<Workspace> {
    const given = checked(settings, { name, allowedOrigins });
    return this.update(
      access,
      { action: 'updateWorkspace' },
      {
        name: given.name ?? workspaces.name,
        allowedOrigins: given.allowedOrigins ? [...new Set(given.allowedOrigins)] : workspaces.allowedOrigins,
        version: sql`${workspaces.version} + 1`,
      },
      expectedVersion,
    );
  }

  @Permit('administrator')
  @Mutation(() => Workspace, { description: 'They hold while the workspace is not trusted.' })
  setQuotas(@InWorkspace() access: Access, @Arg('quotas', () => QuotasInput) quotas: QuotasInput): Promise<Workspace> {
    const part = JSON.stringify(quotas);
    checked(quotaChanges, JSON.parse(part), 'quotas');
    const merged = sql`jsonb_strip_nulls(${workspaces.quotas} || ${part}::text::jsonb)`;
    return this.update(access, { action: 'setQuotas', part }, { quotas: merged });
  }

  @Permit('administrator')
  @Mutation(() => Workspace, { description: "A trusted workspace's editors can run anything on the server." })
  setWorkspaceTrusted(
    @InWorkspace() access: Access,
    @Arg('trusted', () => Boolean) trusted: boolean,
  ): Promise<Workspace> {
    return this.update(access, { action: 'setWorkspaceTrusted', part: String(trusted) }, { trusted });
  }

  private async update(
    access: Access,
    note: Omit<AuditNote, 'target'>,
    set: PgUpdateSetSource<typeof workspaces>,
    expectedVersion?: number | null,
  ) {
    const { id, slug } = access.workspace;
    const [row] = await access.change({ ...note, target: `workspace:${slug}` }, async (tx) => {
      const rows = await tx.update(workspaces).set(set).where(eq(workspaces.id, id)).returning();
      checkReplacedVersion(`The workspace "${slug}"`, rows[0], expectedVersion);
      return rows;
    });
    if (!row) throw notFound('workspace', slug);
    return workspaceOf(this.app.database.db, { ...access, workspace: factsOf(row) });
  }
}
