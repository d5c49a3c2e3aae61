import { amongIds, amongNames, records } from '@belfry/db';
import { and, eq, gt, inArray, isNotNull, ne, or, type SQL, sql } from 'drizzle-orm';
import { NIL } from 'uuid';
import { typesThat } from '../channels/catalogue';
import { isCounted } from '../decide/delivered';
import type { JobOccurrence, Rule } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import { recordEvents } from '../delivery/write';
import type { NotifierTransaction } from '../notifier/locked';

const AT_ONCE = 1000;
/** Events are written under a lock that the workspace's runs need, so subscribers hear of only so many. */
const MOST_ANNOUNCED = 10_000;

/** Without these, the alert that a service has already opened would stay open. */
const isFollowUp = sql`(${inArray(records.medium, typesThat('keepsAlertsOpen'))} and kind in ('ACKNOWLEDGEMENT', 'RECOVERY'))`;

/**
 * A message stays if another rule's was GROUPED under it, unless it reports an open incident. In that case the other rule
 * finds that its message reached nobody, and sends its own.
 */
const servesAnotherRule = (ruleIds: string[]) => sql`(outcome is distinct from 'FAILURE' and exists (
  select from records grouped join notification_rules other
    on other.workspace_id = grouped.workspace_id and other.id = grouped.rule_id
  where grouped.workspace_id = records.workspace_id and grouped.created_at = records.created_at
    and grouped.job_id = records.job_id and grouped.address = records.address and grouped.status = 'GROUPED'
    and other.enabled and other.id <> all(${sql.param(ruleIds)}::uuid[])))`;

/**
 * Takes the rules' undelivered messages out of the outbox, or those of them that match `which`. They stop counting
 * towards any limit. Call it before the rules are changed.
 */
export async function withdraw(
  app: DeliveryApp,
  locked: NotifierTransaction,
  ruleIds: string[],
  reason: string,
  which?: SQL,
) {
  const { tx, workspaceId } = locked;
  const at = app.clock.now();
  const own = eq(records.workspaceId, workspaceId);
  const { id, kind, createdAt, manual, ruleId, actionName, jobId, incidentId, address, medium, status, userId } =
    records;
  for (let count = 0, last: string = NIL; ; count += AT_ONCE) {
    const isWithdrawn = sql`${status} = 'PENDING' and not ${isFollowUp} and not ${servesAnotherRule(ruleIds)}`;
    const page = await tx
      .select({ id })
      .from(records)
      .where(and(own, gt(id, last), amongIds(ruleId, ruleIds), isWithdrawn, which))
      .orderBy(id)
      .limit(AT_ONCE);
    if (page.length === 0) return;
    const withdrawn = await tx
      .update(records)
      .set({ status: 'SUPPRESSED', reason, dueAt: null, content: null })
      .where(
        and(
          own,
          isNotNull(records.dueAt),
          amongIds(
            id,
            page.map((row) => row.id),
          ),
        ),
      )
      .returning({
        id,
        kind,
        createdAt,
        manual,
        ruleId,
        actionName,
        jobId,
        incidentId,
        address,
        medium,
        status,
        userId,
      });
    if (count < MOST_ANNOUNCED) app.events.append(tx, workspaceId, recordEvents(withdrawn, at));
    app.delivery.wake(
      tx,
      withdrawn.map((row) => ({ ...row, workspaceId })),
    );
    const items = withdrawn.flatMap((row): JobOccurrence[] => {
      const record = { ...row, status: 'WITHDRAWN' as const, reason, at };
      return row.jobId && isCounted(record) ? [{ jobId: row.jobId, occurrence: { type: 'delivered', record } }] : [];
    });
    if (items.length > 0) await locked.notify(items);
    if (page.length < AT_ONCE) return;
    last = page.at(-1)?.id ?? last;
  }
}

/** Withdraws the undelivered messages that the rule, as edited, would not have sent. */
export async function withdrawOutdated(app: DeliveryApp, locked: NotifierTransaction, saved: Rule, edited: Rule) {
  const { id } = saved;
  if (saved.enabled && !edited.enabled)
    return withdraw(app, locked, [id], 'The rule was switched off before it was delivered.');
  const reason = 'The rule was changed before it was delivered, and no longer sends it.';
  if (saved.type !== edited.type) return withdraw(app, locked, [id], reason);
  const removed = saved.actions.filter(
    (old) =>
      !edited.actions.some((now) => now.name === old.name && now.channel === old.channel && now.topic === old.topic),
  );
  const ofRemovedAction = amongNames(
    records.actionName,
    removed.map(({ name }) => name),
  );
  const ofAnotherJob = edited.jobId === null ? undefined : ne(records.jobId, edited.jobId);
  return withdraw(app, locked, [id], reason, or(ofRemovedAction, ofAnotherJob));
}
