import {
  afterCommit,
  alertStates,
  auditEntries,
  backfills,
  definitions,
  incidentEntries,
  incidents,
  invitations,
  jobs,
  lastCommits,
  mergeClosedWriters,
  occurrences,
  records,
  runs,
  sessions,
  silences,
  type Transaction,
  tokens,
  tries,
  upstreamSuccesses,
  verifications,
  workspaces,
} from '@belfry/db';
import { and, eq, inArray, isNotNull, isNull, lt, ne, not, sql } from 'drizzle-orm';
import { DAY, HOUR } from '../definition/duration';
import type { EventsApp } from '../events/feature';
import { workspaceChangedKey } from '../workspaces/changes/changes';
import { WORKSPACE_CHANGED } from '../workspaces/changes/topics';
import { notDeleted } from '../workspaces/directory';
import { type Cleanup, scheduleCleanups, type WantedCleanup } from './cleanups';
import { trustedTime } from './clock/rules';
import { anyRow, type Deleter, deleteAll, deleteOld, inWorkspace, oldIds, type RetentionScope } from './expiry';
import { deleteOldEvents } from './old-events';
import { deleteOldRuns } from './old-runs';
import { deleteOldDefinitions, deleteOldScriptVersions } from './old-versions';

const RETENTION = 'retention';
/** The default, and the longest that a workspace may choose. */
export const HISTORY_DAYS = 90;

/** Keeps what was sent for an open incident, since those records say whom to tell when it closes. */
const deleteOldRecords = (scope: RetentionScope) =>
  deleteOld(
    scope,
    records,
    records.createdAt,
    ne(records.status, 'PENDING'),
    not(
      anyRow(
        incidents,
        scope,
        eq(records.status, 'SENT'),
        eq(incidents.id, records.incidentId),
        isNull(incidents.closedAt),
      ),
    ),
  );

async function* deleteOldIncidents(scope: RetentionScope): Cleanup {
  for await (const ids of oldIds(scope, incidents, incidents.openedAt)) {
    const expired = inWorkspace(incidents, scope, inArray(incidents.id, ids), lt(incidents.closedAt, scope.cutoff));
    const ofExpired = inArray(
      incidentEntries.incidentId,
      scope.db.select({ id: incidents.id }).from(incidents).where(expired),
    );
    yield* deleteAll(scope, incidentEntries, inWorkspace(incidentEntries, scope, ofExpired));
    yield* deleteAll(scope, incidents, expired);
  }
}

/** Deletes old incidents and runs, and then the backfills, versions and deleted jobs that only they referred to. */
async function* deleteOldHistory(scope: RetentionScope): Cleanup {
  const { cutoff } = scope;
  yield* deleteOldIncidents(scope);
  yield* deleteOldRuns(scope);
  const hasRuns = anyRow(runs, scope, eq(runs.backfillId, backfills.id));
  yield* deleteOld(scope, backfills, backfills.createdAt, isNotNull(backfills.filledAt), not(hasRuns));
  yield* deleteOldDefinitions(scope);
  yield* deleteOldScriptVersions(scope);
  const isDefined = anyRow(definitions, scope, eq(definitions.jobId, jobs.id));
  const hasIncidents = anyRow(incidents, scope, eq(incidents.jobId, jobs.id));
  yield* deleteAll(
    scope,
    jobs,
    inWorkspace(jobs, scope, lt(jobs.deletedAt, cutoff), not(isDefined), not(hasIncidents)),
  );
  for (const table of [alertStates, upstreamSuccesses]) {
    yield* deleteAll(scope, table, inWorkspace(table, scope, not(anyRow(jobs, scope, eq(jobs.id, table.jobId)))));
  }
  yield* deleteAll(scope, silences, inWorkspace(silences, scope, lt(silences.endsAt, cutoff)));
}

async function* deleteExpired(scope: RetentionScope): Cleanup {
  const { cutoff } = scope;
  const forgotten = [ne(alertStates.subject, ''), not(alertStates.unsettled), lt(alertStates.updatedAt, cutoff)];
  yield* deleteAll(scope, alertStates, inWorkspace(alertStates, scope, ...forgotten));
  for (const table of [tokens, invitations])
    yield* deleteAll(scope, table, inWorkspace(table, scope, lt(table.expiresAt, cutoff)));
}

