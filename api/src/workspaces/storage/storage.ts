import { workspaces } from '@belfry/db';
import { and, gt } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import { NIL } from 'uuid';
import { DAY, MINUTE } from '../../definition/duration';
import { isId } from '../../graphql/input';
import { Refusal } from '../../runtime/errors';
import { poll } from '../../runtime/poll';
import type { Runtime } from '../../runtime/runtime';
import type { WorkspaceFacts } from '../access/access';
import { type Directory, notDeleted } from '../directory';
import { countTry } from '../sign-in/tries';
import { isFull, MEGABYTE, roomUntilNextLevel } from './levels';
import { type Measure, measureStorage, quotaOf } from './measure';
import { refusalText } from './messages';

/** Faster than a workspace can write. A measure is used for as long as its room would last at this rate. */
const BYTES_PER_MS = (200 * MEGABYTE) / 1000;
const LONGEST_USE_MS = 10_000;
const WATCH_MS = 500;
const MEASURED_AT_ONCE = 200;

/** The changes that store what a caller sends, or make runs. Every other change is small. */
const UPLOADS = new Set(['saveJob', 'saveJobs', 'saveScript', 'startRun', 'startBackfill']);
const FREES_SPACE = /^(cancel|delete)/;

export class StorageFull extends Refusal {
  /** Tells this time that the workspace is full from earlier ones. */
  readonly timesFull: number;

  constructor({ bytes, quota, state }: Measure) {
    super('LIMIT_EXCEEDED', refusalText(bytes, quota, state.level === 'RESERVE_SPENT'));
    this.timesFull = state.timesFull;
  }
}

export interface Storage {
  /** Throws `StorageFull` if the workspace is at its quota. */
  requireRoom(workspace: WorkspaceFacts): Promise<void>;
  /** Throws if the workspace has no room for a change, which `action` names as the audit log does. */
  requireRoomFor(workspace: WorkspaceFacts, action: string): Promise<void>;
}

/** Enforces the storage quota, and watches the workspaces that fill up without asking for anything new. */
export function createStorage(app: Runtime, directory: Pick<Directory, 'byId'>): Storage {
  const latest = new LRUCache<string, Measure & { at: number }>({ max: 10_000 });
  const measuring = new Map<string, Promise<unknown>>();

  async function measure(workspaceIds: string[]) {
    for (let from = 0; from < workspaceIds.length; from += MEASURED_AT_ONCE) {
      const at = performance.now();
      const measures = await measureStorage(app, workspaceIds.slice(from, from + MEASURED_AT_ONCE));
      for (const [id, found] of measures) latest.set(id, { ...found, at });
    }
  }

  function surelyHasRoom(workspace: WorkspaceFacts) {
    const known = latest.get(workspace.id);
    if (!workspace.quotas || !known) return !workspace.quotas;
    if (isFull(known.state)) return false;
    const room = roomUntilNextLevel(known.state, known.bytes, quotaOf(workspace));
    return performance.now() - known.at < Math.min(room / BYTES_PER_MS, LONGEST_USE_MS);
  }

  async function requireRoom(workspace: WorkspaceFacts) {
    const { id } = workspace;
    if (surelyHasRoom(workspace)) return;
    if (!measuring.has(id)) {
      measuring.set(
        id,
        measure([id]).finally(() => measuring.delete(id)),
      );
    }
    await measuring.get(id);
    const known = latest.get(id);
    if (known && isFull(known.state)) throw new StorageFull(known);
  }

  /** By account, what it had spent of this server when it was last measured here. */
  const spentThen = new LRUCache<string, number>({ max: 10_000 });

  poll(app, 'stored bytes', WATCH_MS, async () => {
    const active: string[] = [];
    for (const [id, { processorMs, rowsWritten }] of [...app.meter.spent()]) {
      if (spentThen.get(id) === processorMs + rowsWritten || !isId(id)) continue;
      const workspace = await directory.byId(id);
      if (workspace?.quotas && surelyHasRoom(workspace)) continue;
      spentThen.set(id, processorMs + rowsWritten);
      if (workspace?.quotas) active.push(id);
    }
    await measure([...new Set([...active, ...app.suspensions.overflowed()])]);
  });

  app.alarms.register('storage quotas', 5 * MINUTE, async () => {
    for (let after: string | undefined = NIL; after; ) {
      const page: { id: string }[] = await app.database.db
        .select({ id: workspaces.id })
        .from(workspaces)
        .where(and(gt(workspaces.id, after), notDeleted))
        .orderBy(workspaces.id)
        .limit(MEASURED_AT_ONCE);
      await measure(page.map(({ id }) => id));
      after = page[MEASURED_AT_ONCE - 1]?.id;
    }
    return null;
  });

  return {
    requireRoom,
    async requireRoomFor(workspace, action) {
      if (UPLOADS.has(action)) return requireRoom(workspace);
      if (!app.suspensions.hasOverflowed(workspace.id)) return;
      // Each still writes an audit entry, so that their number is all that bounds them.
      const of = `calls of ${action} while this workspace is so far over its storage quota`;
      await countTry(app, { of, most: FREES_SPACE.test(action) ? 10_000 : 100, withinMs: DAY }, workspace.id);
    },
  };
}
