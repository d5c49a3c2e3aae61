import { members, type Queryable, users } from '@belfry/db';
import { and, eq, inArray, type SQL } from 'drizzle-orm';

const person = { id: users.id, email: users.email, name: users.name };

export const membersWhere = (db: Queryable, workspaceId: string, condition?: SQL) =>
  db
    .select({ ...person, role: members.role, joinedAt: members.createdAt })
    .from(members)
    .innerJoin(users, eq(users.id, members.userId))
    .where(and(eq(members.workspaceId, workspaceId), condition))
    .orderBy(users.email);

/** Leaves out the addresses that belong to no member. Letter case does not matter. */
export const membersByAddress = (db: Queryable, workspaceId: string, addresses: readonly string[]) =>
  membersWhere(
    db,
    workspaceId,
    inArray(
      users.email,
      addresses.map((address) => address.toLowerCase()),
    ),
  );

export const adminsOf = (db: Queryable, workspaceId: string) =>
  membersWhere(db, workspaceId, eq(members.role, 'ADMIN'));

/** Null before set-up. Row-level security would hide them from a workspace that they are not a member of. */
export async function instanceAdministrator(db: Queryable) {
  const [found] = await db.select(person).from(users).where(eq(users.administrator, true)).limit(1);
  return found ?? null;
}
