import { logChunks } from '@belfry/db';
import { Counter } from 'prom-client';
import { topic } from '../../events/topic';
import { isTransient } from '../../runtime/errors';
import { paced } from '../../runtime/pace';
import type { WorkspacesApp } from '../../workspaces/feature';
import type { WithRetries } from '../retries';

/** The signal, with the run's id, that a log has grown. */
export const LOG_GREW = topic<string>('log');
const GATHER_MS = 100;
/** A statement may pass these by one log's rows. */
const BATCH = { bytes: 512 * 1024, rows: 200 };
/** About what it takes to send, compress and write text. */
const BYTES_PER_MS = 32 * 1024;

export type LogRow = typeof logChunks.$inferInsert;

/** Rows of one log, which are stored all or none. */
interface Insert {
  rows: LogRow[];
  stored(): void;
  failed(error: unknown): void;
}

const sizeOf = (rows: LogRow[]) => rows.reduce((sum, row) => sum + row.size, 0);

/** Stores the rows of all logs in shared statements. The workspace that has spent least goes first. */
export function createLogInserter({ database, meter, metrics, signals }: WorkspacesApp, withRetries: WithRetries) {
  const counter = new Counter({ name: 'belfry_log_bytes_total', help: 'Bytes of log stored.', registers: [metrics] });
  const waiting = new Map<string, Insert[]>();

  function takeBatch(): Insert[] {
    const batch: Insert[] = [];
    const room = { ...BATCH };
    for (const [workspaceId, inserts] of [...waiting].sort(([a], [b]) => meter.loadOf(a) - meter.loadOf(b))) {
      while (room.bytes > 0 && room.rows > 0) {
        const insert = inserts.shift();
        if (!insert) break;
        const size = sizeOf(insert.rows);
        room.bytes -= size;
        room.rows -= insert.rows.length;
        meter.charge(workspaceId, { rowsWritten: insert.rows.length, processorMs: size / BYTES_PER_MS });
        batch.push(insert);
      }
      if (inserts.length === 0) waiting.delete(workspaceId);
    }
    return batch;
  }

  async function store(batch: Insert[]) {
    const rows = batch.flatMap((insert) => insert.rows);
    if (rows.length > 0) await database.db.insert(logChunks).values(rows).onConflictDoNothing();
    counter.inc(sizeOf(rows));
    for (const runId of new Set(rows.map((row) => row.runId))) signals.send(LOG_GREW, runId);
    for (const insert of batch) insert.stored();
  }

  const batches = paced(GATHER_MS, async () => {
    const batch = takeBatch();
    // A database outage is waited out, since no single log is to blame.
    const isStored = await withRetries(() =>
      store(batch).then(
        () => true,
        (error) => isTransient(error) && Promise.reject(error),
      ),
    ).catch(() => false);
    // Each is then tried by itself, so that a bad one delays no other.
    if (!isStored) for (const one of batch) withRetries(() => store([one]), { mayGiveUp: true }).catch(one.failed);
    if (waiting.size > 0) batches.poke(true);
  });

  return {
    /** Rejects if the rows can never be stored. Emptying the list withdraws them, unless they are on their way. */
    insert: (workspaceId: string, rows: LogRow[], isUrgent: boolean) =>
      new Promise<void>((stored, failed) => {
        const insert = { rows, stored, failed };
        if (!waiting.get(workspaceId)?.push(insert)) waiting.set(workspaceId, [insert]);
        batches.poke(isUrgent);
      }),
    /** Stores what is waiting without gathering more. */
    hurry: () => void (waiting.size > 0 && batches.poke(true)),
  };
}
