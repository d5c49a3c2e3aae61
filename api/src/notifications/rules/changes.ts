import { isDeepStrictEqual } from 'node:util';
import { afterCommit, alertStates, amongIds, amongNames, jobs, notificationRules, type Transaction } from '@belfry/db';
import { and, eq, isNull, sql } from 'drizzle-orm';
import { v7 } from 'uuid';
import { badInput, conflict, notFound } from '../../runtime/errors';
import { ruleCovers } from '../decide/rule';
import type { JobOccurrence } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import { DEADLINES } from '../notifier/deadlines';
import { jobsWhere, lockNotifier } from '../notifier/load';
import type { NotifierTransaction } from '../notifier/locked';
import { reconsider } from '../notifier/reminders';
import { SURVEY } from '../notifier/survey';
import { checkRule } from './check';
import { checkDestinations, checkRuleCounts } from './room';
import type { NotificationRuleInput } from './rule.type';
import { withdraw, withdrawOutdated } from './withdraw';

export type RuleRow = typeof notificationRules.$inferSelect;

const own = (workspaceId: string) => eq(notificationRules.workspaceId, workspaceId);

export const rulesNamed = (tx: Transaction, workspaceId: string, names: string[]) =>
  tx
    .select()
    .from(notificationRules)
    .where(and(own(workspaceId), amongNames(notificationRules.name, names)));

export async function ruleNamed(tx: Transaction, workspaceId: string, name: string): Promise<RuleRow> {
  const [rule] = await rulesNamed(tx, workspaceId, [name]);
  if (!rule) throw notFound('rule', name);
  return rule;
}

async function findJob(tx: Transaction, workspaceId: string, name: string) {
  const [job] = await jobsWhere(tx, workspaceId, and(eq(jobs.name, name), isNull(jobs.deletedAt)));
  return job;
}

export async function jobNamed(tx: Transaction, workspaceId: string, name: string) {
  const job = await findJob(tx, workspaceId, name);
  if (!job) throw notFound('job', name);
  return job;
}

/** The rule and the job, or a refusal if the one does not cover the other. */
export async function ruleAndJob(tx: Transaction, workspaceId: string, ruleName: string, jobName: string) {
  const [rule, job] = await Promise.all([ruleNamed(tx, workspaceId, ruleName), jobNamed(tx, workspaceId, jobName)]);
  if (!ruleCovers(rule, job.id))
    throw badInput({ path: 'job', message: `The rule "${rule.name}" does not cover this job.` });
  return { rule, job };
}

/** Refuses a name that is not one of the rule's actions. */
export function checkActionNames(rule: RuleRow, names: readonly string[], pathOf: (index: number) => string) {
  const known = rule.actions.map(({ name }) => name);
  const issues = names.flatMap((name, index) =>
    known.includes(name)
      ? []
      : { path: pathOf(index), message: `The rule has no action "${name}". It has ${known.join(', ')}.` },
  );
  if (issues.length > 0) throw badInput(issues);
}

/** The input as a rule, which keeps the id of the saved rule of that name. */
export async function draftOf(
  app: Pick<DeliveryApp, 'delivery'>,
  tx: Transaction,
  workspaceId: string,
  input: NotificationRuleInput,
) {
  const [[saved], job, destinations] = await Promise.all([
    rulesNamed(tx, workspaceId, [input.name.trim()]),
    input.job ? findJob(tx, workspaceId, input.job) : undefined,
    app.delivery.destinations(tx, workspaceId),
  ]);
  const fields = checkRule(input, job?.id ?? null, destinations);
  return { saved, draft: { ...fields, id: saved?.id ?? v7(), enabled: input.enabled ?? saved?.enabled ?? true } };
}

