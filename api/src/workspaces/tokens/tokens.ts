import { type JobScope, type Transaction, tokens } from '@belfry/db';
import { and, eq, lte } from 'drizzle-orm';
import { v7 } from 'uuid';
import { isId } from '../../graphql/input';
import { limitExceeded, notFound } from '../../runtime/errors';
import type { Access, Role } from '../access/access';
import { endInvitationsBy } from '../members/invitations';
import { hashOf, randomSecret } from '../secrets/vault';

const MOST_TOKENS = 1000;

interface NewToken {
  name: string;
  role: Role;
  /** For a board: limits a STATUS token to some jobs. */
  scope?: JobScope;
  createdAt: number;
  expiresAt?: number | null;
}

/** The secret is not stored. */
export async function createToken(tx: Transaction, { workspace, actor }: Access, token: NewToken) {
  const own = eq(tokens.workspaceId, workspace.id);
  const isFull = async () => (await tx.$count(tokens, own)) >= MOST_TOKENS;
  if (await isFull()) {
    // Expired tokens are kept only to be listed, and to tell their holders why they are refused.
    await tx.delete(tokens).where(and(own, lte(tokens.expiresAt, token.createdAt)));
    if (await isFull()) throw limitExceeded(`A workspace has at most ${MOST_TOKENS} tokens. Revoke one first.`);
  }
  const id = v7();
  const secret = `belfry_${randomSecret()}`;
  await tx.insert(tokens).values({ ...token, workspaceId: workspace.id, id, hash: hashOf(secret), createdBy: actor });
  return { id, secret };
}

const withId = (workspaceId: string, id: string) => and(eq(tokens.workspaceId, workspaceId), eq(tokens.id, id));

export async function tokenById(tx: Transaction, { workspace }: Access, id: string) {
  const [token] = isId(id) ? await tx.select().from(tokens).where(withId(workspace.id, id)) : [];
  if (!token) throw notFound('token', id);
  return token;
}

export async function revokeToken(tx: Transaction, { workspace }: Access, id: string): Promise<void> {
  await tx.delete(tokens).where(withId(workspace.id, id));
  await endInvitationsBy(tx, workspace.id, id);
}
