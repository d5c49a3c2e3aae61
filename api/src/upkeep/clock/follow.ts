import { clockState, epochMs, type Transaction } from '@belfry/db';
import { eq, getTableColumns, sql } from 'drizzle-orm';
import { formatDuration, MINUTE } from '../../definition/duration';
import { topic } from '../../events/topic';
import type { RunsApp } from '../../runs/feature';
import { paced } from '../../runtime/pace';
import { poll } from '../../runtime/poll';
import type { Runtime } from '../../runtime/runtime';
import { type ServerClock, TOLERANCE_MS } from '../../runtime/server-clock';
import { moveSchedules, skipEarlyRuns } from '../../triggers/cron/clock-jump';
import { applyJump } from './jump';
import { afterLeap, LONGEST_DISTRUST_MS, timeAtStart } from './rules';

const CHECK_MS = 2000;
/** A jump is followed once no server's machine has shown the old time for this long. */
const PROBATION_MS = MINUTE;
const JUMPED = topic<null>('clock jumped');

const iso = (instant: number) => new Date(instant).toISOString();
const distance = (by: number) =>
  `${formatDuration(Math.round(Math.abs(by) / 1000) * 1000)} ${by > 0 ? 'forward' : 'back'}`;

const { id, confirmedAt, databaseAt, ...JUMPS } = getTableColumns(clockState);

async function lockState(tx: Transaction, clock: ServerClock) {
  const database = sql`${clock.machine.database()}`.mapWith(databaseAt);
  const [row] = await tx.select({ confirmedAt, databaseAt, database, jumps: JUMPS }).from(clockState).for('update');
  if (!row) throw new Error('The table clock_state is empty.');
  return row;
}

const confirmation = (clock: ServerClock) => ({ confirmedAt: clock.now(), databaseAt: clock.machine.database() });

function tellOfJump({ supervisor }: Pick<Runtime, 'supervisor'>, by: number) {
  const message = `Belfry has followed its machine's clock ${distance(by)}. Timeouts, retries and waits keep their lengths.`;
  supervisor.tellAdmins({ about: 'a change of the time', message });
}

/** Sets a starting server's clock by what is stored. Call it before anything else reads the time. */
export async function setClock(app: Pick<Runtime, 'clock' | 'database' | 'lifecycle' | 'supervisor'>) {
  const { clock, database } = app;
  await database.db.insert(clockState).values({ confirmedAt: 0, databaseAt: 0 }).onConflictDoNothing();
  await database.db.transaction(async (tx) => {
    const stored = await lockState(tx, clock);
    const wall = clock.now();
    const isFirst = stored.confirmedAt === 0;
    const { time, jump } = isFirst ? { time: wall, jump: 0 } : timeAtStart({ ...stored, wall });
    const from = isFirst ? await lastKnownTime(tx, wall) : stored.confirmedAt;
    clock.jumps = afterLeap(stored.jumps, from, time);
    const { repeatFrom, repeatUntil } = stored.jumps;
    if (repeatFrom !== clock.jumps.repeatFrom)
      await moveSchedules(tx, { from: time, to: time, servedUntil: repeatUntil });
    if (jump !== 0) clock.jumps = await applyJump(tx, clock.jumps, time, time + jump);
    clock.move(time + jump - wall);
    await tx.update(clockState).set({ ...clock.jumps, ...confirmation(clock) });

    if (jump !== 0) app.lifecycle.onStart(() => tellOfJump(app, jump));
    else if (time - from > LONGEST_DISTRUST_MS) {
      const message = `Belfry last ran at ${iso(from)}, and the clock now says ${iso(time)}. If that is wrong, correct it within a week: until then, no history is deleted for the time in between.`;
      app.lifecycle.onStart(() => app.supervisor.tellAdmins({ about: 'a long gap in the time', message }));
    }
  });
}

/** For a database whose servers kept no `clock_state`: each server's worker noted when it was last seen. */
async function lastKnownTime(tx: Transaction, now: number) {
  const [row] = await tx.execute<{ at: number | null }>(sql`select ${epochMs('max(seen_at)')} as at from workers`);
  return Math.min(Math.round(row?.at ?? now), now);
}

/** Compares the machine's clock with Belfry's, and follows a jump that lasts, or that another server has followed. */
export function followClockJumps(app: RunsApp) {
  const { clock, supervisor, signals } = app;
  const { db } = app.database;
  /** Set while the machine's clock disagrees: by how much, since when, and the last confirmation by any server. */
  let doubt: { ahead: number; since: number; confirmedAt: number } | undefined;
  let toldOf = 0;

  /** Tells the other servers that this one's machine shows Belfry's time. Returns the stored jumps. */
  async function confirm() {
    doubt = undefined;
    const isCurrent = eq(clockState.skew, clock.jumps.skew);
    const [jumps] = await db.update(clockState).set(confirmation(clock)).where(isCurrent).returning(JUMPS);
    return jumps ?? (await db.transaction((tx) => lockState(tx, clock))).jumps;
  }

  /** Stores the machine's jump if its probation is over. Returns the stored jumps. */
  const weigh = (ahead: number) =>
    db.transaction(async (tx) => {
      const { jumps, confirmedAt } = await lockState(tx, clock);
      if (jumps.skew !== clock.jumps.skew) return jumps;
      // This server's machine was frozen, as a virtual one can be, while the others went on.
      if (confirmedAt - clock.now() > TOLERANCE_MS) clock.move(confirmedAt - clock.now());
      const elapsed = clock.machine.monotonic.now();
      if (doubt?.confirmedAt !== confirmedAt || Math.abs(doubt.ahead - ahead) > TOLERANCE_MS)
        doubt = { ahead, since: elapsed, confirmedAt };
      if (elapsed - doubt.since < PROBATION_MS) return jumps;
      const now = clock.now();
      const stored = await applyJump(tx, jumps, now, now + ahead);
      await tx.update(clockState).set({ ...stored, ...confirmation(clock), confirmedAt: now + ahead });
      return stored;
    });

  async function check() {
    const ahead = clock.machineAhead();
    if (ahead !== 0 && Math.abs(ahead - toldOf) > TOLERANCE_MS) {
      const message = `A server's machine has had its clock set ${distance(ahead)}. Belfry keeps its own time, and follows only if no server has shown the old time for a minute. Check the clock.`;
      supervisor.tellAdmins({ about: "its machine's clock", message });
    }
    toldOf = ahead;
    const jumps = await (ahead === 0 ? confirm() : weigh(ahead)).catch((error) => {
      // The other servers could not confirm the time either.
      doubt = undefined;
      throw error;
    });
    const by = jumps.skew - clock.jumps.skew;
    clock.jumps = jumps;
    if (by === 0) return;
    clock.move(by);
    signals.sendToOthers(JUMPED, null);
    tellOfJump(app, by);
    app.alarms.wakeAll();
    await skipEarlyRuns(app);
  }

  const checks = paced(0, () => supervisor.watch('checking the clock').run(check));
  const checkNow = () => {
    checks.poke(true);
    return checks.quiet();
  };
  signals.on(JUMPED, () => void checkNow());
  poll(app, 'jumps of the clock', CHECK_MS, checkNow);
  app.lifecycle.onStart(() => skipEarlyRuns(app));
  app.lifecycle.onSettle(checkNow);
  app.lifecycle.onStop(checks.quiet);
}
