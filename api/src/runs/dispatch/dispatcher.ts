import { randomInt } from 'node:crypto';
import type postgres from 'postgres';
import { groupBy } from '../../runtime/by-key';
import type { AttachedWorker } from '../types';
import { limitOf, mayServe, type QueueRules } from './queue-rules';
import {
  addHint,
  type Hint,
  invalidate,
  isAhead,
  isDrained,
  MOST_HINTS,
  mayHaveGap,
  type QueuePosition,
  type ReadyList,
  type ReadyListKey,
} from './ready-list';
import { createReadyLists } from './ready-lists';
import { lockQueues, type QueueRef, readHeads } from './ready-tasks';
import { type Requirements, startsProcess } from './requirements';

/** A slot that is set aside for a task. */
export interface Claim {
  list: ReadyList;
  hint: Hint;
  worker: AttachedWorker;
}

export type RulesByWorkspace = ReadonlyMap<string, { queueRules: QueueRules | null }>;

const MOST_SUCCESSORS = 1000;
/** Fewer are taken from a backlog, since another workspace's task has to wait for the round to end. */
const MOST_FROM_BACKLOG = 200;
/** A server that loses this many claims in one round is racing another through a backlog. */
const LOST_IN_A_RACE = 50;
const FEWEST_READ = 50;
/** How many hints one round reads, over all its lists. */
const MOST_READ = 5000;
/** A workspace with more queues than this keeps only the lists that a worker here serves. The poll finds the others again. */
const FEW_QUEUES = 100;

const isBehind = ({ hints: [a] }: ReadyList, { hints: [b] }: ReadyList) => Boolean(a && b && isAhead(b, a));

