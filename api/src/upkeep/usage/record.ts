import { sql } from 'drizzle-orm';
import { isId } from '../../graphql/input';
import type { Spent } from '../../runtime/meter/accounts';
import { poll } from '../../runtime/poll';
import type { Runtime } from '../../runtime/runtime';
import { type Period, stretchAt } from './periods';

const STORE_MS = 5000;
const SAMPLE_MS = 250;

const NOTHING: Spent = { processorMs: 0, rowsWritten: 0 };

/** Adds what each workspace spends on this server to the sums of all servers, in one statement every few seconds. */
export function recordSpending(app: Runtime) {
  const { meter, clock, database } = app;
  const byteSeconds = new Map<string, number>();
  /** The totals up to which each account has been stored. */
  const stored = new Map<string, Spent>();
  let sampledAt = clock.machine.monotonic.now();

  function sampleMemory() {
    const now = clock.machine.monotonic.now();
    for (const [account, bytes] of meter.memory.holders())
      if (isId(account)) byteSeconds.set(account, (byteSeconds.get(account) ?? 0) + (bytes * (now - sampledAt)) / 1000);
    sampledAt = now;
  }

  /** What has been spent since the last call. If storing it fails, it is lost, which only makes a figure too low. */
  function takeSpending() {
    const accounts = [...new Set([...meter.spent().keys(), ...byteSeconds.keys()])].filter(isId);
    const spending = accounts.flatMap((id) => {
      const { processorMs, rowsWritten } = meter.spent().get(id) ?? NOTHING;
      const before = stored.get(id) ?? NOTHING;
      const more = {
        processorMs: Math.max(0, processorMs - before.processorMs),
        rowsWritten: Math.max(0, rowsWritten - before.rowsWritten),
        byteSeconds: byteSeconds.get(id) ?? 0,
      };
      stored.set(id, { processorMs, rowsWritten });
      return more.processorMs + more.rowsWritten + more.byteSeconds > 0 ? { id, ...more } : [];
    });
    byteSeconds.clear();
    return spending;
  }

  async function store() {
    sampleMemory();
    const spending = takeSpending();
    if (spending.length === 0) return;
    const stretch = (period: Period) => {
      const { place, startsAt } = stretchAt(period, clock.now());
      return sql`(${period}::text, ${place}::int, to_timestamp(${startsAt / 1000}))`;
    };
    const added = (column: string) =>
      sql.raw(
        `${column} = excluded.${column} + case when s.starts_at = excluded.starts_at then s.${column} else 0 end`,
      );
    // Rows are locked in order, against deadlocks between servers.
    await database.reserved.execute(sql`
      insert into spending as s (workspace_id, period, place, starts_at, processor_ms, rows_written, byte_seconds)
      select id, stretch.*, "processorMs", "rowsWritten", "byteSeconds"
      from json_to_recordset(${JSON.stringify(spending)}::text::json)
          as more (id uuid, "processorMs" float8, "rowsWritten" float8, "byteSeconds" float8)
        join workspaces w using (id), (values ${stretch('minute')}, ${stretch('day')}) stretch
      where w.deleted_at is null order by 1, 2
      on conflict (workspace_id, period, place) do update
        set starts_at = excluded.starts_at, ${added('processor_ms')}, ${added('rows_written')}, ${added('byte_seconds')}`);
  }

  poll(app, 'the memory in use', SAMPLE_MS, async () => sampleMemory());
  app.alarms.registerLocal('measuring use', STORE_MS, () => store().then(() => null));
}
