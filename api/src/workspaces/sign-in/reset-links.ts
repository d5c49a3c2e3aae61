import { members, type Queryable, type Transaction, users, verifications } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { v7 } from 'uuid';
import { HOUR } from '../../definition/duration';
import { notFound } from '../../runtime/errors';
import type { AuditNote } from '../changes/targets';
import { hashOf, randomSecret } from '../secrets/vault';

export const RESET_LINK_MS = HOUR;

export const resetLinkOf = (url: string, token: string) => `${url}/reset-password?token=${token}`;

/** Stores a token as better-auth does for the links that it mails, so that its endpoint takes both. It uses the real time. */
export async function createResetToken(db: Queryable, userId: string): Promise<string> {
  const token = randomSecret();
  const now = new Date();
  await db.insert(verifications).values({
    id: v7(),
    identifier: hashOf(`reset-password:${token}`),
    value: userId,
    expiresAt: new Date(now.getTime() + RESET_LINK_MS),
    createdAt: now,
    updatedAt: now,
  });
  return token;
}

/** Makes a token to pass on by hand. `record` is called for each of the account's workspaces, to audit that. */
export function handOutResetToken(
  db: Queryable,
  email: string,
  record: (tx: Transaction, workspaceId: string, note: AuditNote) => Promise<void>,
): Promise<string> {
  return db.transaction(async (tx) => {
    const [user] = await tx.select().from(users).where(eq(users.email, email));
    if (!user) throw notFound('account', email);
    const note: AuditNote = { action: 'createPasswordResetLink', target: `member:${email}` };
    const memberships = await tx.select().from(members).where(eq(members.userId, user.id));
    for (const { workspaceId } of memberships) await record(tx, workspaceId, note);
    return createResetToken(tx, user.id);
  });
}

export async function endResetLinks(db: Queryable, userId: string): Promise<void> {
  await db.delete(verifications).where(eq(verifications.value, userId));
}
