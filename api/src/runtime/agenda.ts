import { agendaPool } from '@belfry/db';
import { Agenda, InMemoryNotificationChannel, type Job, toJobId } from 'agenda';
import { AgendaTable, type JobState, LOCK_MS } from './agenda-table';
import { type Alarm, PAUSE_MS, type Scheduler } from './alarms';
import type { Clock } from './clock';
import { paced } from './pace';
import type { Supervisor } from './supervisor';

/** How often Agenda reads its table unprompted, which is how it learns what other servers have booked. */
const SCAN_MS = 1000;

/** Runs each shared alarm as an Agenda job of the same name, on whichever server locks the job's row first. */
export function createAgenda({
  databaseUrl,
  clock,
  supervisor,
}: {
  databaseUrl: string;
  clock: Clock;
  supervisor: Supervisor;
}): Scheduler {
  const watch = supervisor.watch('its scheduler');
  const pool = agendaPool(databaseUrl, watch.failed);
  const table = new AgendaTable(pool, clock, onSeen);
  const notifications = new InMemoryNotificationChannel();
  const done = async () => {};
  const agenda = new Agenda({
    // `start` connects, where a failure can be caught. Agenda's own attempt would end the process.
    backend: { name: 'PostgreSQL', repository: table, connect: done, disconnect: done },
    notificationChannel: notifications,
    processEvery: SCAN_MS,
    defaultLockLifetime: LOCK_MS,
    defaultConcurrency: 1,
  }).on('error', watch.failed);

  let started = false;
  const running = new Set<Promise<unknown>>();
  /** By job, the cancel of its next notification. */
  const notices = new Map<string, () => void>();
  /** By job, the earliest wake that has yet to be written. */
  const wakes = new Map<string, number>();

  /** Agenda is notified as a job comes due, so that the job does not wait for the next scan. */
  function onSeen({ name, dueAt, succeededElsewhere }: JobState) {
    watch.succeeded();
    // A server on which the job failed may not get it again, and must not stay unready for that.
    if (succeededElsewhere) supervisor.watch(name).succeeded();
    notices.get(name)?.();
    if (!started || dueAt === null) return;
    const notice = { jobId: toJobId(name), jobName: name, nextRunAt: null, priority: 0, timestamp: new Date() };
    const notify = () => void notifications.publish(notice).catch(watch.failed);
    notices.set(name, clock.at(dueAt, notify));
  }

  async function run(alarm: Alarm, job: Job) {
    if (!started) return void job.schedule(new Date(clock.now()));
    const keepLock = setInterval(() => job.touch().catch(watch.failed), LOCK_MS / 3);
    const call = alarm.call();
    running.add(call);
    const { next, failed } = await call;
    running.delete(call);
    clearInterval(keepLock);
    job.schedule(new Date(Math.max(next, clock.now() + PAUSE_MS)));
    if (failed) throw new Error('The tick failed.');
  }

  // A wake that cannot be written is made up for by the alarm's next sweep.
  const booking = paced(0, async () => {
    const batch = [...wakes];
    wakes.clear();
    await Promise.all(batch.map(([name, instant]) => table.book(name, instant))).catch(watch.failed);
  });

  return {
    add: (alarm) => agenda.define(alarm.name, (job) => run(alarm, job)),
    wake(name, instant) {
      if (!started || instant >= (wakes.get(name) ?? Infinity)) return;
      wakes.set(name, instant);
      booking.poke(true);
    },
    async start() {
      await table.prepare();
      await notifications.connect();
      started = true;
      await agenda.start();
    },
    async stop() {
      if (started) {
        started = false;
        for (const cancel of notices.values()) cancel();
        await agenda.stop();
        await Promise.all([...running, booking.quiet()]);
        // If this fails, the locks run out instead.
        await table.handOver().catch(watch.failed);
      }
      if (!pool.ending) await pool.end();
    },
  };
}
