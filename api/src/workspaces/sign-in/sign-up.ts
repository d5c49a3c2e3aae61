import { members, workspaces } from '@belfry/db';
import { and, eq, isNull } from 'drizzle-orm';
import { forbidden } from '../../runtime/errors';
import type { Runtime } from '../../runtime/runtime';
import { FIRST_WORKSPACE, notDeleted } from '../directory';
import { invitationByToken, spentLink } from '../members/invitations';
import { instanceAdministrator } from '../members/people';
import { hashOf, type Vault } from '../secrets/vault';

export const INVITATION_ONLY = 'You need an invitation to create an account here.';

/** The token of the first-run link. It is the same on every server, and works only while there is no administrator. */
export const setupToken = (vault: Vault) => vault.sign('setup', '');

export const isSetupToken = (vault: Vault, token: unknown) =>
  typeof token === 'string' && hashOf(token) === hashOf(setupToken(vault));

/** Throws unless this address may create an account with a password. */
export async function requireMaySignUp(
  { database: { db }, clock, settings }: Pick<Runtime, 'clock' | 'database' | 'settings'>,
  vault: Vault,
  email: string,
  token?: string,
) {
  if (!token) {
    if (settings.signup !== 'open') throw forbidden(INVITATION_ONLY);
  } else if (isSetupToken(vault, token)) {
    if (await instanceAdministrator(db)) throw spentLink();
  } else {
    const invitation = await invitationByToken(db, clock.now(), token);
    if (invitation.email !== email) throw forbidden(`This invitation is for ${invitation.email}.`);
  }
}

/** Makes the new administrator a member of the workspace that Belfry made at its first start. */
export async function joinFirstWorkspace(
  { database: { db }, clock }: Pick<Runtime, 'clock' | 'database'>,
  userId: string,
) {
  const [first] = await db
    .select()
    .from(workspaces)
    .where(and(eq(workspaces.slug, FIRST_WORKSPACE), isNull(workspaces.createdBy), notDeleted));
  if (first) await db.insert(members).values({ workspaceId: first.id, userId, role: 'ADMIN', createdAt: clock.now() });
}
