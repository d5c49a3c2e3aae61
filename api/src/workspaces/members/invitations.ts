import { invitations, type Queryable, workspaces } from '@belfry/db';
import { and, eq, gt, type SQL } from 'drizzle-orm';
import { Refusal } from '../../runtime/errors';
import { notDeleted } from '../directory';
import { hashOf } from '../secrets/vault';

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

export async function invitationByToken(db: Queryable, now: number, token: string) {
  const invitation = await openInvitation(db, now, eq(invitations.hash, hashOf(token)));
  if (!invitation) throw spentLink();
  return invitation;
}

export const isInvited = async (db: Queryable, now: number, email: string) =>
  (await openInvitation(db, now, eq(invitations.email, email))) !== undefined;
