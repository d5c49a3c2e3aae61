import {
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
  type Queryable,
  records,
  runs,
  sessions,
  silences,
  tokens,
  tries,
  upstreamSuccesses,
  verifications,
  workspaces,
} from '@belfry/db';
import { eq, inArray, isNotNull, isNull, lt, ne, not, sql } from 'drizzle-orm';
import { DAY, HOUR } from '../definition/duration';
import type { EventsApp } from '../events/feature';
import { notDeleted } from '../workspaces/directory';
import { type Cleanup, scheduleCleanups } from './cleanups';
import { trustedTime } from './clock/rules';
import { anyRow, deleteAll, deleteOld, inWorkspace, oldIds, type RetentionScope } from './expiry';
import { deleteOldEvents } from './old-events';
import { deleteOldRuns } from './old-runs';
import { deleteOldDefinitions, deleteOldScriptVersions } from './old-versions';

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
    yield* deleteAll(scope.db, incidentEntries, inWorkspace(incidentEntries, scope, ofExpired));
    yield* deleteAll(scope.db, incidents, expired);
    yield;
  }
}

/** Deletes old incidents and runs, and then the backfills, versions and deleted jobs that only they referred to. */
async function* deleteOldHistory(scope: RetentionScope): Cleanup {
  const { db, cutoff } = scope;
  yield* deleteOldIncidents(scope);
  yield* deleteOldRuns(scope);
  const hasRuns = anyRow(runs, scope, eq(runs.backfillId, backfills.id));
  yield* deleteOld(scope, backfills, backfills.createdAt, isNotNull(backfills.filledAt), not(hasRuns));
  yield* deleteOldDefinitions(scope);
  yield* deleteOldScriptVersions(scope);
  const isDefined = anyRow(definitions, scope, eq(definitions.jobId, jobs.id));
  const hasIncidents = anyRow(incidents, scope, eq(incidents.jobId, jobs.id));
  yield* deleteAll(db, jobs, inWorkspace(jobs, scope, lt(jobs.deletedAt, cutoff), not(isDefined), not(hasIncidents)));
  for (const table of [alertStates, upstreamSuccesses]) {
    yield* deleteAll(db, table, inWorkspace(table, scope, not(anyRow(jobs, scope, eq(jobs.id, table.jobId)))));
  }
  yield* deleteAll(db, silences, inWorkspace(silences, scope, lt(silences.endsAt, cutoff)));
}

async function* deleteExpired(scope: RetentionScope): Cleanup {
  const { db, cutoff } = scope;
  const forgotten = [ne(alertStates.subject, ''), not(alertStates.unsettled), lt(alertStates.updatedAt, cutoff)];
  yield* deleteAll(db, alertStates, inWorkspace(alertStates, scope, ...forgotten));
  for (const table of [tokens, invitations])
    yield* deleteAll(db, table, inWorkspace(table, scope, lt(table.expiresAt, cutoff)));
}

async function* deleteExpiredOfInstance(db: Queryable, now: number): Cleanup {
  while (await mergeClosedWriters(db)) yield;
  yield* deleteAll(db, tries, lt(tries.expiresAt, now));
  // better-auth stamps these with the machine's time, not with Belfry's clock.
  for (const table of [sessions, verifications]) yield* deleteAll(db, table, lt(table.expiresAt, sql`now()`));
  yield* deleteAll(db, lastCommits, lt(lastCommits.at, sql`now() - interval '30 days'`));
}

export function scheduleRetention(app: EventsApp) {
  const { db } = app.database;
  const policies: [days: number, deleteOlder: (scope: RetentionScope) => Cleanup][] = [
    [1, (scope) => deleteOldEvents(scope, app.events.consumerNames())],
    [30, deleteOldRecords],
    [30, deleteExpired],
    // A backtest looks back 30 days, and needs what led up to them.
    [31, (scope) => deleteOld(scope, occurrences, occurrences.at)],
    [90, deleteOldHistory],
    [365, (scope) => deleteOld(scope, auditEntries, auditEntries.at)],
  ];

  let lastRound = -Infinity;
  scheduleCleanups(app, 'retention', HOUR / 6, async (now) => {
    if (Math.abs(now - lastRound) < HOUR) return [];
    const all = await db
      .select({ id: workspaces.id, createdAt: workspaces.createdAt })
      .from(workspaces)
      .where(notDeleted);
    lastRound = now;
    const cleanups: [string, () => Cleanup][] = [['instance', () => deleteExpiredOfInstance(db, now)]];
    for (const [index, [days, deleteOlder]] of policies.entries()) {
      const cutoff = trustedTime(app.clock.jumps, now) - days * DAY;
      for (const { id, createdAt } of all) {
        if (createdAt < cutoff) cleanups.push([`${id} ${index}`, () => deleteOlder({ db, workspaceId: id, cutoff })]);
      }
    }
    return cleanups;
  });
}
