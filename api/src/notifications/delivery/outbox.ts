import { setTimeout as sleep } from 'node:timers/promises';
import { Counter, Histogram } from 'prom-client';
import { isTransient } from '../../runtime/errors';
import { type Paced, paced } from '../../runtime/pace';
import { CHANNELS, can } from '../channels/catalogue';
import type { TryResult } from './attempt';
import { type Claimed, claim, keyOf, type OutboxLane, pendingLanes } from './claim';
import type { DeliveryApp } from './feature';
import { send } from './send';
import { type FinishedTry, settle } from './settle';
import type { RecordRow } from './types';

const ALARM = 'delivery';
/** How often to look for records that another server wrote and died before sending. */
const SWEEP_MS = 2000;
const REST_MS = 5;
const RETRY_MS = 1000;
/** How long a shutdown or a test waits for a service to answer. */
const PATIENCE_MS = 3000;

function limitsOf({ medium }: OutboxLane) {
  const takesEveryMessage = can(medium, 'takesEveryMessage');
  if (medium === 'INBOX') return { takesEveryMessage, atOnce: 500 };
  return { takesEveryMessage, atOnce: CHANNELS[medium].atOnce, rates: CHANNELS[medium].rates };
}

/**
 * Delivers PENDING records. One loop leases them for every lane at once, each try then runs by itself, and a loop for
 * each workspace stores how they ended. Neither loop ever waits for a service.
 */
