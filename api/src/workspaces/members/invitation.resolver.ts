import { invitations, members, users } from '@belfry/db';
import { and, eq, gt } from 'drizzle-orm';
import { Arg, Ctx, Field, FieldResolver, Mutation, ObjectType, Query, Resolver } from 'type-graphql';
import { v7 } from 'uuid';
import { DAY } from '../../definition/duration';
import { checked } from '../../graphql/input';
import { DateTime } from '../../graphql/scalars';
import { instanceMailServer, sendMail } from '../../outbound/mail';
import { conflict, forbidden, notFound } from '../../runtime/errors';
import { type Access, type Context, InWorkspace, ParentAccess, Permit, type Role } from '../access/access';
import { recordChange } from '../changes/changes';
import type { WorkspacesApp } from '../feature';
import { accountEmail } from '../label';
import { hashOf, randomSecret } from '../secrets/vault';
import { markProved, unprovedAccountOf } from '../sign-in/proof';
import { countTry, type TryLimit } from '../sign-in/tries';
import { RoleEnum, Workspace, workspaceOf } from '../workspace.type';
import { invitationByToken, provesAddress, spentLink, withProof } from './invitations';
import { requireRoleForPeople } from './member.resolver';
import { membersByAddress } from './people';

const VALID_DAYS = 7;
/** Each one can be a mail from the instance's own address to a stranger. */
const INVITATIONS: TryLimit = { of: 'invitations today', most: 200, withinMs: DAY };

@ObjectType()
class PendingInvitation {
  @Field(() => String) email!: string;
  @Field(() => RoleEnum) role!: Role;
  @Field(() => DateTime) expiresAt!: number;
}

@ObjectType()
class CreatedInvitation extends PendingInvitation {
  @Field(() => String, { description: 'Shown once.' }) link!: string;
  @Field(() => Boolean, { description: 'If not, pass the link on yourself.' }) mailed!: boolean;
}

@ObjectType({ description: 'What the holder of an invitation link may know.' })
class Invitation extends PendingInvitation {
  @Field(() => String) workspaceName!: string;
  @Field(() => Boolean, { description: 'They have to sign in. Otherwise the link lets them choose a password.' })
  hasAccount!: boolean;
}

@Resolver(() => Workspace)
export class InvitationResolver {
  constructor(private readonly app: WorkspacesApp) {}

  @Permit('manage')
  @FieldResolver(() => [PendingInvitation])
  invitations(@ParentAccess() access: Access): Promise<PendingInvitation[]> {
    const open = and(eq(invitations.workspaceId, access.workspace.id), gt(invitations.expiresAt, this.app.clock.now()));
    return access.read((tx) => tx.select().from(invitations).where(open).orderBy(invitations.email));
  }

  @Permit('anyone')
  @Query(() => Invitation)
  async invitation(@Arg('token', () => String) token: string): Promise<Invitation> {
    const { db } = this.app.database;
    const invitation = await invitationByToken(db, this.app.clock.now(), token);
    const canClaim = provesAddress(this.app.vault, token) && (await unprovedAccountOf(db, invitation.email));
    return { ...invitation, hasAccount: !canClaim && (await db.$count(users, eq(users.email, invitation.email))) > 0 };
  }

  @Permit('manage')
  @Mutation(() => CreatedInvitation, { description: 'Inviting an address again replaces its link.' })
  async inviteMember(
    @InWorkspace() access: Access,
    @Arg('email', () => String) given: string,
    @Arg('role', () => RoleEnum) role: Role,
    @Ctx() { administrator }: Context,
  ): Promise<CreatedInvitation> {
    const email = checked(accountEmail, given, 'email');
    requireRoleForPeople(role);
    const { id: workspaceId, trusted } = access.workspace;
    if (!trusted) await countTry(this.app, INVITATIONS, workspaceId);
    const token = randomSecret();
    const createdAt = this.app.clock.now();
    const expiresAt = createdAt + VALID_DAYS * DAY;
    const set = { role, hash: hashOf(token), createdBy: access.actor, createdAt, expiresAt };
    await access.change({ action: 'inviteMember', target: `member:${email}`, part: role }, async (tx) => {
      if ((await membersByAddress(tx, workspaceId, [email])).length > 0)
        throw conflict(`${email} is already a member.`);
      await tx
        .insert(invitations)
        .values({ ...set, workspaceId, id: v7(), email })
        .onConflictDoUpdate({ target: [invitations.email, invitations.workspaceId], set });
    });
    const linkOf = (token: string) => `${this.app.settings.url}/invitation?token=${token}`;
    const provingLink = linkOf(withProof(this.app.vault, token));
    const mailed = await this.mail(access, email, provingLink);
    return { email, role, expiresAt, link: administrator ? provingLink : linkOf(token), mailed };
  }

  @Permit('manage')
  @Mutation(() => Boolean)
  revokeInvitation(@InWorkspace() access: Access, @Arg('email', () => String) given: string): Promise<boolean> {
    const email = checked(accountEmail, given, 'email');
    return access.change({ action: 'revokeInvitation', target: `member:${email}` }, async (tx) => {
      const deleted = await tx
        .delete(invitations)
        .where(and(eq(invitations.workspaceId, access.workspace.id), eq(invitations.email, email)));
      if (deleted.count === 0) throw notFound('invitation for', email);
      return true;
    });
  }

  @Permit('signedIn')
  @Mutation(() => Workspace)
  async acceptInvitation(@Arg('token', () => String) token: string, @Ctx() context: Context): Promise<Workspace> {
    const { db } = this.app.database;
    const { actor } = await context.principal();
    if (actor.kind !== 'member') throw forbidden('Only a person can accept an invitation.');
    const now = this.app.clock.now();
    const { workspaceId, email, role, hash } = await invitationByToken(db, now, token);
    if (email !== actor.name)
      throw forbidden(`This invitation is for ${email}, and you are signed in as ${actor.name}.`);
    await db.transaction(async (tx) => {
      if ((await tx.delete(invitations).where(eq(invitations.hash, hash))).count === 0) throw spentLink();
      await tx.insert(members).values({ workspaceId, userId: actor.id, role, createdAt: now }).onConflictDoNothing();
      if (provesAddress(this.app.vault, token)) await markProved(tx, actor.id);
      await recordChange(this.app, tx, workspaceId, actor, {
        action: 'acceptInvitation',
        target: `member:${email}`,
        part: role,
      });
    });
    return workspaceOf(db, await context.enter(workspaceId));
  }

  private async mail({ actor, workspace }: Access, to: string, link: string): Promise<boolean> {
    const server = instanceMailServer(this.app.settings);
    if (!server) return false;
    const inviter = actor.kind === 'member' ? actor.name : 'An admin';
    const text = `${inviter} invites you to the workspace "${workspace.name}". Accept within ${VALID_DAYS} days:\n\n${link}`;
    try {
      await sendMail(server, { to, subject: `Join ${workspace.name} on Belfry`, text });
      return true;
    } catch (error) {
      this.app.log.warn({ err: error }, 'An invitation was not mailed');
      return false;
    }
  }
}
