import { suspensions, workspaces } from '@belfry/db';
import { eq, sql } from 'drizzle-orm';
import { MINUTE } from '../../definition/duration';
import { instanceMailServer, sendMail } from '../../outbound/mail';
import type { Runtime } from '../../runtime/runtime';

export const NOTICES = 'notices of suspension';

const isRefusedForGood = (error: unknown) =>
  error instanceof Error && 'responseCode' in error && Number(error.responseCode) >= 500;

/** Mails each admin of a suspended workspace once. It cannot use the outbox, which stands still for that workspace. */
export function mailNotices({ alarms, database: { db }, settings, supervisor }: Runtime) {
  const server = instanceMailServer(settings);
  if (!server) return;

  alarms.register(NOTICES, MINUTE, async () => {
    const notices = await db
      .select({
        id: workspaces.id,
        slug: workspaces.slug,
        reason: suspensions.reason,
        to: sql<string>`unnest(${suspensions.untold})`,
      })
      .from(suspensions)
      .innerJoin(workspaces, eq(workspaces.id, suspensions.workspaceId));
    for (const { id, slug, reason, to } of notices) {
      const text = [
        `The administrator of ${settings.url} has suspended the workspace "${slug}":`,
        reason,
        'Until it is resumed, nobody can use it, its jobs do not run and its alerts are not sent. Nothing stored is lost.',
      ].join('\n\n');
      try {
        await sendMail(server, { to, subject: `Belfry: the workspace ${slug} is suspended`, text });
      } catch (error) {
        const message = "An admin of a suspended workspace could not be mailed. The server's log has the cause.";
        supervisor.tellAdmins({ about: NOTICES, message, error });
        if (!isRefusedForGood(error)) continue;
      }
      await db
        .update(suspensions)
        .set({ untold: sql`array_remove(${suspensions.untold}, ${to})` })
        .where(eq(suspensions.workspaceId, id));
    }
    return null;
  });
}
