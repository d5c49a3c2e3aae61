import type { storageStates } from '@belfry/db';

export const MEGABYTE = 1024 * 1024;

export type StorageState = Omit<typeof storageStates.$inferSelect, 'workspaceId'>;

export const NEVER_FULL: StorageState = { level: 'ROOM', timesFull: 0, fullAt: 0 };

const WARN_FROM = 0.8;
/** Lower, so that a workspace which hovers around the mark is warned once. */
const WARN_AGAIN_BELOW = 0.7;

export const isFull = ({ level }: StorageState) => level === 'FULL' || level === 'RESERVE_SPENT';

/** What the work that a workspace has accepted may still store once it is full. */
const reserveOf = (quota: number) => Math.max(quota / 4, 100 * MEGABYTE);

/** The state of a workspace that now stores `bytes`. It is `before` itself unless the level changes. */
export function stateAt(before: StorageState, bytes: number, quota: number): StorageState {
  const at = (level: StorageState['level']) => (level === before.level ? before : { ...before, level });
  if (bytes < quota) {
    return at(bytes < quota * (before.level === 'ROOM' ? WARN_FROM : WARN_AGAIN_BELOW) ? 'ROOM' : 'NEARLY_FULL');
  }
  if (!isFull(before)) return { level: 'FULL', timesFull: before.timesFull + 1, fullAt: bytes };
  return bytes < Math.max(quota, before.fullAt) + reserveOf(quota) ? before : at('RESERVE_SPENT');
}

/** How much more it can store before its admins must be told of it. */
export const roomUntilNextLevel = ({ level }: StorageState, bytes: number, quota: number) =>
  quota * (level === 'ROOM' ? WARN_FROM : 1) - bytes;
