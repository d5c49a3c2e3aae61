import type postgres from 'postgres';
import type { Claim } from '../dispatch/dispatcher';
import { type Applied, apply } from './apply';
import { type Budget, createBudget } from './budget';
import { load, loadRuns, type Parts } from './load';
import { lock, needsLocks } from './lock';
import type { Batch } from './requests';
import type { CommitId } from './statement';
import { checkReads, write } from './write';

/** How a round ended. It has `applied` once it has changed runs in memory, and its `claims` hold workers' slots. */
export type Round = { claims: Claim[]; budget: Budget } & (
  | { failed: false; applied: Applied }
  | { failed: true; applied?: Applied; error: unknown }
);

/**
 * One try at committing a batch: load, lock, apply, write. Most rounds need no lock, and are then one statement that
 * versions guard. A `replay` follows a conflict, and locks all that it touches.
 */
export async function playRound(
  parts: Parts,
  connection: postgres.Sql,
  id: CommitId,
  batch: Batch,
  replay: boolean,
): Promise<Round> {
  const claims: Claim[] = [];
  const budget = createBudget(parts.app.meter, batch.apart ? batch.shares[0]?.workspaceId : undefined);
  let applied: Applied | undefined;
  try {
    const plan = await load(parts, connection, batch, claims, budget);
    if (replay || needsLocks(plan)) {
      applied = await connection.begin(async (tx) => {
        budget.enterTransaction(() => tx`select`);
        applied = await apply(parts, await lock(parts, tx, plan, claims, replay), claims);
        await write(parts, tx, id, applied);
        return applied;
      });
    } else {
      const runs = await loadRuns(parts, connection, plan, claims);
      applied = await apply(parts, { plan, runs }, claims);
      await checkReads(connection, applied);
      await write(parts, connection, id, applied);
    }
    return { failed: false, applied, claims, budget };
  } catch (error) {
    return { failed: true, applied, claims, budget, error };
  }
}
