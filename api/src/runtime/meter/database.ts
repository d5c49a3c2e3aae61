import { CALLERS_CONNECTIONS, type Database, onRowsWritten, type Transaction } from '@belfry/db';
import type { Meter } from './meter';
import { createShares } from './shares';

/** As long as the pool itself lets a statement wait. */
const PATIENCE_MS = 10_000;

const waitedTooLong = () => Object.assign(new Error('No connection came free in time.'), { code: 'QUEUE_TIMEOUT' });

/**
 * The same database, where workspaces share the callers' connections, are charged for the rows that they write, and go on
 * with a result in a slice of their own.
 */
export function meteredDatabase(database: Database, meter: Meter): Database {
  const connections = createShares(CALLERS_CONNECTIONS, meter);
  return {
    ...database,
    async inWorkspace(workspaceId, work, mode, signal) {
      const deadline = performance.now() + PATIENCE_MS;
      function charged(tx: Transaction) {
        onRowsWritten(tx, (rowsWritten) => meter.charge(workspaceId, { rowsWritten }));
        return work(tx);
      }
      const result = await connections.hold(workspaceId, 1, () => {
        signal?.throwIfAborted();
        if (performance.now() > deadline) throw waitedTooLong();
        return database.inWorkspace(workspaceId, mode === 'read only' ? work : charged, mode, signal);
      });
      await meter.slice(workspaceId);
      return result;
    },
  };
}