async function* deleteExpiredOfInstance(deleter: Deleter, now: number): Cleanup {
  while (await mergeClosedWriters(deleter.db)) yield 0;
  yield* deleteAll(deleter, tries, lt(tries.expiresAt, now));
  // better-auth stamps these with the machine's time, not with Belfry's clock.
  for (const table of [sessions, verifications]) yield* deleteAll(deleter, table, lt(table.expiresAt, sql`now()`));
  yield* deleteAll(deleter, lastCommits, lt(lastCommits.at, sql`now() - interval '30 days'`));
}

interface Policy {
  days: number;
  /** Whether a workspace's admin may have it deleted sooner. */
  isHistory: boolean;
  deleteOlder(scope: RetentionScope): Cleanup;
}

export function scheduleRetention(app: EventsApp) {
  const { db } = app.database;
  const policies: Policy[] = [
    { days: HISTORY_DAYS, isHistory: true, deleteOlder: deleteOldHistory },
    { days: 1, isHistory: true, deleteOlder: (scope) => deleteOldEvents(scope, app.events.consumerNames()) },
    { days: 30, isHistory: true, deleteOlder: deleteOldRecords },
    // A backtest looks back 30 days, and needs what led up to them.
    { days: 31, isHistory: true, deleteOlder: (scope) => deleteOld(scope, occurrences, occurrences.at) },
    { days: 30, isHistory: false, deleteOlder: deleteExpired },
    { days: 365, isHistory: false, deleteOlder: (scope) => deleteOld(scope, auditEntries, auditEntries.at) },
  ];

  async function hourly(now: number): Promise<WantedCleanup[]> {
    const all = await db
      .select({ id: workspaces.id, createdAt: workspaces.createdAt, retentionDays: workspaces.retentionDays })
      .from(workspaces)
      .where(notDeleted);
    const ofWorkspaces = all.flatMap(({ id: workspaceId, createdAt, retentionDays }) =>
      policies.flatMap(({ days, isHistory, deleteOlder }, index): WantedCleanup[] => {
        const kept = isHistory ? Math.min(days, retentionDays ?? days) : days;
        const cutoff = trustedTime(app.clock.jumps, now) - kept * DAY;
        const start = (rows: number) => deleteOlder({ db, rows, workspaceId, cutoff });
        return createdAt < cutoff ? [{ account: workspaceId, part: String(index), start }] : [];
      }),
    );
    const start = (rows: number) => deleteExpiredOfInstance({ db, rows }, now);
    return [{ account: 'instance', part: '', start }, ...ofWorkspaces];
  }

  /** Deletes what an admin has asked for, and whatever more they ask for meanwhile. */
  async function* deleteAsAsked(workspaceId: string, rows: number): Cleanup {
    const own = eq(workspaces.id, workspaceId);
    for (;;) {
      const [{ deleteBefore = null } = {}] = await db.select().from(workspaces).where(own);
      if (deleteBefore === null) return;
      // It lies in the future if the clock has gone back since.
      const cutoff = Math.min(deleteBefore, app.clock.now() + 1);
      for (const { isHistory, deleteOlder } of policies) {
        if (isHistory) yield* deleteOlder({ db, rows, workspaceId, cutoff });
      }
      await db
        .update(workspaces)
        .set({ deleteBefore: null })
        .where(and(own, eq(workspaces.deleteBefore, deleteBefore)));
      app.signals.send(WORKSPACE_CHANGED, workspaceChangedKey(workspaceId, 'read'));
    }
  }

  let lastRound = -Infinity;
  scheduleCleanups(app, RETENTION, HOUR / 6, async (now) => {
    const asking = await db
      .select({ id: workspaces.id })
      .from(workspaces)
      .where(and(isNotNull(workspaces.deleteBefore), notDeleted));
    const asked = asking.map(({ id }) => ({
      account: id,
      part: 'asked',
      start: (rows: number) => deleteAsAsked(id, rows),
    }));
    if (Math.abs(now - lastRound) < HOUR) return asked;
    const round = await hourly(now);
    lastRound = now;
    return [...asked, ...round];
  });
}

/** Has the workspace's history before that instant deleted, once `tx` has committed. */
export async function deleteHistoryBefore(
  { alarms, clock }: Pick<EventsApp, 'alarms' | 'clock'>,
  tx: Transaction,
  workspaceId: string,
  before: number,
) {
  const deleteBefore = sql`greatest(${workspaces.deleteBefore}, ${sql.param(before, workspaces.deleteBefore)})`;
  await tx.update(workspaces).set({ deleteBefore }).where(eq(workspaces.id, workspaceId));
  afterCommit(tx, () => alarms.wake(RETENTION, clock.now()));
}
