import { accounts, type Queryable, sessions, users } from '@belfry/db';
import { and, eq, ne } from 'drizzle-orm';
import { endResetLinks } from './reset-links';

// Any workspace's admin can invite any address and open the link, so an account says nothing about who owns its address.
// The owner proves it through their mailbox, the instance's administrator, or the single sign-on provider.

/** better-auth's names for the two ways to sign in. */
export const BY_PASSWORD = 'credential';
export const BY_PROVIDER = 'oidc';

export async function unprovedAccountOf(db: Queryable, email: string) {
  const [user] = await db
    .select({ id: users.id })
    .from(users)
    .where(and(eq(users.email, email), eq(users.emailVerified, false)));
  return user;
}

/** Returns false if it was proved already. */
export async function markProved(db: Queryable, userId: string): Promise<boolean> {
  const changed = await db
    .update(users)
    .set({ emailVerified: true })
    .where(and(eq(users.id, userId), eq(users.emailVerified, false)));
  return changed.count > 0;
}

/**
 * Gives an unproved account to the person who has just proved its address, and who signs in by `way`. Somebody else may
 * have made the account, so every other way into it ends. An account that was proved before is left as it is.
 */
export function claimAccount(db: Queryable, userId: string, way: typeof BY_PASSWORD | typeof BY_PROVIDER) {
  return db.transaction(async (tx) => {
    if (!(await markProved(tx, userId))) return;
    // A reset has already replaced the password. An identity at the provider is added after this.
    const exceptNewPassword = way === BY_PASSWORD ? ne(accounts.providerId, BY_PASSWORD) : undefined;
    await tx.delete(accounts).where(and(eq(accounts.userId, userId), exceptNewPassword));
    await tx.delete(sessions).where(eq(sessions.userId, userId));
    await endResetLinks(tx, userId);
  });
}
