import { PostgresJobRepository } from '@agendajs/postgres-backend';
import { agendaPool } from '@belfry/db';
import { Agenda, InMemoryNotificationChannel } from 'agenda';
import type pg from 'pg';
import { v7 } from 'uuid';
import type { Clock } from './clock';
import type { Alarms, Runtime, Tick } from './runtime';

export interface AgendaAlarms extends Alarms {
  /** Call it once every feature has started. */
  start(): Promise<void>;
  /** Waits for the ticks that are running. */
  stop(): Promise<void>;
  /** For tests: calls every tick at the clock's time, each until it has nothing more that is due. */
  runAll(): Promise<void>;
  lastSucceeded(): AlarmHealth[];
}

interface AlarmHealth {
  name: string;
  sweepMs: number;
  /** When its tick last ended well on this server. */
  at: number | null;
}

interface Alarm {
  name: string;
  sweepMs: number;
  tick: Tick;
  /** When the tick is next wanted. */
  due: number;
  /** The wall-clock instants of its jobs in Agenda. */
  booked: number[];
  booking: boolean;
  running?: Promise<number | null>;
  cancelBackstop?: () => void;
  succeededAt: number | null;
}

const SCAN_MS = 2000;
const RETRY_MS = 1000;
/** Keeps a tick that finds its work locked by another server from spinning. */
const PAUSE_MS = 5;
/** Agenda misses a job when its timer fires a millisecond early, or the database is away. The alarm then rings itself. */
const BACKSTOP_MS = 50;
const MOST_ROUNDS = 100;

/** Creates Agenda's table under a lock, as its DDL fails when two servers run it at once, and sweeps out dead servers' jobs. */
async function prepare(pool: pg.Pool, repository: PostgresJobRepository) {
  const client = await pool.connect();
  try {
    await client.query(`select pg_advisory_lock(hashtext('belfry agenda')); create schema if not exists agenda`);
    await repository.connect();
    await client.query(`delete from agenda_jobs where coalesce(next_run_at, updated_at) < now() - interval '1 hour'`);
  } finally {
    // Closing the connection releases the lock.
    client.release(true);
  }
}

/**
 * Each server books Agenda jobs under a name of its own, so none waits for a dead one's lock: what that one would have
 * done is still in Belfry's tables, where the others' sweeps find it.
 */
export function createAlarms({
  databaseUrl,
  clock,
  log,
}: {
  databaseUrl: string;
  clock: Clock;
  log: Runtime['log'];
}): AgendaAlarms {
  const alarms = new Map<string, Alarm>();
  const jobName = `alarms of ${v7()}`;
  const complain = (error: unknown) => log.debug({ err: error }, 'Agenda could not reach the database');
  const pool = agendaPool(databaseUrl, complain);
  let agenda: Agenda | undefined;

  function ring(alarm: Alarm): Promise<number | null> {
    const run = async () => {
      const now = clock.now();
      alarm.cancelBackstop?.();
      alarm.due = now + alarm.sweepMs;
      const next = await alarm.tick(now);
      alarm.succeededAt = clock.now();
      if (next !== null) alarm.due = Math.min(alarm.due, Math.max(next, clock.now() + PAUSE_MS));
      return next;
    };
    // It starts a moment later, so that a tick which wakes its own alarm finds it running.
    alarm.running ??= Promise.resolve()
      .then(run)
      .finally(() => {
        alarm.running = undefined;
      });
    alarm.running.then(
      () => arm(alarm),
      (error) => {
        log.error({ err: error, alarm: alarm.name }, 'Due work failed and will be tried again');
        alarm.due = Math.min(alarm.due, clock.now() + RETRY_MS);
        arm(alarm);
      },
    );
    return alarm.running;
  }

  function arm(alarm: Alarm) {
    if (!agenda || alarm.running) return;
    if (alarm.due <= clock.now()) return void ring(alarm);
    alarm.cancelBackstop?.();
    alarm.cancelBackstop = clock.at(alarm.due + BACKSTOP_MS, () => arm(alarm));
    void book(alarm);
  }

  /** Sees that Agenda has a job no later than the alarm is due. One that comes too early only books the next. */
  async function book(alarm: Alarm) {
    if (alarm.booking) return;
    alarm.booking = true;
    try {
      while (agenda && !alarm.running && alarm.due > clock.now()) {
        const now = Date.now();
        const instant = now + alarm.due - clock.now();
        alarm.booked = alarm.booked.filter((booked) => booked > now);
        if (alarm.booked.some((booked) => booked <= instant + 1)) break;
        await agenda.schedule(new Date(instant), jobName, { alarm: alarm.name });
        alarm.booked.push(instant);
      }
    } catch (error) {
      complain(error);
    } finally {
      alarm.booking = false;
    }
  }

  return {
    register(name, sweepMs, tick) {
      if (alarms.has(name)) throw new Error(`The alarm "${name}" is registered twice.`);
      const alarm = { name, sweepMs, tick, due: 0, booked: [], booking: false, succeededAt: null };
      alarms.set(name, alarm);
      arm(alarm);
    },
    wake(name, instant) {
      const alarm = alarms.get(name);
      if (!alarm || alarm.due <= instant) return;
      alarm.due = instant;
      arm(alarm);
    },
    async start() {
      const repository = new PostgresJobRepository({ pool });
      await prepare(pool, repository);
      const done = async () => {};
      const started = new Agenda({
        // Connected above, where a failure can be caught: Agenda's own attempt would end the process.
        backend: { name: 'PostgreSQL', repository, connect: done, disconnect: done },
        notificationChannel: new InMemoryNotificationChannel(),
        processEvery: SCAN_MS,
        defaultLockLifetime: 3 * SCAN_MS,
        defaultConcurrency: 20,
        removeOnComplete: true,
      });
      started.on('error', complain);
      started.define<{ alarm: string }>(jobName, async (job) => {
        const alarm = alarms.get(job.attrs.data.alarm);
        if (alarm) arm(alarm);
      });
      await started.start();
      agenda = started;
      for (const alarm of alarms.values()) arm(alarm);
    },
    async stop() {
      const stopping = agenda;
      agenda = undefined;
      for (const alarm of alarms.values()) alarm.cancelBackstop?.();
      await Promise.allSettled([...alarms.values()].map((alarm) => alarm.running));
      await stopping?.stop().catch(complain);
      await stopping?.cancel({ name: jobName }).catch(complain);
      if (!pool.ending) await pool.end();
    },
    async runAll() {
      for (const alarm of alarms.values()) {
        // One that is running may have read the clock before it moved.
        await Promise.allSettled([alarm.running]);
        const now = clock.now();
        for (let round = 0; round < MOST_ROUNDS; round++) if (((await ring(alarm)) ?? Infinity) > now) break;
      }
    },
    lastSucceeded: () =>
      [...alarms.values()].map(({ name, sweepMs, succeededAt }) => ({ name, sweepMs, at: succeededAt })),
  };
}
