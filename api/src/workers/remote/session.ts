import { closable } from '../../graphql/closable';
import { conflict } from '../../runtime/errors';
import type { Shares } from '../../runtime/meter/shares';
import { QUEUES_CHANGED } from '../../workspaces/changes/topics';
import { createAttemptTracker, type TrackedAttempt, type TrackerApp } from '../attempt-tracker';
import type { Registration } from '../leases';
import { keyOf, limitDepth, type Order } from '../orders';
import { cancelContinuousRuns } from '../planned-stop';
import type { Slots } from '../slots';
import { HEARTBEAT_TIMEOUT_MS } from '../timing';
import type { Delivery, HeartbeatState, Hello, Progress, Receipt } from './protocol';

/** A delivery ends at this many orders, or with its first large one. */
const ORDERS_AT_ONCE = 200;

/** About what a heartbeat spends on each of its worker's attempts, here and in the database. */
const MS_TO_CHECK_ATTEMPT = 0.005;

const connectionIsOver = () => conflict('This connection is over. Report again on the next.');

export type WorkerSession = ReturnType<typeof createSession>;

/** The server's side of one connection of an outside worker. Its attempts go on running after the connection ends. */
export function createSession(
  app: TrackerApp & { heartbeats: Shares },
  worker: Registration,
  slots: Slots,
  onClose: () => void,
) {
  const { id, workspaceId } = worker;
  const serves = { workspaceId, queues: worker.queues };
  const orders: { order: Order; entry: TrackedAttempt }[] = [];
  const stops: string[] = [];
  let wake = () => {};
  let state: HeartbeatState = 'ONLINE';
  let closed = false;
  let reporting = false;

  const tracker = createAttemptTracker(app, {
    id,
    serves,
    capabilities: new Set(worker.capabilities),
    slots,
    hasRoom: (_, process) => slots.hasRoom(workspaceId, process),
    start(order, entry) {
      if (closed) return entry.releaseOrder?.();
      orders.push({ order, entry });
      wake();
    },
    stop(key) {
      stops.push(key);
      wake();
    },
  });
  const heartbeatTimer = setTimeout(close, Math.min(worker.leaseMs, HEARTBEAT_TIMEOUT_MS)).unref();
  const changed = () => app.signals.send(QUEUES_CHANGED, workspaceId);
  // A worker becomes SILENT without any row changing, so a timer has to tell the dashboard.
  const announceSilence = setTimeout(changed, HEARTBEAT_TIMEOUT_MS + 1000).unref();

  function close() {
    if (closed) return;
    closed = true;
    clearTimeout(heartbeatTimer);
    tracker.detach();
    for (const { stage, log } of tracker.entries.values()) if (stage !== 'over') log?.abandon();
    for (const entry of tracker.entries.values()) entry.releaseOrder?.();
    wake();
    onClose();
  }

  async function* deliveries(): AsyncGenerator<Delivery, void> {
    while (!closed) {
      const large = orders.slice(0, ORDERS_AT_ONCE).findIndex(({ entry }) => entry.releaseOrder);
      const batch = orders.splice(0, large + 1 || ORDERS_AT_ONCE);
      // Stops are sent only after every queued order, so that none arrives before the order that it stops.
      yield { orders: batch.map(({ order }) => order), stops: orders.length === 0 ? stops.splice(0) : [] };
      batch.at(-1)?.entry.releaseOrder?.();
      if (orders.length > 0) await app.meter.slice(workspaceId);
      if (closed || orders.length + stops.length > 0) continue;
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
  }

  async function receive({ key, log, result }: Progress): Promise<Receipt> {
    await app.meter.slice(workspaceId);
    const entry = tracker.entries.get(key);
    if (closed) throw connectionIsOver();
    if (entry?.stage !== 'running') return null;
    if (log) tracker.logOf(entry).write(log.text, log.from);
    const taken = !result || (await tracker.finish(entry, limitDepth(result)));
    const stored = !result && entry.log ? await entry.log.flush() : 0;
    if (closed || !taken) throw connectionIsOver();
    return stored;
  }

  return {
    worker,
    tracker,
    close,

    /**
     * Tracks the attempts that both the worker and the database have. Those that only the database has are sent again,
     * and those that only the worker has are stopped.
     */
    async open({ holding, draining }: Hello): Promise<AsyncIterableIterator<Delivery>> {
      const unknown = new Set(holding);
      const attempts = await app.leases.attemptsOf({ id, serves });
      await Promise.all(
        attempts.map((attempt) => {
          if (!unknown.delete(keyOf(attempt))) return tracker.resendOrder(attempt);
          if (attempt.askedToStop) stops.push(keyOf(attempt));
          return tracker.adopt(attempt);
        }),
      );
      stops.push(...unknown);
      if (draining) tracker.drain();
      if (!closed) tracker.attach();
      return closable((left) => {
        left.addEventListener('abort', close);
        return deliveries();
      });
    },

    async report(batch: Progress[]): Promise<Receipt[]> {
      // One report at a time, so that a worker cannot send faster than the database stores.
      if (reporting) throw conflict('Wait for the answer to the last report.');
      reporting = true;
      return Promise.all(batch.map(receive)).finally(() => {
        reporting = false;
      });
    },

    /** Renews the lease, and returns how many attempts the worker has or is about to get. */
    async heartbeat(now: HeartbeatState): Promise<number> {
      heartbeatTimer.refresh();
      if (now !== 'ONLINE') tracker.drain();
      await app.heartbeats.hold(workspaceId, 1, () => app.leases.renew(worker, now));
      app.meter.charge(workspaceId, { rowsWritten: 1 });
      announceSilence.refresh();
      if (now !== state) changed();
      state = now;
      if (now === 'DRAINING') await cancelContinuousRuns(app, id);
      await app.heartbeats.hold(workspaceId, 1, tracker.reconcile);
      app.meter.charge(workspaceId, { processorMs: tracker.activeCount() * MS_TO_CHECK_ATTEMPT });
      return tracker.activeCount();
    },
  };
}
