import { amongIds, epochMs, incidents, notificationRules, type Transaction } from '@belfry/db';
import { and, eq, sql } from 'drizzle-orm';
import { isId } from '../../graphql/input';
import { groupBy, groupsInOrder, inOrder } from '../../runtime/by-key';
import type { Meter } from '../../runtime/meter/meter';
import { createPacer } from '../../runtime/meter/pacer';
import type { Access } from '../../workspaces/access/access';
import { can } from '../channels/catalogue';
import { type AlertState, ackOf, ackStateOf, routeStateOf } from '../decide/alert-state';
import { mainRoute } from '../decide/routes';
import type { Rule } from '../decide/types';
import { alertStatesReader } from '../notifier/by-job';
import type { ActionStatus, IncidentEntry } from './incident.type';

const ENTRIES_SHOWN = 200;

export async function findIncident(tx: Transaction, workspaceId: string, id: string) {
  const [incident] = isId(id)
    ? await tx
        .select()
        .from(incidents)
        .where(and(eq(incidents.workspaceId, workspaceId), eq(incidents.id, id)))
    : [];
  return incident ?? null;
}

export async function incidentsById(tx: Transaction, ids: readonly string[], { workspace }: Access) {
  const rows = await tx
    .select()
    .from(incidents)
    .where(and(eq(incidents.workspaceId, workspace.id), amongIds(incidents.id, ids)));
  return inOrder(ids, rows, (incident) => incident.id);
}

export async function rulesById(tx: Transaction, ids: readonly string[], { workspace }: Pick<Access, 'workspace'>) {
  const rows = await tx
    .select()
    .from(notificationRules)
    .where(and(eq(notificationRules.workspaceId, workspace.id), amongIds(notificationRules.id, ids)));
  return inOrder(ids, rows, (rule) => rule.id);
}

/** What `alertStatesOf` is asked by. */
export const ruleOnJob = (ruleId: string, jobId: string) => `${ruleId} ${jobId}`;

/** For each `ruleOnJob`, its alert states, with only those announcements that `statusesOf` reads. */
export async function alertStatesOf(meter: Meter, tx: Transaction, workspaceId: string, keys: readonly string[]) {
  const pacer = createPacer(meter, workspaceId, tx);
  const asked = groupBy(keys, (key) => key.split(' ')[1] ?? '');
  const ruleIds = keys.map((key) => key.split(' ')[0] ?? '');
  const reader = alertStatesReader(tx, pacer, workspaceId, asked.keys(), ruleIds);
  const found: AlertState[][] = keys.map(() => []);
  const byKey = new Map(keys.map((key, index) => [key, found[index]]));
  for (const jobId of asked.keys())
    await pacer.map(await reader.take(jobId), ({ incident, ...alertState }) => {
      const announcements =
        incident?.announcements.filter(({ destination }) => can(destination.medium, 'archivesFailures')) ?? [];
      byKey
        .get(ruleOnJob(alertState.ruleId, jobId))
        ?.push({ ...alertState, incident: incident && { ...incident, announcements } });
    });
  return found;
}

/** Oldest first. Of a long timeline, its opening and its latest lines. */
export async function entriesByIncident(tx: Transaction, ids: readonly string[], { workspace }: Access) {
  const own = sql`incident_entries where workspace_id = ${workspace.id} and incident_id = wanted`;
  const rows = await tx.execute<Pick<IncidentEntry, keyof IncidentEntry> & { wanted: string }>(sql`
    select wanted, id, ${epochMs('at')} as at, kind, text, run_id as "runId", by
    from unnest(${sql.param([...new Set(ids)])}::uuid[]) as wanted, lateral (
      (select * from ${own} order by id limit 1) union (select * from ${own} order by id desc limit ${ENTRIES_SHOWN})) entry
    order by entry.at, id`);
  return groupsInOrder(ids, rows, (row) => row.wanted);
}

export const statusesOf = (rule: Rule, alertState: AlertState | undefined, now: number): ActionStatus[] =>
  rule.actions.map(({ name, everyFailure }) => {
    const told = alertState?.incident?.announcements.filter(({ route }) => route === mainRoute(name)) ?? [];
    const state = routeStateOf(alertState, mainRoute(name));
    const ack = ackOf(state, now);
    return {
      ...state,
      action: name,
      everyFailure: everyFailure ?? told.some(({ destination }) => can(destination.medium, 'archivesFailures')),
      ackState: ackStateOf(state, now),
      acknowledgedBy: ack?.by ?? null,
      acknowledgedUntil: ack?.until ?? null,
    };
  });
