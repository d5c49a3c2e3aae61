import { setTimeout as sleep } from 'node:timers/promises';
import { Counter, Histogram } from 'prom-client';
import { groupBy } from '../../runtime/by-key';
import { isTransient } from '../../runtime/errors';
import { paced } from '../../runtime/pace';
import { CHANNELS, can } from '../channels/catalogue';
import type { TryResult } from './attempt';
import { type Claimed, type ClaimRequest, claim, keyOf, lanesOf, type OutboxLane, pendingLanes } from './claim';
import type { DeliveryApp } from './feature';
import { send } from './send';
import type { FinishedTry } from './settle';
import { createSettler } from './settler';

const ALARM = 'delivery';
/** How often to look for records that another server wrote and died before sending. */
const SWEEP_MS = 2000;
const REST_MS = 5;
/** How long a shutdown or a test waits for a service to answer. */
const PATIENCE_MS = 3000;
const LANES_IN_CLAIM = 100;
/** Once a workspace has so many tries under way, a lane gets no more than one. */
const MOST_TRIES = 256;
/** A workspace claims no more while so many of its records wait for an answer, or for it to be stored. */
const MOST_LEASED = 10_000;

function limitsOf({ medium }: OutboxLane) {
  const takesEveryMessage = can(medium, 'takesEveryMessage');
  if (medium === 'INBOX') return { takesEveryMessage, atOnce: 500 };
  return { takesEveryMessage, atOnce: CHANNELS[medium].atOnce, rates: CHANNELS[medium].rates };
}

/** After a Retry-After, the lane counts as full on this server until the hold has been stored. */
const slotsKept = ({ result }: FinishedTry) => (result.holdMs ? 1000 : 0);

/**
 * Delivers PENDING records. For each workspace, one loop leases them, each try then runs by itself, and another loop
 * stores how they ended. Neither loop ever waits for a service, or for another workspace.
 */
export function createOutbox(app: DeliveryApp) {
  const { clock, log, alarms, meter, supervisor } = app;
  const senders = new Map<string, ReturnType<typeof createSender>>();
  const underWay = new Set<Promise<unknown>>();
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

  function createSender(workspaceId: string) {
    const wanted = new Map<string, OutboxLane>();
    /** By lane, how many of its slots this server is using. */
    const used = new Map<string, number>();
    /** Leased by this server, with their end not yet stored. */
    const busy = new Set<string>();
    let trying = 0;

    function use(key: string, slots: number) {
      const total = (used.get(key) ?? 0) + slots;
      if (total > 0) used.set(key, total);
      else used.delete(key);
    }

    function want(lanes: OutboxLane[], urgent: boolean) {
      for (const lane of lanes) wanted.set(keyOf(lane), lane);
      if (wanted.size > 0) claimer.poke(urgent);
    }

    function nextRequests(): ClaimRequest[] {
      let spare = MOST_TRIES - trying;
      return [...wanted].slice(0, LANES_IN_CLAIM).flatMap(([key, lane]) => {
        wanted.delete(key);
        const limits = limitsOf(lane);
        const inUse = used.get(key) ?? 0;
        const slots = Math.min((limits.atOnce ?? 1) - inUse, Math.max(spare, inUse > 0 ? 0 : 1));
        if (lane.medium !== 'INBOX') spare -= Math.max(slots, 0);
        return slots > 0 ? { ...lane, limits, slots } : [];
      });
    }

    const claimer = paced(REST_MS, async () => {
      // The next sweep finds these lanes again.
      if (stopped || busy.size >= MOST_LEASED || app.suspensions.get(workspaceId)) return wanted.clear();
      const requests = nextRequests();
      if (wanted.size > 0) claimer.poke(true);
      if (requests.length > 0) await claimAndStart(requests);
    });

    /** If the lanes cannot be claimed together, each is tried alone, so that one bad record holds up only its own. */
    async function claimAndStart(requests: ClaimRequest[]) {
      const watches = requests.map(({ medium }) => supervisor.watch(`sending by ${medium}`, workspaceId));
      try {
        const { messages, unfinished, postponed, next } = await meter.connections.hold(workspaceId, 1, () =>
          claim(app, workspaceId, requests, [...busy], clock.now()),
        );
        for (const all of messages) if (all[0]) start(all[0], all, unfinished.has(keyOf(all[0])));
        if (postponed.length > 0) want(postponed, true);
        alarms.wake(ALARM, next);
        for (const watch of watches) watch.succeeded();
      } catch (error) {
        if (requests.length > 1 && !isTransient(error)) for (const request of requests) await claimAndStart([request]);
        else for (const watch of watches) watch.failed(error);
      }
    }

    function start(first: Claimed, all: Claimed[], more: boolean) {
      const { medium, destination } = first;
      use(keyOf(first), 1);
      trying++;
      for (const { id } of all) busy.add(id);
      const done = meter
        .slice(workspaceId)
        .then(() => send(app, first, all))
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
          trying--;
          settler.add(tried);
          if (more) want(lanesOf([first]), false);
        });
      const waited: Promise<unknown> = Promise.race([done, sleep(PATIENCE_MS, null, { ref: false })]).then(() =>
        underWay.delete(waited),
      );
      underWay.add(waited);
    }

    function onStored(batch: FinishedTry[]) {
      for (const tried of batch) {
        use(keyOf(tried.first), -slotsKept(tried));
        for (const { id } of tried.all) busy.delete(id);
      }
      want(lanesOf(batch.map(({ first }) => first)), false);
    }

    const settler = createSettler(app, workspaceId, onStored, () => stopped);
    return { want, claimer, settler, wanted };
  }

  /** Asks the claiming loops to look at these lanes. */
  function kick(lanes: OutboxLane[]) {
    for (const [workspaceId, own] of groupBy(lanes, (lane) => lane.workspaceId)) {
      const sender = senders.get(workspaceId) ?? createSender(workspaceId);
      senders.set(workspaceId, sender);
      sender.want(own, true);
    }
  }

  async function tick(now: number) {
    const pending = await pendingLanes(app.database.db);
    kick(pending.filter(({ dueAt }) => dueAt <= now));
    const next = pending.reduce((least, { dueAt }) => (dueAt > now ? Math.min(least, dueAt) : least), Infinity);
    return next === Infinity ? null : next;
  }

  async function runEach(loop: 'claimer' | 'settler') {
    for (const sender of senders.values()) sender[loop].poke(true);
    await Promise.all([...senders.values()].map((sender) => sender[loop].quiet()));
  }

  async function finish() {
    do {
      await runEach('claimer');
      await Promise.all(underWay);
      await runEach('settler');
      await runEach('claimer');
    } while (!stopped && (underWay.size > 0 || [...senders.values()].some(({ wanted }) => wanted.size > 0)));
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
