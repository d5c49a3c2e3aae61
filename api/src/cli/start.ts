import { setTimeout as sleep } from 'node:timers/promises';
import { destination } from 'pino';
import { collectDefaultMetrics } from 'prom-client';
import { boundHeapGrowth } from '../runtime/heap';
import { createLog } from '../runtime/log';
import { type Flags, readConfig } from './config';
import { openStorage } from './storage';

/**
 * Running tasks get 30 s to finish. This bounds a shutdown that hangs anyway, as when the database does not respond.
 */
const SHUTDOWN_MS = 45_000;
/** npm forwards the Ctrl-C that the terminal has already sent, so a second signal this soon is ignored. */
const REPEATED_SIGNAL_MS = 1000;

const stopSignal = () =>
  new Promise<string>((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, resolve);
  });

/** Serves until it is told to stop. */
export async function start(flags: Flags): Promise<void> {
  boundHeapGrowth();
  const config = readConfig(flags);
  const log = createLog(config.logLevel, destination(process.stderr.fd));
  let onUnhandled = (err: unknown) => log.error({ err }, 'Nothing caught an error');
  process.on('unhandledRejection', (error) => onUnhandled(error));
  // PostgreSQL starts while the server's code loads.
  const [storage, { startBelfry }] = await Promise.all([openStorage(config), import('./app')]);
  try {
    const { databaseUrl, secretKey } = storage;
    const { app, stop } = await startBelfry({ databaseUrl, log, settings: { ...config.settings, secretKey } });
    const signalled = stopSignal();
    onUnhandled = (error) =>
      app.supervisor.tellAdmins({
        about: 'background work',
        message: "Nothing caught an error. The server's log has it.",
        error,
      });
    collectDefaultMetrics({ register: app.metrics, eventLoopMonitoringPrecision: 100 });
    const link = await app.setupLink();
    const welcome = link ? `\nOpen this link to create the administrator:\n\n  ${link}\n` : '';
    console.log(`Belfry is running at ${app.settings.url}${welcome}`);

    log.info({ signal: await signalled }, 'Stopping once running tasks have finished. Signal again to stop at once.');
    const stopped = await Promise.race([
      stop().then(() => true),
      sleep(REPEATED_SIGNAL_MS).then(stopSignal),
      sleep(SHUTDOWN_MS),
    ]);
    if (stopped !== true) throw new Error('Belfry stopped before its work was finished.');
  } finally {
    await storage.close();
  }
}
