import { closable } from '../../graphql/closable';
import { conflict } from '../../runtime/errors';
import { QUEUES_CHANGED, type Registration } from '../leases';
import { keyOf, type Order, shallow } from '../orders';
import { cancelContinuousRuns } from '../planned-stop';
import { createRoster, type RosterApp } from '../roster';
import type { Slots } from '../slots';
import { SILENCE_MS } from '../timing';
import type { Delivery, HeartbeatState, Hello, Progress, Receipt } from './protocol';

const ORDERS_AT_ONCE = 200;

export type Session = ReturnType<typeof createSession>;

/** One connection of an outside worker. Its attempts outlive it, in the database and at the worker. */
export function createSession(app: RosterApp, worker: Registration, slots: Slots, onClose: () => void) {
  const { id, workspaceId } = worker;
  const serves = { workspaceId, queues: worker.queues };
  const orders: Order[] = [];
  const stops: string[] = [];
  let wake = () => {};
  let state: HeartbeatState = 'ONLINE';
  let closed = false;
  let reporting = false;

  const roster = createRoster(app, {
    id,
    serves,
    slots,
    hasRoom: (_, process) => slots.hasRoom(workspaceId, process),
    start(order) {
      orders.push(order);
      wake();
    },
    stop(key) {
      stops.push(key);
      wake();
    },
  });
  const silence = setTimeout(close, Math.min(worker.leaseMs, SILENCE_MS)).unref();
  const changed = () => app.signals.send(QUEUES_CHANGED, workspaceId);
  // Falling silent changes no row, and may come after the connection has closed.
  const shownSilent = setTimeout(changed, SILENCE_MS + 1000).unref();

  function close() {
    if (closed) return;
    closed = true;
    clearTimeout(silence);
    roster.detach();
    for (const { stage, log } of roster.entries.values()) if (stage !== 'over') log?.abandon();
    wake();
    onClose();
  }

  async function* deliveries(): AsyncGenerator<Delivery, void> {
    while (!closed) {
      const batch = orders.splice(0, ORDERS_AT_ONCE);
      // A stop must not overtake its order.
      yield { orders: batch, stops: orders.length === 0 ? stops.splice(0) : [] };
      if (closed || orders.length + stops.length > 0) continue;
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
  }

  async function receive({ key, log, result }: Progress): Promise<Receipt> {
    const entry = roster.entries.get(key);
    if (entry?.stage !== 'running') return null;
    if (log) roster.logOf(entry).write(log.text, log.from);
    const taken = !result || (await roster.finish(entry, shallow(result)));
    const stored = !result && entry.log ? await entry.log.flush() : 0;
    if (closed || !taken) throw conflict('This connection is over. Report again on the next.');
    return stored;
  }

  return {
    worker,
    roster,
    close,

    /** Takes over what the worker holds, as far as the database agrees. What it does not hold never reached it. */
    async open({ holding, draining }: Hello): Promise<AsyncIterableIterator<Delivery>> {
      const unknown = new Set(holding);
      const attempts = await app.leases.attemptsOf({ id, serves });
      await Promise.all(
        attempts.map((attempt) => {
          if (!unknown.delete(keyOf(attempt))) return roster.handAgain(attempt);
          if (attempt.askedToStop) stops.push(keyOf(attempt));
          return roster.adopt(attempt);
        }),
      );
      stops.push(...unknown);
      if (draining) roster.drain();
      if (!closed) roster.attach();
      return closable((left) => {
        left.addEventListener('abort', close);
        return deliveries();
      });
    },

    async report(batch: Progress[]): Promise<Receipt[]> {
      // This is what keeps a worker from sending faster than the database stores.
      if (reporting) throw conflict('Wait for the answer to the last report.');
      reporting = true;
      return Promise.all(batch.map(receive)).finally(() => {
        reporting = false;
      });
    },

    /** Answers how many attempts the worker has, or is about to get. */
    async heartbeat(now: HeartbeatState): Promise<number> {
      silence.refresh();
      if (now !== 'ONLINE') roster.drain();
      await app.leases.renew(worker, now);
      shownSilent.refresh();
      if (now !== state) changed();
      state = now;
      if (now === 'DRAINING') await cancelContinuousRuns(app, id);
      await roster.reconcile();
      return roster.inHand();
    },
  };
}
