import { members, records, type Transaction, workspaces } from '@belfry/db';
import { and, between, desc, eq, isNull, sql } from 'drizzle-orm';
import { HOUR } from '../../definition/duration';
import { paced } from '../../runtime/pace';
import { poll } from '../../runtime/poll';
import type { Trouble } from '../../runtime/supervisor';
import { instanceAdministrator } from '../../workspaces/members/people';
import type { DeliveryApp } from './feature';
import type { NewRecord } from './types';

/** Stands where a record names its job and its rule. */
const SENDER = 'Belfry';

/** The latest trouble of one kind that has yet to be reported. */
interface Unreported extends Trouble {
  at: number;
  /** How many earlier ones it stands for as well. */
  earlier: number;
}

/** An inbox belongs to a workspace. The administrator hears in one that they have joined or trust, if there is one. */
async function administratorsWorkspace(tx: Transaction): Promise<string | undefined> {
  const administrator = await instanceAdministrator(tx);
  if (!administrator) return undefined;
  const [first] = await tx
    .select({ id: workspaces.id })
    .from(workspaces)
    .leftJoin(members, and(eq(members.workspaceId, workspaces.id), eq(members.userId, administrator.id)))
    .where(isNull(workspaces.deletedAt))
    .orderBy(isNull(members.userId), desc(workspaces.trusted), workspaces.createdAt)
    .limit(1);
  return first?.id;
}

/** Takes a lock first, so that of several servers with the same trouble only one reports it. */
async function lockAndFindRecent(tx: Transaction, workspaceId: string, about: string, now: number) {
  await tx.execute(sql`select pg_advisory_xact_lock(hashtextextended(${`trouble ${workspaceId}`}, 0))`);
  const [recent] = await tx
    .select({ at: records.createdAt })
    .from(records)
    .where(
      and(
        eq(records.workspaceId, workspaceId),
        eq(records.ruleName, SENDER),
        eq(records.kind, 'TROUBLE'),
        eq(records.actionName, about),
        between(records.createdAt, now - HOUR + 1, now + HOUR),
      ),
    )
    .limit(1);
  return recent;
}

/** Writes a record for each admin's inbox and e-mail. Returns when the trouble was last reported, by any server. */
function report(app: DeliveryApp, trouble: Unreported): Promise<number> {
  const now = app.clock.now();
  const { about, message, at, earlier } = trouble;
  return app.database.db.transaction(async (tx) => {
    const workspaceId = trouble.workspaceId ?? (await administratorsWorkspace(tx));
    const slug = workspaceId && (await app.workspaces.byId(workspaceId))?.slug;
    if (!workspaceId || !slug) return now;
    const recent = await lockAndFindRecent(tx, workspaceId, about, now);
    if (recent) return recent.at;

    const { members, administrators } = await app.delivery.destinations(tx, workspaceId);
    const admins = trouble.workspaceId ? [...members.values()].filter(({ admin }) => admin) : [];
    const when = `At ${new Date(at).toISOString()}${earlier > 0 ? `, and ${earlier} more before that` : ''}.`;
    const url = `${app.settings.url}/?w=${slug}`;
    const happened = `has trouble with ${about}`;
    const added = (admins.length > 0 ? admins : administrators)
      .flatMap(({ reach }) => [reach.INBOX, reach.EMAIL])
      .filter(({ unreachable }) => !unreachable)
      .map(
        (destination): NewRecord => ({
          createdAt: now,
          kind: 'TROUBLE',
          type: 'ABNORMAL',
          outcome: null,
          // The inbox needs no delivery, which may be the very thing that is broken.
          status: destination.medium === 'INBOX' ? 'SENT' : 'PENDING',
          ruleName: SENDER,
          actionName: about,
          jobName: SENDER,
          destination,
          facts: {
            workspace: slug,
            job: SENDER,
            type: 'ABNORMAL',
            happened,
            url,
            details: [message, when],
            alarmTime: at,
          },
        }),
      );
    await app.delivery.write(tx, workspaceId, added);
    return now;
  });
}

/**
 * Delivers what the supervisor has for the admins. Trouble waits in memory while the database is away, and until an
 * hour has passed since the same trouble was last reported.
 */
export function reportTrouble(app: DeliveryApp) {
  const unreported = new Map<string, Unreported>();
  const reportedAt = new Map<string, number>();

  const reporter = paced(0, async () => {
    for (const [key, at] of reportedAt) if (Math.abs(app.clock.now() - at) >= HOUR) reportedAt.delete(key);
    for (const [key, trouble] of [...unreported]) {
      if (reportedAt.has(key)) continue;
      await app.supervisor.watch('telling the admins', trouble.workspaceId).run(async () => {
        reportedAt.set(key, await report(app, trouble));
        if (unreported.get(key) === trouble) unreported.delete(key);
      });
    }
  });
  async function reportWhatWaits() {
    if (unreported.size > 0) reporter.poke(true);
    await reporter.quiet();
  }

  app.supervisor.onTrouble(({ about, message, workspaceId }) => {
    const key = `${workspaceId} ${about}`;
    const earlier = (unreported.get(key)?.earlier ?? -1) + 1;
    unreported.set(key, { about, message, workspaceId, at: app.clock.now(), earlier });
  });
  poll(app, 'reports of trouble', 1000, reportWhatWaits);
  app.lifecycle.onSettle(reportWhatWaits);
  app.lifecycle.onStop(reportWhatWaits);
}
