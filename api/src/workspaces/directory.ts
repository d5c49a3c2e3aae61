import { type Actor, members, type Queryable, type Quotas, type Transaction, users, workspaces } from '@belfry/db';
import { and, eq, isNull } from 'drizzle-orm';
import { v7 } from 'uuid';
import type { EventsApp } from '../events/feature';
import { isId } from '../graphql/input';
import { limitExceeded } from '../runtime/errors';
import type { WorkspaceFacts } from './access/access';
import { memo } from './access/memo';
import { recordChange } from './changes/changes';
import { ACCESS_CHANGED } from './changes/topics';

export const FIRST_WORKSPACE = 'main';
export const SLUG = /^[a-z0-9][a-z0-9_-]{0,62}$/;

const DEFAULT_QUOTAS: Quotas = {
  jobs: 10_000,
  unfinishedRuns: 100_000,
  runningTasks: 200,
  requestsPerSecond: 200,
  subscriptions: 2000,
  storageMegabytes: 2000,
  slotsPerHour: 1_000_000,
};

export const notDeleted = isNull(workspaces.deletedAt);

export const factsOf = ({ id, slug, name, trusted, quotas }: typeof workspaces.$inferSelect): WorkspaceFacts => ({
  id,
  slug,
  name,
  trusted,
  quotas: trusted ? null : { ...DEFAULT_QUOTAS, ...quotas },
});

/** Quotas apply to each workspace, so one person must not be able to create any number of them. */
const MOST_CREATED = 20;

async function requireRoomForOneMore(tx: Transaction, userId: string) {
  const [user] = await tx.select().from(users).where(eq(users.id, userId)).for('no key update');
  const own = and(eq(workspaces.createdBy, userId), notDeleted);
  if (!user?.administrator && (await tx.$count(workspaces, own)) >= MOST_CREATED) {
    throw limitExceeded(`One person may create at most ${MOST_CREATED} workspaces.`);
  }
}

/** Adds what a new workspace starts with, in the transaction that creates it. */
export type AddDefaults = (tx: Transaction, workspaceId: string, now: number) => Promise<unknown>;

export interface Directory {
  /** Cached. Null if it does not exist or is being deleted. */
  byId(workspaceId: string): Promise<WorkspaceFacts | null>;
  bySlug(slug: string): Promise<WorkspaceFacts | null>;
  /** By id or slug, over connections that no workspace's work can hold. */
  forAdministrator(key: string): Promise<WorkspaceFacts | null>;
  /** A person who creates one becomes its admin. Null if the slug is taken. */
  create(fields: Pick<WorkspaceFacts, 'slug' | 'name' | 'trusted'>, by: Actor): Promise<WorkspaceFacts | null>;
}

export function createDirectory(
  app: Pick<EventsApp, 'clock' | 'database' | 'signals'>,
  addDefaults: AddDefaults,
): Directory {
  const {
    database: { db, reserved },
    signals,
    clock,
  } = app;
  const lookUp = (from: Queryable, fits: (key: string) => boolean) =>
    memo(signals, ACCESS_CHANGED, async (key) => {
      if (!fits(key)) return null;
      const [row] = await from
        .select()
        .from(workspaces)
        .where(and(eq(isId(key) ? workspaces.id : workspaces.slug, key), notDeleted));
      return row ? factsOf(row) : null;
    });

  return {
    byId: lookUp(db, isId),
    bySlug: lookUp(db, (slug) => SLUG.test(slug) && !isId(slug)),
    forAdministrator: lookUp(reserved, (key) => SLUG.test(key)),
    create(fields, by) {
      const createdAt = clock.now();
      const createdBy = by.kind === 'member' ? by.id : null;
      return db.transaction(async (tx) => {
        if (createdBy) await requireRoomForOneMore(tx, createdBy);
        const [row] = await tx
          .insert(workspaces)
          .values({ ...fields, id: v7(), createdBy, createdAt })
          .onConflictDoNothing()
          .returning();
        if (!row) return null;
        if (createdBy)
          await tx.insert(members).values({ workspaceId: row.id, userId: createdBy, role: 'ADMIN', createdAt });
        await recordChange(app, tx, row.id, by, { action: 'createWorkspace', target: `workspace:${row.slug}` });
        await addDefaults(tx, row.id, createdAt);
        return factsOf(row);
      });
    },
  };
}
