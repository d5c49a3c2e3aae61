import type { EventsApp } from '../events/feature';
import { topic } from '../events/topic';
import { type Paced, paced } from '../runtime/pace';

/**
 * One pass over one workspace's due work. A tick only finds the workspaces that have some, and sets their passes going.
 * So it is over at once, and no workspace waits for another's work, or for the lock of a server that died doing it.
 */
export interface Pass {
  workspaceId: string;
  /** Ask before each piece. If it says no, leave the rest due. */
  goOn(): boolean;
}

interface PassAlarm {
  alarm: string;
  /** What to call the work when telling a workspace's admins that it keeps failing. */
  about: string;
  sweepMs: number;
}

/** A server says so while it is in a long pass, and the others leave that work to it. Doing it twice would only be waste. */
const PASS_UNDER_WAY = topic<{ alarm: string; workspaceId: string; forMs: number }>('pass under way');
const BUSY_MS = 2000;

/** A workspace has one pass at a time. If it is set going during one, another follows. */
function createPasses(app: EventsApp, about: string, work: (pass: Pass) => Promise<unknown>) {
  const loops = new Map<string, Paced>();
  let stopped = false;

  function makePass(workspaceId: string) {
    const goOn = () => !stopped && !app.suspensions.isOnHold(workspaceId);
    return app.supervisor.watch(about, workspaceId).run(() => goOn() && work({ workspaceId, goOn }));
  }

  const quiet = () => Promise.all([...loops.values()].map((loop) => loop.quiet()));
  app.lifecycle.onStop(async () => {
    stopped = true;
    await quiet();
  });
  return {
    quiet,
    start(workspaceId: string) {
      const loop = loops.get(workspaceId) ?? paced(0, () => makePass(workspaceId));
      loops.set(workspaceId, loop);
      loop.poke(true);
    },
  };
}

/** An alarm in Agenda, for work that is found in the database. What a pass leaves due is found again. */
export function registerPasses(
  app: EventsApp,
  {
    alarm,
    about,
    sweepMs,
    find,
    work,
  }: PassAlarm & {
    find(now: number): Promise<{ due: string[]; next: number | null }>;
    work(pass: Pass): Promise<unknown>;
  },
) {
  const { monotonic } = app.clock.machine;
  /** By workspace, until when another server is taken to be at it. */
  const busyElsewhere = new Map<string, number>();
  app.signals.on(PASS_UNDER_WAY, (busy) => {
    if (busy?.alarm === alarm) busyElsewhere.set(busy.workspaceId, monotonic.now() + busy.forMs);
  });
  app.lifecycle.onSettle(() => busyElsewhere.clear());

  const passes = createPasses(app, about, async ({ workspaceId, goOn }) => {
    const sayBusy = (forMs: number) => app.signals.sendToOthers(PASS_UNDER_WAY, { alarm, workspaceId, forMs });
    let pieces = 0;
    function goOnAndSaySo() {
      if (++pieces > 1) sayBusy(BUSY_MS);
      return goOn();
    }
    try {
      await work({ workspaceId, goOn: goOnAndSaySo });
    } finally {
      if (pieces > 1) sayBusy(0);
    }
  });

  async function tick(now: number) {
    const { due, next } = await find(now);
    for (const [workspaceId, until] of busyElsewhere) if (until <= monotonic.now()) busyElsewhere.delete(workspaceId);
    for (const workspaceId of due) if (!busyElsewhere.has(workspaceId)) passes.start(workspaceId);
    return next;
  }
  app.alarms.register(alarm, sweepMs, tick, passes.quiet);
}

/**
 * An alarm that every server keeps for itself. A workspace's pass is made when a sweep lists it, and at the instant that
 * its last pass returned. Returns a function that has one workspace's pass made now, or a sweep.
 */
export function registerLocalPasses(
  app: EventsApp,
  {
    alarm,
    about,
    sweepMs,
    sweep,
    work,
  }: PassAlarm & {
    sweep(): Promise<string[]>;
    work(pass: Pass): Promise<number>;
  },
): (workspaceId?: string) => void {
  const dueAt = new Map<string, number>();
  let sweptAt = -Infinity;

  const passes = createPasses(app, about, async (pass) => {
    const next = await work(pass);
    if (next === Infinity) return;
    dueAt.set(pass.workspaceId, next);
    app.alarms.wake(alarm, next);
  });

  async function tick(now: number) {
    // The clock may have gone back.
    if (Math.abs(now - sweptAt) >= sweepMs) {
      sweptAt = now;
      const found = await sweep().catch((error) => {
        sweptAt = -Infinity;
        throw error;
      });
      for (const workspaceId of found) dueAt.set(workspaceId, now);
    }
    let next = sweptAt === -Infinity ? now : Infinity;
    for (const [workspaceId, instant] of dueAt) {
      if (instant > now) next = Math.min(next, instant);
      else if (dueAt.delete(workspaceId)) passes.start(workspaceId);
    }
    return next === Infinity ? null : next;
  }
  app.alarms.registerLocal(alarm, sweepMs, tick, passes.quiet);

  return (workspaceId) => {
    if (workspaceId) return passes.start(workspaceId);
    sweptAt = -Infinity;
    app.alarms.wake(alarm, app.clock.now());
  };
}
