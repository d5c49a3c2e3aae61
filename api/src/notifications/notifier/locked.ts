import type { Transaction } from '@belfry/db';
import type { Access } from '../../workspaces/access/access';
import type { AuditNote } from '../../workspaces/changes/targets';
import type { JobOccurrence } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import { lockNotifier } from './load';
import { type Notified, notify } from './notify';

/** A transaction that holds `lockNotifier` for its workspace. */
export interface NotifierTransaction {
  tx: Transaction;
  workspaceId: string;
  notify(items: JobOccurrence[]): Promise<Notified>;
}

/** Takes the notifier's lock for the rest of the transaction. */
export async function lock(app: DeliveryApp, tx: Transaction, workspaceId: string): Promise<NotifierTransaction> {
  await lockNotifier(tx, workspaceId);
  return { tx, workspaceId, notify: (items) => notify(app, tx, workspaceId, items) };
}

/** A caller's audited change, under the notifier's lock. */
export const change = <T>(
  app: DeliveryApp,
  access: Access,
  note: AuditNote,
  work: (locked: NotifierTransaction) => Promise<T>,
) => access.change(note, async (tx) => work(await lock(app, tx, access.workspace.id)));
