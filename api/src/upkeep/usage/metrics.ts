import { once } from 'node:events';
import { Gauge } from 'prom-client';
import type { Runtime } from '../../runtime/runtime';
import { type Measure, readUsage } from './queries';

/** Each gauge names only this many workspaces, so that the number of series does not grow with the number of tenants. */
const MOST_NAMED = 10;
/** The other metrics matter most when the database is slow, so a scrape waits for it no longer than this. */
const PATIENCE_MS = 2000;

const GAUGES: [Measure, name: string, help: string, unit: number][] = [
  ['processorMs', 'processor_seconds', 'Processor time in the last minute', 1000],
  ['memoryBytes', 'memory_bytes', 'Memory held, on average over the last minute', 1],
  ['rowsWritten', 'rows_written', 'Rows written in the last minute', 1],
  ['storedBytes', 'stored_bytes', 'Bytes stored', 1],
  ['slotsPerHour', 'slots_per_hour', 'Slots an hour of all schedules', 1],
];

/** The workspaces that use most of each thing. The figures are sums over all servers, so each server gives the same. */
export function usageMetrics({ clock, database, log, metrics, suspensions }: Runtime) {
  const registers = [metrics];
  /** One query at a time, which leaves the other reserved connection free. */
  let latest: Promise<unknown> = Promise.resolve();

  function highest(orderBy: Measure) {
    const patience = AbortSignal.timeout(PATIENCE_MS);
    const reading = latest
      .then(() => {
        patience.throwIfAborted();
        return readUsage(database.reserved, { period: 'minute', now: clock.now(), orderBy, limit: MOST_NAMED });
      })
      .catch((err) => void log.debug({ err }, 'The use of workspaces was left out of the metrics'));
    latest = reading;
    return Promise.race([reading, once(patience, 'abort').then(() => undefined)]);
  }

  for (const [measure, name, help, unit] of GAUGES) {
    new Gauge({
      name: `belfry_workspace_${name}`,
      help: `${help}, for the ${MOST_NAMED} workspaces with the most.`,
      labelNames: ['workspace'],
      registers,
      async collect() {
        const rows = (await highest(measure)) ?? [];
        this.reset();
        for (const row of rows) if (row[measure] > 0) this.set({ workspace: row.workspace.slug }, row[measure] / unit);
      },
    });
  }
  new Gauge({
    name: 'belfry_workspaces_suspended',
    help: 'Workspaces that are suspended.',
    registers,
    collect() {
      this.set(suspensions.ids().length);
    },
  });
}