/** Pairs ready tasks with free slots. Workspaces are served in rotation; within one, the best rank and then the oldest run goes first. */
export function createDispatcher() {
  const workers = new Map<string, AttachedWorker>();
  /** Lists of limited queues that were full when last counted. */
  const full = new Set<ReadyList>();
  const known = createReadyLists((list) => full.delete(list));
  const { listFor } = known;

  /** Goes round the workers, so that they share the load. */
  function reserve(list: ReadyList, rules: QueueRules): AttachedWorker | undefined {
    for (const worker of workers.values()) {
      if (!mayServe(worker, list, rules) || !worker.reserve(rules.workspace, startsProcess(list.requires))) continue;
      if (worker.serves && workers.delete(worker.id)) workers.set(worker.id, worker);
      return worker;
    }
    return undefined;
  }

  function listsWithFreeSlots(
    rules: RulesByWorkspace,
    wanted: (list: ReadyList, limited: boolean) => boolean,
  ): ReadyList[] {
    return [...rules].flatMap(([workspaceId, { queueRules }]) =>
      known.of(workspaceId, (list) => {
        const worker =
          queueRules && wanted(list, limitOf(queueRules, list.queue) !== null) && reserve(list, queueRules);
        if (worker) worker.unreserve(workspaceId, startsProcess(list.requires));
        return worker;
      }),
    );
  }

  function dropUnserved(rules: RulesByWorkspace) {
    for (const [workspaceId, { queueRules }] of rules) {
      if (!queueRules || known.queueCount(workspaceId) <= FEW_QUEUES) continue;
      const own = [...workers.values()].filter(({ serves }) => !serves || serves.workspaceId === workspaceId);
      known.drop(workspaceId, (list) => !own.some((worker) => mayServe(worker, list, queueRules)));
    }
  }

  /** Claims from the lists that are `open`, going round the workspaces a task at a time. `taken` is called for each claim. */
  function claim(
    rules: RulesByWorkspace,
    most: number,
    open: (list: ReadyList, head: Hint, limited: boolean) => boolean,
    taken?: (list: ReadyList) => void,
  ): Claim[] {
    /** Each workspace's lists that may still yield a claim, with the one whose head goes first at the end. */
    const candidates = new Map<string, ReadyList[]>();

    function claimOne(workspaceId: string): Claim | undefined {
      const queueRules = rules.get(workspaceId)?.queueRules;
      if (!queueRules) return undefined;
      const isOpen = (list: ReadyList) =>
        list.hints[0] && open(list, list.hints[0], limitOf(queueRules, list.queue) !== null);
      const lists =
        candidates.get(workspaceId) ?? known.of(workspaceId, isOpen).sort((a, b) => (isBehind(a, b) ? -1 : 1));
      candidates.set(workspaceId, lists);
      for (;;) {
        const list = lists.pop();
        if (!list) return undefined;
        const [hint] = list.hints;
        const worker = isOpen(list) && reserve(list, queueRules);
        if (!hint || !worker) continue;
        list.hints.shift();
        taken?.(list);
        if (list.hints.length > 0) lists.splice(lists.findLastIndex((other) => !isBehind(list, other)) + 1, 0, list);
        return { list, hint, worker };
      }
    }

    const claims: Claim[] = [];
    const served = new Set<string>();
    // A workspace that was served rejoins the line, which this loop is still walking.
    const line = [...known.workspaceIds()];
    for (const workspaceId of line) {
      const next = claims.length < most && claimOne(workspaceId);
      if (!next) continue;
      claims.push(next);
      line.push(workspaceId);
      served.delete(workspaceId);
      served.add(workspaceId);
    }
    for (const workspaceId of served) known.moveToBack(workspaceId);
    return claims;
  }

  return {
    workers,
    workspacesWithReadyTasks: known.workspaceIds,
    hasReadyTasks: () => !known.isEmpty(),

    ready(key: ReadyListKey, hint: Hint) {
      addHint(listFor(key), hint);
    },

    /** The database has ready tasks in this list, perhaps from another server, and perhaps ahead of those known here. */
    discovered(key: ReadyListKey, head?: QueuePosition) {
      const list = listFor(key);
      list.complete = false;
      full.delete(list);
      if (!head) return;
      list.skip = 0;
      if (mayHaveGap(list, head)) invalidate(list);
    },

    /** Another server started these tasks first. After losing many, read further back, at a random distance so that losers spread out. */
    lostRace(claims: Claim[]) {
      for (const [list, lost] of groupBy(claims, (claim) => claim.list)) {
        invalidate(list);
        if (lost.length >= LOST_IN_A_RACE) list.skip = MOST_HINTS * randomInt(1, 4);
      }
    },

    /** One entry for each list of the queue that is not known to be empty. */
    requirementsIn: (queue: QueueRef): Requirements[] => known.inQueue(queue).map((list) => list.requires),

    slotFreed(queue: QueueRef) {
      for (const list of known.inQueue(queue)) full.delete(list);
    },

    /** Claims in unlimited queues, which takes no lock. */
    async claimBacklog(sql: postgres.ISql, rules: RulesByWorkspace, most: number): Promise<Claim[]> {
      dropUnserved(rules);
      if (known.isEmpty() || most === 0) return [];
      const unread = listsWithFreeSlots(
        rules,
        (list, limited) => !limited && list.hints.length === 0 && !list.complete,
      );
      const toRead = Math.ceil(
        Math.min(Math.max(FEWEST_READ, MOST_HINTS / 2 / unread.length), MOST_READ / unread.length),
      );
      if (unread.length > 0)
        await readHeads(
          sql,
          unread.map((list) => ({ list, most: toRead })),
        );
      return claim(rules, Math.min(most, MOST_FROM_BACKLOG), (_list, _head, limited) => !limited);
    },

    /** Claims tasks that have just become ready, if nothing is ahead of them, so that they start in the same commit. */
    claimSuccessors: (rules: RulesByWorkspace, most: number, inBatch: (runId: string) => boolean) =>
      claim(rules, Math.min(most, MOST_SUCCESSORS), (_list, head, limited) => !limited && inBatch(head.runId)),

    limitedLists: (rules: RulesByWorkspace) =>
      known.isEmpty()
        ? []
        : listsWithFreeSlots(rules, (list, limited) => limited && !full.has(list) && !isDrained(list)),

    /** Claims in limited queues, under their locks and from what the database holds then, so that limits and priorities are exact. */
    async claimLimited(
      sql: postgres.ISql,
      rules: RulesByWorkspace,
      lists: ReadyList[],
      most: number,
    ): Promise<Claim[]> {
      if (lists.length === 0) return [];
      const queues = new Map<string, QueueRef>(lists.map((list) => [list.workspaceId + list.queue, list]));
      const rooms = await lockQueues(sql, [...queues.values()]);
      const queueOf = (list: ReadyList) => queues.get(list.workspaceId + list.queue) ?? list;
      const room = (list: ReadyList) => rooms.get(queueOf(list)) ?? 0;
      const roomy = new Set(lists.filter((list) => room(list) > 0));
      for (const list of roomy) list.skip = 0;
      await readHeads(
        sql,
        [...roomy].map((list) => ({
          list,
          most: Math.min(room(list) + 1, MOST_HINTS, Math.ceil(MOST_READ / roomy.size)),
        })),
      );
      const claims = claim(
        rules,
        Math.min(most, MOST_FROM_BACKLOG),
        (list) => roomy.has(list) && room(list) > 0,
        (list) => {
          rooms.set(queueOf(list), room(list) - 1);
          // Its next task has not been read, and may be ahead of all others in the queue.
          if (list.hints.length === 0 && !list.complete) for (const other of known.inQueue(list)) roomy.delete(other);
        },
      );
      for (const list of lists) if (room(list) <= 0) full.add(list);
      return claims;
    },

    release({ list, worker }: Claim) {
      worker.unreserve(list.workspaceId, startsProcess(list.requires));
    },

    /** Undoes claims whose commit failed. */
    putBack(claims: Claim[]) {
      for (const claim of claims.toReversed()) {
        this.release(claim);
        listFor(claim.list).hints.unshift(claim.hint);
        full.delete(claim.list);
      }
    },

    /** Leaves a task that was put back until the next poll, as its start cannot be stored. */
    passOver({ list, hint }: Claim) {
      list.hints = list.hints.filter((other) => other !== hint);
      full.add(list);
    },

    dropDrained() {
      for (const workspaceId of known.workspaceIds()) known.drop(workspaceId, isDrained);
    },
    dropWorkspace: (workspaceId: string) => known.drop(workspaceId, () => true),
  };
}

export type Dispatcher = ReturnType<typeof createDispatcher>;
