import { alertStates } from '@belfry/db';
import { sql } from 'drizzle-orm';
import type { EventsApp } from '../../events/feature';
import { ACCESS_CHANGED } from '../../workspaces/changes/topics';
import { instanceAdministrator } from '../../workspaces/members/people';
import { REMINDERS } from './notify';

const ALARM = 'set-up';

/** Jobs can fail before anyone has an account. The first person to arrive hears of the incidents that are still open. */
export function tellFirstAdministrator(app: EventsApp) {
  const { db } = app.database;
  let awaited: boolean | undefined;
  app.signals.on(ACCESS_CHANGED, () => awaited && app.alarms.wake(ALARM, app.clock.now()));
  app.alarms.registerLocal(ALARM, 60_000, async (now) => {
    if (awaited === false) return null;
    const missing = (await instanceAdministrator(db)) === null;
    if (awaited && !missing) {
      await db.update(alertStates).set({ wakeAt: now }).where(sql`unsettled`);
      app.alarms.wake(REMINDERS, now);
    }
    awaited = missing;
    return null;
  });
}
