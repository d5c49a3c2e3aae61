import { sql } from 'drizzle-orm';
import { alarmsOf, startBelfry } from '../../api/src/cli/app';
import { parseDuration } from '../../api/src/definition/duration';
import type { Tick } from '../../api/src/runtime/alarms';
import { createLog } from '../../api/src/runtime/log';
import type { Settings } from '../../api/src/runtime/settings';
import { atEnd } from './cleanup';
import { ADMIN_TOKEN, clientOf, createWorkspace, SECRET_KEY } from './client';
import { type MovableClock, movableClock } from './clock';
import { createDatabase } from './database';

type Instant = number | string;
const msOf = (instant: Instant) => new Date(instant).getTime();

const DEFAULTS: Settings = {
  host: '127.0.0.1',
  port: 0,
  url: '',
  secretKey: SECRET_KEY,
  adminToken: ADMIN_TOKEN,
  signup: 'invite',
  allowedRanges: [],
  slots: 1000,
  processSlots: 16,
  leaseMs: 15_000,
  examples: false,
};

/** What the servers on one database share. */
interface Installation {
  databaseUrl: string;
  /** The true time. */
  clock: MovableClock;
  /** How far the machines' clocks are ahead of it. */
  wrongBy: { servers: number; database: number };
  running: Set<() => Promise<void>>;
}

/** The real alarms. A move of the clock stops where a tick says that work is due, but not at every sweep. */
function alarmsOn(clock: MovableClock, parts: Parameters<typeof alarmsOf>[0]): ReturnType<typeof alarmsOf> {
  const alarms = alarmsOf({
    ...parts,
    clock: {
      now: parts.clock.now,
      at: (instant, callback) => clock.withoutStops(() => parts.clock.at(instant, callback)),
    },
  });
  const stopAt = (instant: number) => parts.clock.at(instant, () => {});
  function withStops(tick: Tick): Tick {
    let cancelStop: (() => void) | undefined;
    return async (now) => {
      const next = await tick(now);
      cancelStop?.();
      if (next !== null) cancelStop = stopAt(next);
      return next;
    };
  }
  return {
    ...alarms,
    wake(name, instant) {
      alarms.wake(name, instant);
      if (Number.isFinite(instant) && instant > parts.clock.now()) stopAt(instant);
    },
    register: (name, sweepMs, tick, quiet) => alarms.register(name, sweepMs, withStops(tick), quiet),
    registerLocal: (name, sweepMs, tick, quiet) => alarms.registerLocal(name, sweepMs, withStops(tick), quiet),
  };
}

/** A server in this process, on a database of its own. It stops when the test file is done. */
export async function testBelfry(
  options: { frozenAt?: Instant; settings?: Partial<Settings>; databaseUrl?: string } = {},
) {
  const clock = movableClock(options.frozenAt === undefined ? undefined : msOf(options.frozenAt));
  const databaseUrl = options.databaseUrl ?? (await createDatabase());
  return serverOf(
    { databaseUrl, clock, wrongBy: { servers: 0, database: 0 }, running: new Set() },
    { ...DEFAULTS, ...options.settings },
  );
}

export type TestBelfry = Awaited<ReturnType<typeof serverOf>>;

async function serverOf(installation: Installation, settings: Settings) {
  const { databaseUrl, clock, wrongBy, running } = installation;
  /** Every line that the server has logged. Errors are printed too, and with TEST_LOG set, all are. */
  const logs: string[] = [];
  const write = (line: string) => {
    logs.push(line);
    if (process.env.TEST_LOG || JSON.parse(line).level === 'error') process.stderr.write(line);
  };
  const log = createLog('debug', { write });
  /** How far this server's own machine is off, on top of the others. */
  const machine = { wrongBy: 0 };
  const wall = () => clock.now() + wrongBy.servers + machine.wrongBy;
  const launch = (changes?: Partial<Settings>) =>
    startBelfry({
      databaseUrl,
      clocks: { wall, monotonic: clock, database: () => sql`to_timestamp(${(clock.now() + wrongBy.database) / 1000})` },
      log,
      settings: { ...settings, ...changes },
      alarmsOf: (parts) => alarmsOn(clock, parts),
    });

  let server = await launch();
  const { port } = server.app.settings;
  const url = `http://127.0.0.1:${port}`;
  const catchUp = () => server.settle();
  running.add(catchUp);

  async function stop() {
    if (running.delete(catchUp)) await server.stop();
  }
  atEnd(stop);

  /** Does all the background work that is due. It does not wait for running tasks. */
  async function settle() {
    for (const catchUp of running) await catchUp();
  }
  /** Sets the clock in one step, as if every server had slept until then. */
  async function jumpTo(instant: Instant) {
    clock.set(msOf(instant));
    await settle();
  }
  /** Lets time pass, stopping to settle at each timer on the way. */
  async function moveTo(instant: Instant) {
    await settle();
    while (clock.nextTimer() < msOf(instant)) await jumpTo(clock.nextTimer());
    await jumpTo(Math.max(msOf(instant), clock.now()));
  }

  return {
    url,
    databaseUrl,
    clock,
    wrongBy,
    machine,
    logs,
    get app() {
      return server.app;
    },
    get schema() {
      return server.schema;
    },
    admin: clientOf({ url }, ADMIN_TOKEN),
    client: (credentials?: Parameters<typeof clientOf>[1]) => clientOf({ url }, credentials),
    workspace: (options?: Parameters<typeof createWorkspace>[1]) => createWorkspace({ url }, options),
    settle,
    jumpTo,
    moveTo,
    advance: (duration: string | number) =>
      moveTo(clock.now() + (typeof duration === 'number' ? duration : (parseDuration(duration) ?? Number.NaN))),
    stop,
    /** Stops it if it runs, and starts it again on the same port and database. */
    async restart(changes?: Partial<Settings>) {
      await stop();
      server = await launch({ port, ...changes });
      running.add(catchUp);
    },
    /** A further server on the same database and clock. */
    another: (changes?: Partial<Settings>) => serverOf(installation, { ...settings, ...changes }),
  };
}
