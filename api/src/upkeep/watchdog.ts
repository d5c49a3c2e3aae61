import { setTimeout as sleep } from 'node:timers/promises';
import { eventCounters, eventCursors, events, lanes, records, runs } from '@belfry/db';
import { and, count, eq, isNotNull, lt, notInArray, sql } from 'drizzle-orm';
import { request } from 'undici';
import { NIL, v7 } from 'uuid';
import { keyOf } from '../notifications/delivery/claim';
import { networkErrorText } from '../outbound/network';
import type { RunsApp } from '../runs/feature';
import { Refusal } from '../runtime/errors';
import type { Readiness } from './readiness';

const EVERY_MS = 60_000;
/** Work that was overdue when the server started has been done by then. */
const FIRST_AFTER_MS = 10_000;
/** Work that has been due for this long without moving counts as stuck. */
const LATE_MS = 90_000;
const PATIENCE_MS = 10_000;

/** Says what has been stuck since before `late`, if anything. Waiting for a tenant's worker or endpoint does not count. */
type Check = (late: number) => Promise<string | false | undefined>;

function checksOf(app: Pick<RunsApp, 'database' | 'runs' | 'suspensions'>): Check[] {
  const { db } = app.database;
  const { leaveOut } = app.suspensions;
  let waitingBefore = new Map<string, number>();

  // A command for a run that does not exist is refused by the commit loop, which shows that the loop runs.
  const commitsAnswer: Check = () =>
    app.runs.command(NIL, v7(), { type: 'wake' }).then(
      () => false,
      (error) => !(error instanceof Refusal) && 'Changes to runs cannot be stored.',
    );

  const timersFire: Check = async (late) => {
    const [run] = await db
      .select({ id: runs.id })
      .from(runs)
      .where(
        and(
          lt(runs.wakeAt, late),
          leaveOut(runs.workspaceId),
          notInArray(runs.workspaceId, app.runs.catchingUpSince(late)),
        ),
      )
      .limit(1);
    return run && `The timer of run ${run.id} is overdue.`;
  };

  // A workspace with costly rules can be far behind. It is stuck only if it has read nothing since the last check.
  let readBefore = new Map<string, number>();
  const eventsAreRead: Check = async (late) => {
    const { workspaceId } = eventCounters;
    const read = sql`(select coalesce(min(${eventCursors.position}), 0) from ${eventCursors} where ${eq(eventCursors.workspaceId, workspaceId)})`;
    const oldestUnread = sql`(select ${events.at} from ${events}
      where ${eq(events.workspaceId, workspaceId)} and ${events.notable} and ${events.position} > ${read}
      order by ${events.position} limit 1)`;
    const unread = await db.execute<{ id: string; read: number; isLate: boolean }>(sql`
      select ${workspaceId} as id, ${read}::float8 as read, ${oldestUnread} < ${sql.param(late, events.at)} as "isLate"
      from ${eventCounters} where ${leaveOut(workspaceId)} and ${oldestUnread} is not null`);
    const before = readBefore;
    readBefore = new Map(unread.map(({ id, read }) => [id, read]));
    const behind = unread.find(({ id, read, isLate }) => isLate && read === (before.get(id) ?? read));
    return behind && `The events of workspace ${behind.id} are not being read.`;
  };

  // A try changes a record's due time or ends it. So a lane is stuck if all its records are overdue, it is not on hold,
  // and it has as many as at the last check.
  const messagesLeave: Check = async (late) => {
    const { workspaceId, address } = records;
    const overdue = await db
      .select({ workspaceId, address, waiting: count() })
      .from(records)
      .leftJoin(lanes, and(eq(lanes.workspaceId, workspaceId), eq(lanes.address, address)))
      .where(and(isNotNull(records.dueAt), leaveOut(workspaceId)))
      .groupBy(workspaceId, address)
      .having(
        sql`max(greatest(${records.dueAt}, ${lanes.heldUntil}, ${lanes.digestAt})) < ${sql.param(late, records.dueAt)}`,
      );
    const before = waitingBefore;
    waitingBefore = new Map(overdue.map((lane) => [keyOf(lane), lane.waiting]));
    return (
      overdue.some((lane) => before.get(keyOf(lane)) === lane.waiting) && 'Messages that are due are not being tried.'
    );
  };

  return [commitsAnswer, timersFire, eventsAreRead, messagesLeave];
}

/** Each server pings an outside monitor every minute while all is well. The monitor raises the alarm when the pings stop. */
export function pingWatchdog(app: RunsApp, readiness: Readiness): void {
  const { clock, lifecycle, log } = app;
  const { watchdogUrl } = app.settings;
  if (!watchdogUrl) return;
  const checks = checksOf(app);
  let round: Promise<void> | undefined;
  let cancelNext = () => {};

  async function ping(url: string) {
    const { dispatcher } = app.outbound(true);
    const { statusCode, body } = await request(url, { dispatcher, signal: AbortSignal.timeout(PATIENCE_MS) });
    await body.dump();
    if (statusCode >= 300) throw new Error(`It answered ${statusCode}.`);
  }

  async function findProblems(): Promise<string[]> {
    const late = clock.now() - LATE_MS;
    const unready = await readiness();
    if (unready.length > 0) return unready;
    const found = await Promise.race([
      Promise.all(checks.map((check) => check(late))).catch(() => ['The database cannot be read.']),
      sleep(PATIENCE_MS, ['The database or the commit loop does not answer.'], { ref: false }),
    ]);
    return found.flatMap((problem) => problem || []);
  }

  async function pingIfWell(url: string) {
    const problems = await findProblems();
    if (problems.length > 0) return log.warn({ problems }, 'The watchdog was not pinged');
    await ping(url).catch((error) =>
      log.warn({ reason: networkErrorText(error) }, 'The watchdog could not be reached'),
    );
  }

  const pingIn = (ms: number) => {
    cancelNext = clock.at(clock.now() + ms, () => {
      pingIn(EVERY_MS);
      round = pingIfWell(watchdogUrl);
    });
  };
  lifecycle.onStart(() => pingIn(FIRST_AFTER_MS));
  lifecycle.onSettle(() => round);
  lifecycle.onStop(() => cancelNext());
}
