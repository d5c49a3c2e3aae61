import { type Actor, auditEntries, type Queryable } from '@belfry/db';
import { v7 } from 'uuid';
import type { AuditNote } from './targets';

export const SYSTEM: Actor = { kind: 'system', id: 'belfry', name: 'Belfry' };

/** An entry is written before its target's name has been checked, and has to fit in an index whatever that name is. */
const LONGEST_TARGET = 600;
const LONGEST_REASON = 4000;

const cut = (text: string, length: number) => text.slice(0, length).toWellFormed();

export async function writeAudit(tx: Queryable, workspaceId: string, actor: Actor, at: number, note: AuditNote) {
  const [target, reason] = [cut(note.target, LONGEST_TARGET), note.reason && cut(note.reason, LONGEST_REASON)];
  await tx.insert(auditEntries).values({ ...note, target, reason, workspaceId, id: v7(), at, actor });
}
