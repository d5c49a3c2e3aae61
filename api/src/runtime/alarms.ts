import type { Clock } from './clock';
import type { Supervisor } from './supervisor';

/**
 * Does all the work of one kind that is due at `now`, and returns when more will be. It must be harmless to call it
 * late, twice, or on two servers at once.
 */
export type Tick = (now: number) => Promise<number | null>;

/** For a tick that only sets work going: resolves when none of that is running. Tests wait for it. */
type Quiet = () => Promise<unknown>;

/** An alarm is a named tick that is called at start, at each instant that it returns, and at least every `sweepMs`. */
export interface Alarms {
  /** Makes the alarm a job in Agenda, which gives each call to one server. The tick finds its work in the database. */
  register(name: string, sweepMs: number, tick: Tick, quiet?: Quiet): void;
  /** Every server calls this tick for itself, without Agenda. It is for work that needs the server's own memory. */
  registerLocal(name: string, sweepMs: number, tick: Tick, quiet?: Quiet): void;
  /** Has the named tick called no later than `instant`. Waking a local alarm costs no query. */
  wake(name: string, instant: number): void;
  /** Has every tick called now. */
  wakeAll(): void;
}

export interface Alarm {
  name: string;
  /** Calls the tick once any earlier call has ended, and says when it is next wanted. It never rejects. */
  call(): Promise<{ next: number; failed: boolean }>;
}

/** What decides when alarms are called: Agenda, or this server's timers. */
export interface Scheduler {
  add(alarm: Alarm): void;
  wake(name: string, instant: number): void;
  start(): void | Promise<void>;
  /** Waits for the calls that are under way. */
  stop(): Promise<void>;
}

/** Schedulers wait this long at least between two calls, so that a tick whose work is locked elsewhere does not spin. */
export const PAUSE_MS = 5;
const RETRY_MS = 1000;
/** For tests: how often in a row a tick may say that more is due. */
const MOST_CALLS = 100;

export function createAlarms(
  { clock, supervisor }: { clock: Clock; supervisor: Supervisor },
  schedulers: { shared: Scheduler; local: Scheduler },
) {
  const all = new Map<string, { alarm: Alarm; scheduler: Scheduler; quiet?: Quiet }>();

  const registerWith = (scheduler: Scheduler) => (name: string, sweepMs: number, tick: Tick, quiet?: Quiet) => {
    if (all.has(name)) throw new Error(`The alarm "${name}" is registered twice.`);
    async function run() {
      const now = clock.now();
      const next = await supervisor.watch(name).run(() => tick(now));
      const failed = next === undefined;
      return { next: Math.min(now + sweepMs, failed ? clock.now() + RETRY_MS : (next ?? Infinity)), failed };
    }
    let latest = Promise.resolve({ next: 0, failed: false });
    const alarm = { name, call: () => (latest = latest.then(run)) };
    all.set(name, { alarm, scheduler, quiet });
    scheduler.add(alarm);
  };

  const alarms: Alarms = {
    register: registerWith(schedulers.shared),
    registerLocal: registerWith(schedulers.local),
    wake: (name, instant) => all.get(name)?.scheduler.wake(name, instant),
    wakeAll() {
      for (const name of all.keys()) alarms.wake(name, clock.now());
    },
  };

  return {
    ...alarms,
    /** Call it once every feature has started. */
    async start() {
      await schedulers.shared.start();
      await schedulers.local.start();
      alarms.wakeAll();
    },
    async stop() {
      await Promise.all([schedulers.shared.stop(), schedulers.local.stop()]);
    },
    /** For tests: calls every tick at the clock's time, each until it has nothing more that is due. */
    async runAll() {
      for (const { alarm, scheduler, quiet } of all.values()) {
        const now = clock.now();
        let next = now;
        for (let calls = 0; calls < MOST_CALLS && next <= now; calls++) ({ next } = await alarm.call());
        await quiet?.();
        scheduler.wake(alarm.name, Math.max(next, now + 1));
      }
    },
  };
}
