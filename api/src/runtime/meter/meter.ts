import { createAccounts } from './accounts';
import { createShares } from './shares';
import { createSlices } from './slices';

/** For what workspaces' work holds at one time: requests, replies, outputs and answers, as they are once parsed. */
const MEMORY_BYTES = 256 * 1024 * 1024;
/** Of the background pool's ten. A transaction may need a second connection, so they must never hold the whole pool. */
const BACKGROUND_CONNECTIONS = 6;

/**
 * Accounts for what each workspace spends of this server, and shares the server by it. See README.md. An account's name is
 * a workspace's id, or stands for a caller who is in none.
 */
export function createMeter(elapsedMs = () => performance.now()) {
  const accounts = createAccounts(elapsedMs);
  return {
    ...accounts,
    ...createSlices(accounts, elapsedMs),
    memory: createShares(MEMORY_BYTES, accounts),
    connections: createShares(BACKGROUND_CONNECTIONS, accounts),
  };
}

export type Meter = ReturnType<typeof createMeter>;
