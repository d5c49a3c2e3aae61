import type { AddressInfo } from 'node:net';
import { connect, migrate } from '@belfry/db';
import { Router } from 'express';
import type { Logger } from 'pino';
import { Registry } from 'prom-client';
import { createAgenda } from '../runtime/agenda';
import { createAlarms } from '../runtime/alarms';
import { messageOf } from '../runtime/errors';
import { createLifecycle } from '../runtime/lifecycle';
import { createLocalTimers } from '../runtime/local-timers';
import { meteredDatabase } from '../runtime/meter/database';
import { createMeter } from '../runtime/meter/meter';
import { createServerClock, type MachineClocks, realClocks } from '../runtime/server-clock';
import type { Settings } from '../runtime/settings';
import { createSupervisor } from '../runtime/supervisor';
import { loadSuspensions } from '../runtime/suspensions';
import { createSchema } from '../server/schema';
import { close, listen, serve } from '../server/server';
import { setClock } from '../upkeep/clock/follow';
import { publicUrl } from './config';
import { resolvers, withFeatures } from './features';

interface StartOptions {
  databaseUrl: string;
  /** With an empty `url`, the public address is the one that it listens on. */
  settings: Settings;
  log: Logger;
  clocks?: MachineClocks;
  /** For tests, which watch what the alarms ask for. */
  alarmsOf?: typeof alarmsOf;
}

export function alarmsOf(parts: Parameters<typeof createAgenda>[0]) {
  return createAlarms(parts, { shared: createAgenda(parts), local: createLocalTimers(parts.clock) });
}

/** The one place where the parts are wired together. */
export async function startBelfry({ databaseUrl, log, clocks = realClocks, ...options }: StartOptions) {
  const server = await listen(options.settings);
  const { port } = server.address() as AddressInfo;
  const settings = { ...options.settings, port, url: publicUrl({ ...options.settings, port }) };
  const { lifecycle, ...phases } = createLifecycle(log);
  lifecycle.onStop(() => close(server));
  try {
    await migrate(databaseUrl).catch((error) => {
      throw new Error(`Cannot prepare the database (DATABASE_URL): ${messageOf(error.cause ?? error) || error.code}`);
    });
    const meter = createMeter();
    const database = meteredDatabase(connect(databaseUrl), meter);
    lifecycle.onStop(() => database.close());
    const clock = createServerClock(clocks);
    const supervisor = createSupervisor({ clock: clocks.monotonic, log });
    await setClock({ clock, database, lifecycle, supervisor });
    const alarms = (options.alarmsOf ?? alarmsOf)({ databaseUrl, clock, supervisor });
    const metrics = new Registry();
    const app = withFeatures({
      settings,
      clock,
      log,
      database,
      alarms,
      lifecycle,
      supervisor,
      meter,
      suspensions: await loadSuspensions({ clock, database, alarms }),
      metrics,
      routes: Router(),
    });
    const schema = createSchema(resolvers, app);
    await phases.start();
    lifecycle.onStop(() => alarms.stop());
    await alarms.start();
    await serve(server, app, schema);
    return {
      app,
      schema,
      /** For tests: catches up with all background work that is due. */
      async settle() {
        await phases.settle();
        await alarms.runAll();
        await phases.settle();
      },
      async stop() {
        await phases.drain();
        await phases.stop();
      },
    };
  } catch (error) {
    await phases.stop();
    throw error;
  }
}