export function createOutbox(app: DeliveryApp) {
  const { clock, log, alarms, supervisor } = app;
  const wanted = new Map<string, OutboxLane>();
  /** By lane, how many of its slots this server is using. */
  const used = new Map<string, number>();
  /** Leased by this server, with their end not yet stored. */
  const busy = new Set<string>();
  const underWay = new Set<Promise<unknown>>();
  const settlers = new Map<string, { tries: FinishedTry[]; loop: Paced }>();
  let nextLook = Infinity;
  let stopped = false;
  /** Once closed, results are not stored. Another server repeats those tries when their leases end. */
  let closed = false;

  const registers = [app.metrics];
  const tries = new Counter({
    name: 'belfry_delivery_tries_total',
    help: 'Tries at delivering a message.',
    labelNames: ['medium', 'result'],
    registers,
  });
  const delay = new Histogram({
    name: 'belfry_delivery_delay_seconds',
    help: 'From the decision to send until the service accepted the message.',
    buckets: [0.01, 0.05, 0.25, 1, 5, 30, 120, 900, 3600],
    registers,
  });

  function use(key: string, slots: number) {
    const total = (used.get(key) ?? 0) + slots;
    if (total > 0) used.set(key, total);
    else used.delete(key);
  }

  /** Asks the claiming loop to look at these records' lanes. */
  function kick(rows: Pick<RecordRow, 'workspaceId' | 'address' | 'medium'>[], urgent = true) {
    for (const { workspaceId, address, medium } of rows)
      if (address && medium) wanted.set(keyOf({ workspaceId, address }), { workspaceId, address, medium });
    if (wanted.size > 0) claimer.poke(urgent);
  }

  const claimer = paced(REST_MS, async () => {
    const requests = [...wanted].flatMap(([key, lane]) => {
      const limits = limitsOf(lane);
      const slots = (limits.atOnce ?? 1) - (used.get(key) ?? 0);
      return slots > 0 ? { ...lane, limits, slots } : [];
    });
    wanted.clear();
    if (stopped || requests.length === 0) return;
    await claimAndStart(requests);
  });

  /** If the lanes cannot be claimed together, each is tried alone, so that one bad record holds up only its own. */
  async function claimAndStart(requests: Parameters<typeof claim>[1]) {
    const watches = requests.map(({ workspaceId, medium }) => supervisor.watch(`sending by ${medium}`, workspaceId));
    try {
      const { messages, unfinished, next } = await claim(app.database.db, requests, [...busy], clock.now());
      for (const all of messages) if (all[0]) start(all[0], all, unfinished.has(keyOf(all[0])));
      nextLook = Math.min(nextLook, next);
      alarms.wake(ALARM, next);
      for (const watch of watches) watch.succeeded();
    } catch (error) {
      if (requests.length > 1 && !isTransient(error)) for (const request of requests) await claimAndStart([request]);
      else for (const watch of watches) watch.failed(error);
    }
  }

  /** After a Retry-After, the lane counts as full on this server until the hold has been stored. */
  const slotsKept = ({ result }: FinishedTry) => (result.holdMs ? 1000 : 0);

  function start(first: Claimed, all: Claimed[], more: boolean) {
    const { workspaceId, medium, destination } = first;
    use(keyOf(first), 1);
    for (const { id } of all) busy.add(id);
    const done = send(app, first, all)
      .catch((error): TryResult => {
        log.error({ err: error, workspaceId, destination }, 'Preparing a message failed');
        return { sent: false, note: 'Belfry could not prepare the message.' };
      })
      .then((result) => {
        if (closed) return;
        const tried = { first, all, result, at: clock.now() };
        tries.inc({ medium: medium ?? '', result: result.sent ? 'sent' : 'failed' });
        if (result.sent) delay.observe((tried.at - first.createdAt) / 1000);
        else log.warn({ workspaceId, destination, medium, reason: result.note }, 'A message was not delivered');
        use(keyOf(first), slotsKept(tried) - 1);
        const settler = settlerOf(workspaceId);
        settler.tries.push(tried);
        settler.loop.poke();
        if (more) kick([first], false);
      });
    const waited: Promise<unknown> = Promise.race([done, sleep(PATIENCE_MS, null, { ref: false })]).then(() =>
      underWay.delete(waited),
    );
    underWay.add(waited);
  }

  /** Returns the tries that could not be stored. If they fail together, each is tried alone. */
  async function store(workspaceId: string, batch: FinishedTry[]): Promise<{ tried: FinishedTry; error: unknown }[]> {
    try {
      await settle(app, workspaceId, batch);
    } catch (error) {
      if (batch.length === 1 || isTransient(error)) return batch.map((tried) => ({ tried, error }));
      const failures = [];
      for (const tried of batch) failures.push(...(await store(workspaceId, [tried])));
      return failures;
    }
    for (const tried of batch) {
      use(keyOf(tried.first), -slotsKept(tried));
      for (const { id } of tried.all) busy.delete(id);
    }
    kick(
      batch.map(({ first }) => first),
      false,
    );
    return [];
  }

  function settlerOf(workspaceId: string) {
    const existing = settlers.get(workspaceId);
    if (existing) return existing;
    const waiting: FinishedTry[] = [];
    const watch = supervisor.watch('storing the results of messages', workspaceId);
    const loop = paced(REST_MS, async () => {
      if (waiting.length === 0) return;
      const failures = await store(workspaceId, waiting.splice(0));
      if (!failures[0]) return watch.succeeded();
      watch.failed(failures[0].error);
      waiting.unshift(...failures.map(({ tried }) => tried));
      if (!stopped) setTimeout(loop.poke, RETRY_MS).unref();
    });
    const settler = { tries: waiting, loop };
    settlers.set(workspaceId, settler);
    return settler;
  }

  async function tick(now: number) {
    const pending = await pendingLanes(app.database.db);
    nextLook = pending.reduce((least, { dueAt }) => (dueAt > now ? Math.min(least, dueAt) : least), Infinity);
    kick(pending.filter(({ dueAt }) => dueAt <= now));
    await claimer.quiet();
    return nextLook === Infinity ? null : nextLook;
  }

  async function finish() {
    do {
      claimer.poke(true);
      await claimer.quiet();
      await Promise.all(underWay);
      for (const { loop } of settlers.values()) loop.poke(true);
      await Promise.all([...settlers.values()].map(({ loop }) => loop.quiet()));
      await claimer.quiet();
    } while (!stopped && (wanted.size > 0 || underWay.size > 0));
  }

  alarms.registerLocal(ALARM, SWEEP_MS, tick);
  app.lifecycle.onSettle(finish);
  app.lifecycle.onStop(async () => {
    stopped = true;
    await finish();
    closed = true;
  });
  return { kick };
}
