import type { Transaction } from '@belfry/db';
import type { Access } from '../../workspaces/access/access';
import type { AuditNote } from '../../workspaces/changes/targets';
import type { Item } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import { lockNotifier } from './desk';
import { type Notified, notify } from './notify';

/** A transaction that holds its workspace's notifier. */
export interface Locked {
  tx: Transaction;
  workspaceId: string;
  notify(items: Item[]): Promise<Notified>;
  afterCommit(action: () => void): void;
}

/** Runs `work` inside the transaction that `begin` opens, and then what it left for after the commit. */
export async function locked<T>(
  app: DeliveryApp,
  workspaceId: string,
  begin: (work: (tx: Transaction) => Promise<T>) => Promise<T>,
  work: (locked: Locked) => Promise<T>,
): Promise<T> {
  const actions: (() => void)[] = [];
  const result = await begin(async (tx) => {
    await lockNotifier(tx, workspaceId);
    return work({
      tx,
      workspaceId,
      afterCommit: (action) => actions.push(action),
      async notify(items) {
        const notified = await notify(app, tx, workspaceId, items);
        actions.push(notified.afterCommit);
        return notified;
      },
    });
  });
  for (const action of actions) action();
  return result;
}

/** A caller's audited change. */
export const change = <T>(app: DeliveryApp, access: Access, note: AuditNote, work: (locked: Locked) => Promise<T>) =>
  locked<T>(app, access.workspace.id, (inside) => access.change(note, inside), work);
