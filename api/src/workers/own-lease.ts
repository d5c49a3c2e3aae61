import type { Worker } from 'node:worker_threads';
import type { Runtime } from '../runtime/runtime';
import { startThread } from '../runtime/threads';
import type { LeaseThreadData } from './lease-thread';
import type { Leases, Registration } from './leases';
import { pulse } from './pulse';
import { heartbeatInterval } from './timing';

interface Listener {
  renewed(): void;
  /** A whole lease has passed without a renewal, so other servers may count this one as lost. */
  ranOut(): void;
}

/** The built-in worker's lease. The main thread renews it, and `lease-thread` stands in while that is stalled or busy. */
export function createOwnLease(app: Runtime & { leases: Leases }, worker: Registration, listener: Listener) {
  const { leases } = app;
  const { id, leaseMs } = worker;
  const [alive, renewed] = [pulse(), pulse()];
  const watch = app.supervisor.watch('its heartbeat');
  let heartbeats: NodeJS.Timeout | undefined;
  let expiry: NodeJS.Timeout | undefined;
  let thread: Worker | undefined;

  function watchExpiry() {
    clearTimeout(expiry);
    const left = leaseMs - renewed.sinceMs();
    if (left > 0) expiry = setTimeout(watchExpiry, left).unref();
    else listener.ranOut();
  }

  async function beat() {
    alive.beat();
    // After a failover to a replica that was behind, this server's row may be missing.
    if (!(await leases.renewOwn(id))) await leases.renew(worker, 'ONLINE');
    renewed.beat();
    if (!heartbeats) return;
    watchExpiry();
    listener.renewed();
  }

  return {
    async start() {
      await leases.renew(worker, 'ONLINE');
      await beat();
      heartbeats = setInterval(() => watch.run(beat), heartbeatInterval(leaseMs)).unref();
      watchExpiry();
    },

    /** Starts the thread, unless it runs. A server that has had no task has nothing to lose, and saves its memory. */
    guard() {
      if (thread || !heartbeats) return;
      const shared = { alive: alive.memory, renewed: renewed.memory };
      const workerData: LeaseThreadData = { databaseUrl: app.database.url, workerId: id, leaseMs, ...shared };
      thread = startThread('workers/lease-thread', { workerData, resourceLimits: { maxYoungGenerationSizeMb: 2 } });
      thread.on('error', (error) => {
        const message = "The thread that keeps this server's lease during a stall has ended. Restart the server.";
        app.supervisor.tellAdmins({ about: 'its heartbeat', message, error });
      });
      thread.unref();
    },

    async end() {
      if (!heartbeats) return;
      clearInterval(heartbeats);
      heartbeats = undefined;
      clearTimeout(expiry);
      await thread?.terminate();
      // If this fails, the lease runs out instead.
      await leases.renew(worker, 'STOPPED').catch(() => {});
    },
  };
}
