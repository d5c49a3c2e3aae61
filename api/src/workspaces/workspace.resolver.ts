import { eventCounters, workspaces } from '@belfry/db';
import { and, eq, inArray } from 'drizzle-orm';
import { Arg, Ctx, Mutation, Query, Resolver } from 'type-graphql';
import { z } from 'zod';
import { DAY } from '../definition/duration';
import { checked, isId } from '../graphql/input';
import { conflict, forbidden } from '../runtime/errors';
import { type Context, Permit } from './access/access';
import { factsOf, notDeleted, SLUG } from './directory';
import type { WorkspacesApp } from './feature';
import { label } from './label';
import { countTry, type TryLimit } from './sign-in/tries';
import { Workspace, workspaceAt, workspaceOf } from './workspace.type';

/** Without this, deleting a workspace and creating it again would reset its daily limits, such as that on invitations. */
const CREATIONS: TryLimit = { of: 'new workspaces today', most: 40, withinMs: DAY };

const newWorkspace = z.object({
  slug: z
    .string()
    .regex(SLUG, 'Use up to 63 lower-case letters, digits, "-" and "_", starting with a letter or digit.')
    .refine((slug) => !isId(slug), 'A slug cannot look like an id.'),
  name: label.nullish(),
});

@Resolver(() => Workspace)
export class WorkspaceResolver {
  constructor(private readonly app: Pick<WorkspacesApp, 'clock' | 'database' | 'workspaces'>) {}

  @Permit('signedIn')
  @Query(() => [Workspace], {
    description: "Those that the caller is in; all of them for the instance's administrator.",
  })
  async workspaces(@Ctx() context: Context): Promise<Workspace[]> {
    const { administrator, roles } = await context.principal();
    const rows = await this.app.database.db
      .select({ row: workspaces, position: eventCounters.position })
      .from(workspaces)
      .leftJoin(eventCounters, eq(eventCounters.workspaceId, workspaces.id))
      .where(and(notDeleted, administrator ? undefined : inArray(workspaces.id, [...roles.keys()])))
      .orderBy(workspaces.slug);
    return Promise.all(
      rows.map(async ({ row, position }) => workspaceAt(await context.enter(factsOf(row)), position ?? 0)),
    );
  }

  @Permit('watch')
  @Query(() => Workspace)
  workspace(@Arg('slug', () => String) slug: string, @Ctx() context: Context): Promise<Workspace> {
    return workspaceOf(this.app.database.db, context.access(slug));
  }

  @Permit('signedIn')
  @Mutation(() => Workspace, { description: 'Setting `trusted` takes the administrator.' })
  async createWorkspace(
    @Arg('slug', () => String) slug: string,
    @Arg('name', () => String, { nullable: true }) name: string | null | undefined,
    @Arg('trusted', () => Boolean, { defaultValue: false }) trusted: boolean,
    @Ctx() context: Context,
  ): Promise<Workspace> {
    const { actor, administrator, token } = await context.principal();
    if (token) throw forbidden('A token belongs to one workspace, and cannot create another.');
    if (trusted && !administrator) throw forbidden("Only the instance's administrator can trust a workspace.");
    const fields = checked(newWorkspace, { slug, name });
    if (!administrator) await countTry(this.app, CREATIONS, actor.id);
    const created = await this.app.workspaces.create({ slug, name: fields.name ?? slug, trusted }, actor);
    if (!created) throw conflict(`The slug "${slug}" is taken.`);
    return workspaceOf(this.app.database.db, await context.enter(created));
  }
}
