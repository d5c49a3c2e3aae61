import { contactPoints, members, type Transaction, users, workspaces } from '@belfry/db';
import { and, eq } from 'drizzle-orm';
import { Arg, Field, FieldResolver, ID, Mutation, ObjectType, Resolver } from 'type-graphql';
import { DateTime } from '../../graphql/scalars';
import { badInput, conflict, forbidden, notFound } from '../../runtime/errors';
import { type Access, InWorkspace, ParentAccess, Permit, type Role, roleMay } from '../access/access';
import type { AuditNote } from '../changes/targets';
import { RoleEnum, Workspace } from '../workspace.type';
import { endInvitationsBy } from './invitations';
import { adminsOf, membersByAddress, membersWhere } from './people';

@ObjectType()
class Member {
  @Field(() => ID, { description: 'The same person has another in each workspace.' }) id!: string;
  @Field(() => String) email!: string;
  @Field(() => String) name!: string;
  @Field(() => RoleEnum) role!: Role;
  @Field(() => DateTime) joinedAt!: number;
}

const shown = ({ workspace }: Access, member: Member): Member => ({ ...member, id: `${workspace.id}:${member.id}` });

export function requireRoleForPeople(role: Role) {
  if (!roleMay(role, 'read')) throw badInput({ path: 'role', message: `${role} is a role for tokens alone.` });
}

/** A null role removes them. */
async function setRole(tx: Transaction, { workspace }: Access, email: string, role: Role | null) {
  // Two admins who remove each other at once must not both succeed.
  await tx.select().from(workspaces).where(eq(workspaces.id, workspace.id)).for('no key update');
  const [member] = await membersByAddress(tx, workspace.id, [email]);
  if (!member) throw notFound('member', email);
  if (member.role === 'ADMIN' && role !== 'ADMIN' && (await adminsOf(tx, workspace.id)).length === 1) {
    throw conflict(`${member.email} is the only admin. Make someone else an admin first.`);
  }
  const isAdministrator = (await tx.$count(users, and(eq(users.id, member.id), eq(users.administrator, true)))) > 0;
  if (role !== 'ADMIN' && !isAdministrator) await endInvitationsBy(tx, workspace.id, member.id);
  const own = (table: typeof members | typeof contactPoints) =>
    and(eq(table.workspaceId, workspace.id), eq(table.userId, member.id));
  if (role) await tx.update(members).set({ role }).where(own(members));
  else for (const table of [members, contactPoints]) await tx.delete(table).where(own(table));
  return member;
}

function changeRole(access: Access, note: Omit<AuditNote, 'target'>, address: string, role: Role | null) {
  const email = address.trim().toLowerCase();
  return access.change({ ...note, target: `member:${email}` }, (tx) => setRole(tx, access, email, role));
}

@Resolver(() => Workspace)
export class MemberResolver {
  @FieldResolver(() => [Member])
  async members(@ParentAccess() access: Access): Promise<Member[]> {
    return (await access.read((tx) => membersWhere(tx, access.workspace.id))).map((member) => shown(access, member));
  }

  @Permit('manage')
  @Mutation(() => Member)
  async setMemberRole(
    @InWorkspace() access: Access,
    @Arg('email', () => String) email: string,
    @Arg('role', () => RoleEnum) role: Role,
  ): Promise<Member> {
    requireRoleForPeople(role);
    return shown(access, {
      ...(await changeRole(access, { action: 'setMemberRole', part: role }, email, role)),
      role,
    });
  }

  @Permit('manage')
  @Mutation(() => Boolean)
  async removeMember(@InWorkspace() access: Access, @Arg('email', () => String) email: string): Promise<boolean> {
    await changeRole(access, { action: 'removeMember' }, email, null);
    return true;
  }

  @Permit('read')
  @Mutation(() => Boolean)
  async leaveWorkspace(@InWorkspace() access: Access): Promise<boolean> {
    if (access.actor.kind !== 'member') throw forbidden('Only a person can leave. A token is revoked.');
    await changeRole(access, { action: 'leaveWorkspace' }, access.actor.name, null);
    return true;
  }
}
