import { members, type Queryable, sessions, tokens, users, workspaces } from '@belfry/db';
import { and, eq, gt, inArray } from 'drizzle-orm';
import { notDeleted } from '../directory';
import type { Principal } from './access';

export async function principalsByTokenHash(db: Queryable, hashes: string[]): Promise<Map<string, Principal>> {
  const rows = await db
    .select({ token: tokens, origins: workspaces.allowedOrigins })
    .from(tokens)
    .innerJoin(workspaces, and(eq(workspaces.id, tokens.workspaceId), notDeleted))
    .where(inArray(tokens.hash, hashes));
  return new Map(
    rows.map(({ token: { hash, workspaceId, id, name, role, scope, expiresAt }, origins }) => [
      hash,
      {
        actor: { kind: 'token', id, name },
        administrator: false,
        roles: new Map([[workspaceId, role]]),
        token: { workspaceId, role, scope, expiresAt, origins },
      },
    ]),
  );
}

export async function principalsBySessionId(db: Queryable, ids: string[]): Promise<Map<string, Principal>> {
  const rows = await db
    .select({
      sessionId: sessions.id,
      user: { id: users.id, email: users.email, administrator: users.administrator },
      workspaceId: workspaces.id,
      role: members.role,
    })
    .from(sessions)
    .innerJoin(users, eq(users.id, sessions.userId))
    .leftJoin(members, eq(members.userId, users.id))
    .leftJoin(workspaces, and(eq(workspaces.id, members.workspaceId), notDeleted))
    // better-auth stamps sessions with the real time, not the clock's.
    .where(and(inArray(sessions.id, ids), gt(sessions.expiresAt, new Date())));
  const principals = new Map<string, Principal>();
  for (const { sessionId, user, workspaceId, role } of rows) {
    const principal: Principal = principals.get(sessionId) ?? {
      actor: { kind: 'member', id: user.id, name: user.email },
      administrator: user.administrator,
      roles: new Map(),
      token: null,
    };
    if (workspaceId && role) principal.roles.set(workspaceId, role);
    principals.set(sessionId, principal);
  }
  return principals;
}
