import { tokens } from '@belfry/db';
import { desc, eq } from 'drizzle-orm';
import { Arg, Field, FieldResolver, ID, Mutation, ObjectType, Resolver } from 'type-graphql';
import { checked } from '../../graphql/input';
import { DateTime, Duration } from '../../graphql/scalars';
import { badInput } from '../../runtime/errors';
import type { Runtime } from '../../runtime/runtime';
import { type Access, InWorkspace, ParentAccess, Permit, type Role } from '../access/access';
import { label } from '../label';
import { RoleEnum, Workspace } from '../workspace.type';
import { createToken, revokeToken, tokenById } from './tokens';

@ObjectType()
class CreatedToken {
  @Field(() => ID) id!: string;
  @Field(() => String, { description: 'Shown once.' }) secret!: string;
}

@ObjectType()
class Token {
  @Field(() => ID) id!: string;
  @Field(() => String) name!: string;
  @Field(() => RoleEnum) role!: Role;
  @Field(() => String) createdBy!: string;
  @Field(() => DateTime) createdAt!: number;
  @Field(() => DateTime, { nullable: true }) expiresAt!: number | null;
}

@Resolver(() => Workspace)
export class TokenResolver {
  constructor(private readonly app: Pick<Runtime, 'clock'>) {}

  @Permit('manage')
  @FieldResolver(() => [Token])
  async tokens(@ParentAccess() access: Access): Promise<Token[]> {
    const rows = await access.read((tx) =>
      tx.select().from(tokens).where(eq(tokens.workspaceId, access.workspace.id)).orderBy(desc(tokens.id)),
    );
    return rows.map((row) => ({ ...row, createdBy: row.createdBy.name }));
  }

  @Permit('manage')
  @Mutation(() => CreatedToken)
  createToken(
    @InWorkspace() access: Access,
    @Arg('name', () => String) givenName: string,
    @Arg('role', () => RoleEnum) role: Role,
    @Arg('expiresIn', () => Duration, { nullable: true }) expiresIn?: number | null,
  ): Promise<CreatedToken> {
    const name = checked(label, givenName, 'name');
    if (expiresIn === 0) throw badInput({ path: 'expiresIn', message: 'Leave it out for a token that never expires.' });
    const createdAt = this.app.clock.now();
    return access.change({ action: 'createToken', target: `token:${name}`, part: role }, (tx) =>
      createToken(tx, access, { name, role, createdAt, expiresAt: expiresIn ? createdAt + expiresIn : null }),
    );
  }

  @Permit('manage')
  @Mutation(() => Boolean)
  async revokeToken(@InWorkspace() access: Access, @Arg('id', () => ID) id: string): Promise<boolean> {
    const { name } = await access.read((tx) => tokenById(tx, access, id));
    await access.change({ action: 'revokeToken', target: `token:${name}` }, (tx) => revokeToken(tx, access, id));
    return true;
  }
}
