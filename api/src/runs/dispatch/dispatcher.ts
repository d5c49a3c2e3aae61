import { randomInt } from 'node:crypto';
import type postgres from 'postgres';
import { groupBy } from '../../runtime/by-key';
import type { AttachedWorker } from '../types';
import {
  addHint,
  forget,
  type Hint,
  isAhead,
  isDrained,
  type Lane,
  type LaneKey,
  MOST_HINTS,
  mayHaveGap,
  type Place,
} from './lane';
import { limitOf, mayServe, type QueueRules } from './queue-rules';
import { lockQueues, type QueueRef, readHeads } from './ready-tasks';

/** A slot that is set aside for a task. */
export interface Claim {
  lane: Lane;
  hint: Hint;
  worker: AttachedWorker;
}

/** By workspace. */
export type Rules = ReadonlyMap<string, { queueRules: QueueRules | null }>;

const MOST_CLAIMS = 1000;
/** A backlog is taken in smaller helpings, since another workspace's task has to wait for the round to end. */
const MOST_FROM_BACKLOG = 200;
/** A server that loses this many claims in one round is racing another through a backlog. */
const A_RACE = 50;
const FEWEST_READ = 50;

/** Pairs ready tasks with free slots. Workspaces take turns; within one, the best rank and then the oldest run goes first. */
export function createDispatcher() {
  const workers = new Map<string, AttachedWorker>();
  /** In the order of their turns. */
  const lanesOf = new Map<string, Lane[]>();
  /** Lanes of limited queues that were full when last counted. */
  const full = new Set<Lane>();

  function laneFor({ workspaceId, queue, process }: LaneKey): Lane {
    const lanes = lanesOf.get(workspaceId) ?? [];
    let lane = lanes.find((other) => other.queue === queue && other.process === process);
    if (!lane) {
      lane = { workspaceId, queue, process, hints: [], complete: true, leave: 0 };
      lanesOf.set(workspaceId, [...lanes, lane]);
    }
    return lane;
  }

  /** Goes round the workers, so that they share the load. */
  function reserve(lane: Lane, rules: QueueRules): AttachedWorker | undefined {
    for (const worker of workers.values()) {
      if (!mayServe(worker, lane, rules) || !worker.reserve(rules.workspace, lane.process)) continue;
      if (worker.serves && workers.delete(worker.id)) workers.set(worker.id, worker);
      return worker;
    }
    return undefined;
  }

  function lanesWithSlots(rules: Rules, wanted: (lane: Lane, limited: boolean) => boolean): Lane[] {
    return [...lanesOf.values()].flat().filter((lane) => {
      const queueRules = rules.get(lane.workspaceId)?.queueRules;
      const worker = queueRules && wanted(lane, limitOf(queueRules, lane.queue) !== null) && reserve(lane, queueRules);
      if (worker) worker.unreserve(lane.workspaceId, lane.process);
      return Boolean(worker);
    });
  }

  /** Claims from the lanes that are `open`, one task for each workspace in turn. `taken` is told of each. */
  function claim(
    rules: Rules,
    most: number,
    open: (lane: Lane, head: Hint, limited: boolean) => boolean,
    taken?: (lane: Lane) => void,
  ): Claim[] {
    function claimOne(workspaceId: string): Claim | undefined {
      const queueRules = rules.get(workspaceId)?.queueRules;
      if (!queueRules) return undefined;
      const heads = (lanesOf.get(workspaceId) ?? []).flatMap((lane) => {
        const hint = lane.hints[0];
        return hint && open(lane, hint, limitOf(queueRules, lane.queue) !== null) ? [{ lane, hint }] : [];
      });
      for (const { lane, hint } of heads.sort((a, b) => (isAhead(b.hint, a.hint) ? 1 : -1))) {
        const worker = reserve(lane, queueRules);
        if (!worker) continue;
        lane.hints.shift();
        taken?.(lane);
        return { lane, hint, worker };
      }
      return undefined;
    }

    const claims: Claim[] = [];
    const served = new Set<string>();
    // A workspace that was served rejoins the line, which this loop is still walking.
    const line = [...lanesOf.keys()];
    for (const workspaceId of line) {
      const next = claims.length < most && claimOne(workspaceId);
      if (!next) continue;
      claims.push(next);
      line.push(workspaceId);
      served.delete(workspaceId);
      served.add(workspaceId);
    }
    for (const workspaceId of served) {
      const lanes = lanesOf.get(workspaceId);
      if (lanes && lanesOf.delete(workspaceId)) lanesOf.set(workspaceId, lanes);
    }
    return claims;
  }

  return {
    workers,
    workspacesWaiting: () => lanesOf.keys(),
    hasLanes: () => lanesOf.size > 0,

    ready(key: LaneKey, hint: Hint) {
      addHint(laneFor(key), hint);
    },

    /** The database has ready tasks in this lane, perhaps from another server, and perhaps ahead of those known here. */
    discovered(key: LaneKey, head?: Place) {
      const lane = laneFor(key);
      lane.complete = false;
      full.delete(lane);
      if (!head) return;
      lane.leave = 0;
      if (mayHaveGap(lane, head)) forget(lane);
    },

    /** Another server started these tasks first. Several that lose a race each draw their own place further back. */
    outrun(claims: Claim[]) {
      for (const [lane, lost] of groupBy(claims, (claim) => claim.lane)) {
        forget(lane);
        if (lost.length >= A_RACE) lane.leave = MOST_HINTS * randomInt(1, 4);
      }
    },

    hasBacklog: ({ workspaceId, queue }: QueueRef) =>
      lanesOf.get(workspaceId)?.some((lane) => lane.queue === queue) ?? false,

    slotFreed({ workspaceId, queue }: QueueRef) {
      for (const lane of lanesOf.get(workspaceId) ?? []) if (lane.queue === queue) full.delete(lane);
    },

    /** Claims in unlimited queues, which takes no lock. */
    async claimBacklog(sql: postgres.ISql, rules: Rules): Promise<Claim[]> {
      if (lanesOf.size === 0) return [];
      const unread = lanesWithSlots(rules, (lane, limited) => !limited && lane.hints.length === 0 && !lane.complete);
      const most = Math.max(FEWEST_READ, Math.floor(MOST_HINTS / 2 / unread.length));
      if (unread.length > 0)
        await readHeads(
          sql,
          unread.map((lane) => ({ lane, most })),
        );
      return claim(rules, MOST_FROM_BACKLOG, (_lane, _head, limited) => !limited);
    },

    /** Claims tasks that have just become ready, if nothing is ahead of them, so that they start in the same commit. */
    claimWithin: (rules: Rules, inBatch: (runId: string) => boolean) =>
      claim(rules, MOST_CLAIMS, (_lane, head, limited) => !limited && inBatch(head.runId)),

    limitedLanes: (rules: Rules) =>
      lanesOf.size === 0
        ? []
        : lanesWithSlots(rules, (lane, limited) => limited && !full.has(lane) && !isDrained(lane)),

    /** Claims in limited queues, under their locks and from what the database holds then, so that limits and priorities are exact. */
    async claimLimited(sql: postgres.ISql, rules: Rules, lanes: Lane[]): Promise<Claim[]> {
      const queues = new Map<string, QueueRef>(lanes.map((lane) => [lane.workspaceId + lane.queue, lane]));
      const rooms = await lockQueues(sql, [...queues.values()]);
      const queueOf = (lane: Lane) => queues.get(lane.workspaceId + lane.queue) ?? lane;
      const room = (lane: Lane) => rooms.get(queueOf(lane)) ?? 0;
      const roomy = new Set(lanes.filter((lane) => room(lane) > 0));
      for (const lane of roomy) lane.leave = 0;
      await readHeads(
        sql,
        [...roomy].map((lane) => ({ lane, most: Math.min(room(lane) + 1, MOST_HINTS) })),
      );
      const claims = claim(
        rules,
        MOST_FROM_BACKLOG,
        (lane) => roomy.has(lane) && room(lane) > 0,
        (lane) => rooms.set(queueOf(lane), room(lane) - 1),
      );
      for (const lane of lanes) if (room(lane) <= 0) full.add(lane);
      return claims;
    },

    release({ lane, worker }: Claim) {
      worker.unreserve(lane.workspaceId, lane.process);
    },

    /** Undoes claims whose commit failed. */
    putBack(claims: Claim[]) {
      for (const claim of claims.toReversed()) {
        this.release(claim);
        claim.lane.hints.unshift(claim.hint);
        full.delete(claim.lane);
      }
    },

    /** Forgets drained lanes, and those of workspaces that are `gone`. */
    tidy(gone: (workspaceId: string) => boolean) {
      for (const [workspaceId, lanes] of lanesOf) {
        const kept = gone(workspaceId) ? [] : lanes.filter((lane) => !isDrained(lane));
        for (const lane of lanes) if (!kept.includes(lane)) full.delete(lane);
        if (kept.length > 0) lanesOf.set(workspaceId, kept);
        else lanesOf.delete(workspaceId);
      }
    },
  };
}

export type Dispatcher = ReturnType<typeof createDispatcher>;
