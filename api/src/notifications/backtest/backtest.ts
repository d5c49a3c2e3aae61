import { amongIds, jobs, notificationRules, type RecordStatus } from '@belfry/db';
import { and, eq, gt, isNull } from 'drizzle-orm';
import { DAY, HOUR } from '../../definition/duration';
import { zoneOf } from '../../definition/zones';
import { createPacer } from '../../runtime/meter/pacer';
import type { Access } from '../../workspaces/access/access';
import { summaryOf } from '../decide/incidents';
import { outcomeOf } from '../decide/rule';
import type { WorkspaceSnapshot } from '../decide/snapshot';
import type { Rule } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import { ownRulesReader } from '../notifier/by-job';
import { jobsWhere, loadDependencies, silencesSince } from '../notifier/load';
import { draftOf } from '../rules/changes';
import type { NotificationRuleInput } from '../rules/rule.type';
import { historyOf } from './history';
import { type Replayed, replayer } from './replay';
import { timelineOf } from './timeline';

const REPLAYED = 30 * DAY;
const MOST_LISTED = 1000;

/** From 22:00 to 07:00. */
function isNight(instant: number, zone: string): boolean {
  const hour = Math.floor(((instant + zoneOf(zone).offsetAt(instant)) % DAY) / HOUR);
  return hour >= 22 || hour < 7;
}

/**
 * Whether the other rule can affect what this one sends: by reaching an address first, by inhibiting it, or as the
 * ABNORMAL rule that RERUN needs.
 */
function bearsOn({ type }: Rule, other: Rule): boolean {
  if (type === 'ABNORMAL' || type === 'BLOCKED') return other.type === 'ABNORMAL' || other.type === 'BLOCKED';
  if (outcomeOf(type) === null) return other.type === type;
  return outcomeOf(other.type) === outcomeOf(type) || other.type === 'ABNORMAL';
}

function caveatsOf({ type, warnEarly }: Rule, shortened: boolean): string[] {
  return [
    shortened && 'There is too much history to replay all 30 days, so this covers only its newest part.',
    type === 'BUSY' && 'It knows the waits of a minute or more that happened while some BUSY rule covered their job.',
    warnEarly && 'Forecasts are not made again: early warnings are counted only where this rule really gave them.',
  ].filter((caveat) => typeof caveat === 'string');
}

async function setUp(app: Pick<DeliveryApp, 'delivery'>, access: Access, input: NotificationRuleInput, from: number) {
  const workspaceId = access.workspace.id;
  return access.read(async (tx) => {
    const [{ draft }, saved, destinations, dependencies] = await Promise.all([
      draftOf(app, tx, workspaceId, input),
      tx
        .select()
        .from(notificationRules)
        .where(and(eq(notificationRules.workspaceId, workspaceId), isNull(notificationRules.jobId))),
      app.delivery.destinations(tx, workspaceId),
      loadDependencies(tx, workspaceId),
    ]);
    const jobIds =
      draft.jobId === null ? null : [draft.jobId, ...dependencies.upstreamOf(draft.jobId).map(({ id }) => id)];
    const which = jobIds ? amongIds(jobs.id, jobIds) : gt(jobs.version, 0);
    const [found, silences] = await Promise.all([
      jobsWhere(tx, workspaceId, which),
      silencesSince(tx, workspaceId, from, which),
    ]);
    // A replay words no message, so it need not keep their texts.
    const bearing = (rules: typeof saved) =>
      rules.flatMap((rule) =>
        rule.enabled && rule.id !== draft.id && bearsOn(draft, rule) ? { ...rule, message: null } : [],
      );
    const others = bearing(saved);
    const ownRules = ownRulesReader(
      tx,
      workspaceId,
      found.map(({ id }) => id),
    );
    for (const { id } of found) others.push(...bearing(await ownRules.take(id)));
    let ids = 0;
    const snapshot: WorkspaceSnapshot = {
      rules: [...others, { ...draft, enabled: true }],
      // A silence that was dated back silenced nothing before it was made.
      silences: silences.map((silence) => ({ ...silence, startsAt: Math.max(silence.startsAt, silence.createdAt) })),
      destinations,
      dependencies,
      alertStates: new Map(),
      newId: () => String(++ids),
    };
    const existsFrom = new Map(others.map(({ id, createdAt }) => [id, createdAt]));
    return { draft, snapshot, jobIds, existsFrom, jobs: new Map(found.map((job) => [job.id, job])) };
  });
}

/** What a rule would have sent in the last 30 days, beside the workspace's other rules. It sends and changes nothing. */
export async function backtest(
  app: Pick<DeliveryApp, 'clock' | 'delivery' | 'meter'>,
  access: Access,
  input: NotificationRuleInput,
  timezone: string | null,
) {
  const until = app.clock.now();
  const { draft, snapshot, jobIds, existsFrom, jobs } = await setUp(app, access, input, until - REPLAYED);
  const pacer = createPacer(app.meter, access.workspace.id);
  const history = { ...(await historyOf(access, pacer, jobIds, until - REPLAYED, app.clock.jumps)), until, jobs };
  const atNight = ({ at, job }: Replayed) => isNight(at, timezone ?? jobs.get(job.id)?.timezone ?? 'UTC');

  const result = { messageCount: 0, nightCount: 0 };
  const heldBack = new Map<RecordStatus, number>();
  let newest: Replayed[] = [];
  const replay = replayer(snapshot, jobs, existsFrom, (replayed) => {
    const { rule, status } = replayed.decision;
    if (rule.id !== draft.id) return;
    if (status !== 'PENDING') return void heldBack.set(status, (heldBack.get(status) ?? 0) + 1);
    result.messageCount += 1;
    if (atNight(replayed)) result.nightCount += 1;
    if (newest.push(replayed) === 2 * MOST_LISTED) newest = newest.slice(MOST_LISTED);
  });
  const timeline = await pacer.run(timelineOf(history, snapshot.rules, snapshot.dependencies));
  await pacer.run(replay(timeline, until));

  const messages = newest.slice(-MOST_LISTED).map((replayed) => {
    const { kind, action, target, cause } = replayed.decision;
    const where = {
      jobName: replayed.job.name,
      runId: cause.run?.id ?? null,
      actionName: action,
      destination: target.name,
    };
    return { ...where, at: replayed.at, atNight: atNight(replayed), kind, summary: summaryOf(cause) };
  });
  return {
    ...result,
    from: history.from,
    until,
    messages: messages.reverse(),
    heldBack: [...heldBack].map(([status, count]) => ({ status, count })),
    caveats: caveatsOf(draft, history.from > until - REPLAYED),
  };
}