/** Closes the rules' incidents and deletes their alert states, for every job but `spared`. */
async function retire(
  { tx, workspaceId, notify }: NotifierTransaction,
  ruleIds: string[],
  reason: string,
  spared?: string,
) {
  const affected = await tx
    .selectDistinct({ jobId: alertStates.jobId, ruleId: alertStates.ruleId })
    .from(alertStates)
    .where(and(eq(alertStates.workspaceId, workspaceId), amongIds(alertStates.ruleId, ruleIds)));
  const items = affected
    .filter(({ jobId }) => jobId !== spared)
    .map(({ jobId, ruleId }): JobOccurrence => ({ jobId, occurrence: { type: 'retired', ruleId, reason } }));
  if (items.length > 0) await notify(items);
}

type Draft = Awaited<ReturnType<typeof draftOf>>['draft'];

/** Incidents, throttles and acknowledgements stay, wherever the rule still applies. */
export async function putRule(
  app: DeliveryApp,
  locked: NotifierTransaction,
  saved: RuleRow | undefined,
  draft: Draft & { version: number },
) {
  const { tx, workspaceId } = locked;
  const now = app.clock.now();
  if (saved) await withdrawOutdated(app, locked, saved, draft);
  const retyped = saved !== undefined && saved.type !== draft.type;
  if (saved && (retyped || (draft.jobId !== null && draft.jobId !== saved.jobId))) {
    const spared = retyped ? undefined : (draft.jobId ?? undefined);
    await retire(locked, [saved.id], 'The rule was changed, and no longer applies.', spared);
  }
  const hasDeadlines = draft.enabled && draft.dueBy !== null;
  // A deadline that passed before the rule had it is not reported.
  const checkedAt = saved?.dueBy === draft.dueBy ? (saved.checkedAt ?? now) : now;
  const rule: RuleRow = {
    ...draft,
    workspaceId,
    checkedAt: hasDeadlines ? checkedAt : null,
    checkAt: hasDeadlines ? now : null,
    createdAt: saved?.createdAt ?? now,
    updatedAt: now,
  };
  await tx
    .insert(notificationRules)
    .values(rule)
    .onConflictDoUpdate({ target: [notificationRules.workspaceId, notificationRules.id], set: rule });
  const isNewHere = !saved || saved.jobId !== rule.jobId;
  if (isNewHere) await checkRuleCounts(tx, workspaceId, rule.jobId);
  if (isNewHere || !isDeepStrictEqual(saved.actions, rule.actions))
    await checkDestinations(tx, workspaceId, rule.jobId);
  if (saved) await reconsider(app, locked, rule.id);
  if (hasDeadlines) afterCommit(locked.tx, () => app.alarms.wake(DEADLINES, now));
  if (rule.type === 'BUSY' || rule.type === 'UNCOMPLETED') afterCommit(locked.tx, () => app.alarms.wake(SURVEY, now));
  return rule;
}

export async function deleteRules(app: DeliveryApp, locked: NotifierTransaction, names: string[]) {
  const { tx, workspaceId } = locked;
  const rules = await rulesNamed(tx, workspaceId, names);
  const found = new Set(rules.map(({ name }) => name));
  const missing = names.find((name) => !found.has(name));
  if (missing !== undefined) throw notFound('rule', missing);
  const ids = rules.map(({ id }) => id);
  await withdraw(app, locked, ids, 'The rule was deleted before it was delivered.');
  await retire(locked, ids, 'The rule was deleted.');
  await tx.delete(notificationRules).where(and(own(workspaceId), amongIds(notificationRules.id, ids)));
  return ids.length;
}

/** Takes the lock itself, so that no rule that names the target is saved meanwhile. */
export async function refuseIfUsed(
  tx: Transaction,
  workspaceId: string,
  { kind, name }: { kind: 'channel' | 'topic'; name: string },
) {
  await lockNotifier(tx, workspaceId);
  const users = await tx
    .select({ name: notificationRules.name })
    .from(notificationRules)
    .where(
      and(own(workspaceId), sql`${notificationRules.actions} @> ${JSON.stringify([{ [kind]: name }])}::text::jsonb`),
    )
    .orderBy(notificationRules.name)
    .limit(10);
  if (users.length > 0)
    throw conflict(
      `The ${kind} "${name}" is used by these rules: ${users.map((rule) => rule.name).join(', ')}. Change them first.`,
    );
}
