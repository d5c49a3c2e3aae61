import type { Trouble } from '../../runtime/supervisor';
import { isFull, MEGABYTE, type StorageState } from './levels';

const megabytes = (bytes: number) => `${(bytes / MEGABYTE).toLocaleString('en-US', { maximumFractionDigits: 1 })} MB`;

const REMEDY =
  "An admin can delete history or shorten its retention in the workspace's settings, and the administrator can raise the quota.";

const stores = (bytes: number, quota: number) =>
  `This workspace stores ${megabytes(bytes)}, and its storage quota is ${megabytes(quota)}.`;

const HELD = 'Its runs, schedules and alerts are on hold, and its logs are cut short, until it is under its quota.';
const REFUSED = 'New runs and uploads are refused until it has room.';

export const refusalText = (bytes: number, quota: number, isOnHold: boolean) =>
  `${stores(bytes, quota)} ${isOnHold ? HELD : REFUSED} ${REMEDY}`;

/** Whom to tell what, when a workspace's level changes. Only a change for the worse is news. */
export function troublesOf(
  { id: workspaceId, slug }: { id: string; slug: string },
  [before, after]: [StorageState, StorageState],
  bytes: number,
  quota: number,
): Trouble[] {
  if (after.level === 'NEARLY_FULL' && before.level === 'ROOM') {
    const message = `${stores(bytes, quota)} Once it is full, new runs and uploads will be refused. ${REMEDY}`;
    return [{ workspaceId, about: 'storage that is nearly full', message }];
  }
  if (after.level === 'RESERVE_SPENT') {
    return [
      { workspaceId, about: 'storage that has overflowed', message: refusalText(bytes, quota, true) },
      { about: `the storage of "${slug}"`, message: `The workspace "${slug}" has spent its storage reserve. ${HELD}` },
    ];
  }
  return isFull(after)
    ? [{ workspaceId, about: 'storage that is full', message: refusalText(bytes, quota, false) }]
    : [];
}
