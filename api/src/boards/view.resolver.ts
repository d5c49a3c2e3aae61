import { boards } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { Arg, Ctx, Field, FieldResolver, ObjectType, Query, Resolver, Root } from 'type-graphql';
import type { EventsApp } from '../events/feature';
import type { LoggedEvent } from '../events/types';
import { Stream } from '../graphql/stream';
import { type Access, type Context, InWorkspace, Permit } from '../workspaces/access/access';
import { Workspace, workspaceOf } from '../workspaces/workspace.type';
import { boardsWhere } from './boards';

@ObjectType({ description: 'A board as its viewers see it.' })
class BoardView {
  @Permit('watch') @Field(() => String) name!: string;
  @Permit('watch') @Field(() => Workspace, { description: "It shows only the board's jobs." }) workspace!: Workspace;
}

@ObjectType()
class JobsChange {}

@Resolver(() => JobsChange)
export class BoardViewResolver {
  constructor(private readonly app: Pick<EventsApp, 'database' | 'events'>) {}

  @Permit('signedIn')
  @Query(() => BoardView, { nullable: true, description: 'The board whose token this is. Null for any other caller.' })
  async board(@Ctx() context: Context): Promise<BoardView | null> {
    const { actor, token } = await context.principal();
    if (!token?.scope) return null;
    const access = await context.enter(token.workspaceId);
    const [board] = await access.read((tx) => boardsWhere(tx, access, eq(boards.tokenId, actor.id)));
    return board ? { name: board.name, workspace: await workspaceOf(this.app.database.db, access) } : null;
  }

  @Permit('watch')
  @Stream(() => JobsChange, { description: 'Says that some job was saved, paused, resumed or deleted, but not which.' })
  jobsChanged(@InWorkspace() access: Access, @Arg('after', () => String, { nullable: true }) after: string | null) {
    return this.app.events.follow(access.workspace.id, 'job', after);
  }

  @Permit('watch')
  @FieldResolver(() => String)
  cursor(@Root() { position }: LoggedEvent) {
    return String(position);
  }
}
