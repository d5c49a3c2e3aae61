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
import { type Chore, doChores } from './chores';
import { trustedTime } from './clock/rules';
import { anyRow, deleteAll, deleteOld, inWorkspace, oldIds, type Sweep } from './expiry';
import { deleteOldEvents } from './old-events';
import { deleteOldRuns } from './old-runs';
import { deleteOldDefinitions, deleteOldScriptVersions } from './old-versions';

/** What was sent for an open incident says who must hear of its end. */
const deleteOldRecords = (sweep: Sweep) =>
  deleteOld(
    sweep,
    records,
    records.createdAt,
    ne(records.status, 'PENDING'),
    not(
      anyRow(
        incidents,
        sweep,
        eq(records.status, 'SENT'),
        eq(incidents.id, records.incidentId),
        isNull(incidents.closedAt),
      ),
    ),
  );

async function* deleteOldIncidents(sweep: Sweep): Chore {
  for await (const ids of oldIds(sweep, incidents, incidents.openedAt)) {
    const expired = inWorkspace(incidents, sweep, inArray(incidents.id, ids), lt(incidents.closedAt, sweep.cutoff));
    const ofExpired = inArray(
      incidentEntries.incidentId,
      sweep.db.select({ id: incidents.id }).from(incidents).where(expired),
    );
    yield* deleteAll(sweep.db, incidentEntries, inWorkspace(incidentEntries, sweep, ofExpired));
    yield* deleteAll(sweep.db, incidents, expired);
    yield;
  }
}

/** What runs refer to goes once they have gone. */
async function* deleteOldHistory(sweep: Sweep): Chore {
  const { db, cutoff } = sweep;
  yield* deleteOldIncidents(sweep);
  yield* deleteOldRuns(sweep);
  const hasRuns = anyRow(runs, sweep, eq(runs.backfillId, backfills.id));
  yield* deleteOld(sweep, backfills, backfills.createdAt, isNotNull(backfills.filledAt), not(hasRuns));
  yield* deleteOldDefinitions(sweep);
  yield* deleteOldScriptVersions(sweep);
  const isDefined = anyRow(definitions, sweep, eq(definitions.jobId, jobs.id));
  const hasIncidents = anyRow(incidents, sweep, eq(incidents.jobId, jobs.id));
  yield* deleteAll(db, jobs, inWorkspace(jobs, sweep, lt(jobs.deletedAt, cutoff), not(isDefined), not(hasIncidents)));
  for (const table of [alertStates, upstreamSuccesses]) {
    yield* deleteAll(db, table, inWorkspace(table, sweep, not(anyRow(jobs, sweep, eq(jobs.id, table.jobId)))));
  }
  yield* deleteAll(db, silences, inWorkspace(silences, sweep, lt(silences.endsAt, cutoff)));
}

async function* deleteLapsed(sweep: Sweep): Chore {
  const { db, cutoff } = sweep;
  const forgotten = [ne(alertStates.subject, ''), not(alertStates.unsettled), lt(alertStates.updatedAt, cutoff)];
  yield* deleteAll(db, alertStates, inWorkspace(alertStates, sweep, ...forgotten));
  for (const table of [tokens, invitations])
    yield* deleteAll(db, table, inWorkspace(table, sweep, lt(table.expiresAt, cutoff)));
}

async function* sweepInstance(db: Queryable, now: number): Chore {
  yield* deleteAll(db, tries, lt(tries.expiresAt, now));
  // These are stamped with the real time, not the clock's.
  for (const table of [sessions, verifications]) yield* deleteAll(db, table, lt(table.expiresAt, sql`now()`));
  yield* deleteAll(db, lastCommits, lt(lastCommits.at, sql`now() - interval '30 days'`));
}

export function keepRetention(app: EventsApp) {
  const { db } = app.database;
  const policies: [days: number, deleteOlder: (sweep: Sweep) => Chore][] = [
    [1, (sweep) => deleteOldEvents(sweep, app.events.consumerNames())],
    [30, deleteOldRecords],
    [30, deleteLapsed],
    // A backtest looks back 30 days, and needs what led up to them.
    [31, (sweep) => deleteOld(sweep, occurrences, occurrences.at)],
    [90, deleteOldHistory],
    [365, (sweep) => deleteOld(sweep, auditEntries, auditEntries.at)],
  ];

  let lastRound = -Infinity;
  doChores(app, 'retention', HOUR / 6, async (now) => {
    if (Math.abs(now - lastRound) < HOUR) return [];
    const all = await db
      .select({ id: workspaces.id, createdAt: workspaces.createdAt })
      .from(workspaces)
      .where(notDeleted);
    lastRound = now;
    const chores: [string, () => Chore][] = [['instance', () => sweepInstance(db, now)]];
    for (const [index, [days, deleteOlder]] of policies.entries()) {
      const cutoff = trustedTime(app.clock.jumps, now) - days * DAY;
      for (const { id, createdAt } of all) {
        if (createdAt < cutoff) chores.push([`${id} ${index}`, () => deleteOlder({ db, workspaceId: id, cutoff })]);
      }
    }
    return chores;
  });
}
