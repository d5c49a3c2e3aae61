import { Arg, Args, ArgsType, Field, FieldResolver, ID, Int, Mutation, ObjectType, Resolver, Root } from 'type-graphql';
import { ExpectedVersion } from '../graphql/versions';
import { type Access, InWorkspace, ParentAccess, Permit } from '../workspaces/access/access';
import type { WorkspacesApp } from '../workspaces/feature';
import { Workspace } from '../workspaces/workspace.type';
import { type BoardRow, boardsWhere, createBoard, deleteBoard, replaceLink, revokeLink, updateBoard } from './boards';

@ObjectType({ description: 'A choice of jobs, whose names, states and times anyone with its link can watch.' })
class Board {
  @Field(() => ID) id!: string;
  @Field(() => String) name!: string;
  @Field(() => [String]) jobs!: string[];
  @Field(() => [String], { description: 'It also shows every job that has one of these.' }) tags!: string[];
  @Field(() => Boolean, { description: 'False once its link has been revoked.' }) linked!: boolean;
  @Field(() => Int) version!: number;
}

@ArgsType()
class BoardArgs {
  @Field(() => String) name!: string;
  @Field(() => [String], { defaultValue: [] }) jobs!: string[];
  @Field(() => [String], { defaultValue: [] }) tags!: string[];
}

@Resolver(() => Workspace)
export class BoardListResolver {
  @FieldResolver(() => [Board], { description: 'By name.' })
  boards(@ParentAccess() access: Access) {
    return access.read((tx) => boardsWhere(tx, access));
  }
}

@Resolver(() => Board)
export class BoardResolver {
  constructor(private readonly app: Pick<WorkspacesApp, 'clock' | 'settings' | 'vault'>) {}

  @Permit('manage')
  @FieldResolver(() => String, { nullable: true, description: "A STATUS token that is limited to the board's jobs." })
  token(@Root() { linked, sealedToken }: BoardRow) {
    return linked ? this.app.vault.open(sealedToken) : null;
  }

  // Browsers never send what follows the #, so the token stays out of proxies' logs.
  @Permit('manage')
  @FieldResolver(() => String, { nullable: true, description: 'The address at which anyone can watch it.' })
  link(@Root() board: BoardRow) {
    return board.linked ? `${this.app.settings.url}/board#${this.token(board)}` : null;
  }

  @Permit('manage')
  @Mutation(() => Board)
  createBoard(@InWorkspace() access: Access, @Args(() => BoardArgs) fields: BoardArgs) {
    return createBoard(this.app, access, fields);
  }

  @Permit('manage')
  @Mutation(() => Board, { description: 'Replaces its name, jobs and tags. Its link stays.' })
  updateBoard(
    @InWorkspace() access: Access,
    @Arg('id', () => ID) id: string,
    @Args(() => BoardArgs) fields: BoardArgs,
    @ExpectedVersion() expectedVersion?: number | null,
  ) {
    return updateBoard(access, id, fields, expectedVersion);
  }

  @Permit('manage')
  @Mutation(() => Board, { description: 'Gives it a new link and token, and ends the old ones.' })
  replaceBoardLink(@InWorkspace() access: Access, @Arg('id', () => ID) id: string) {
    return replaceLink(this.app, access, id);
  }

  @Permit('manage')
  @Mutation(() => Board)
  revokeBoardLink(@InWorkspace() access: Access, @Arg('id', () => ID) id: string) {
    return revokeLink(access, id);
  }

  @Permit('manage')
  @Mutation(() => Boolean)
  async deleteBoard(@InWorkspace() access: Access, @Arg('id', () => ID) id: string) {
    await deleteBoard(access, id);
    return true;
  }
}
