import { invitations, type Queryable, workspaces } from '@belfry/db';
import { and, eq, gt, type SQL, sql } from 'drizzle-orm';
import { Refusal } from '../../runtime/errors';
import { notDeleted } from '../directory';
import { hashOf, type Vault } from '../secrets/vault';

async function openInvitation(db: Queryable, now: number, condition: SQL) {
  const [found] = await db
    .select({ invitation: invitations, workspaceName: workspaces.name })
    .from(invitations)
    .innerJoin(workspaces, and(eq(workspaces.id, invitations.workspaceId), notDeleted))
    .where(and(condition, gt(invitations.expiresAt, now)))
    .limit(1);
  return found && { ...found.invitation, workspaceName: found.workspaceName };
}

export const spentLink = () =>
  new Refusal('NOT_FOUND', 'This link has been used, has expired or was withdrawn. Ask for a new one.');

const withoutProof = (token: string) => token.split('.')[0] ?? '';

/**
 * The form of an invitation's token that also proves its address. It is only ever mailed to that address, or shown to the
 * instance's administrator.
 */
export const withProof = (vault: Vault, token: string) => `${token}.${vault.sign('address proof', token)}`;

export const provesAddress = (vault: Vault, token: string) =>
  hashOf(token) === hashOf(withProof(vault, withoutProof(token)));

export async function invitationByToken(db: Queryable, now: number, token: string) {
  const invitation = await openInvitation(db, now, eq(invitations.hash, hashOf(withoutProof(token))));
  if (!invitation) throw spentLink();
  return invitation;
}

export const isInvited = async (db: Queryable, now: number, email: string) =>
  (await openInvitation(db, now, eq(invitations.email, email))) !== undefined;

/** For a member or a token that may not invite any more. */
export async function endInvitationsBy(tx: Queryable, workspaceId: string, actorId: string): Promise<void> {
  await tx
    .delete(invitations)
    .where(and(eq(invitations.workspaceId, workspaceId), sql`${invitations.createdBy} ->> 'id' = ${actorId}`));
}
