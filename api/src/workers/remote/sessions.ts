import { queues } from '@belfry/db';
import { Gauge } from 'prom-client';
import { topic } from '../../events/topic';
import { conflict, forbidden } from '../../runtime/errors';
import { createShares } from '../../runtime/meter/shares';
import type { Access } from '../../workspaces/access/access';
import { QUEUES_CHANGED } from '../../workspaces/changes/topics';
import type { TrackerApp } from '../attempt-tracker';
import { createSlots } from '../slots';
import type { Hello } from './protocol';
import { createSession, type WorkerSession } from './session';

/** The signal, with a worker's id, that it has connected to another server. */
const WORKER_MOVED = topic<string>('worker');
const SEND_ORDERS_MS = 5000;
/** How many heartbeats use the database at once. */
const HEARTBEATS_AT_ONCE = 4;

export type OutsideWorkers = ReturnType<typeof outsideWorkers>;

/** The outside workers that are connected to this server. */
export function outsideWorkers(app: TrackerApp) {
  const sessions = new Map<string, WorkerSession>();
  const heartbeats = createShares(HEARTBEATS_AT_ONCE, app.meter);
  let draining = false;

  new Gauge({
    name: 'belfry_outside_workers',
    help: 'Outside workers that are connected to this server.',
    registers: [app.metrics],
    collect() {
      this.set(sessions.size);
    },
  });

  app.signals.on(WORKER_MOVED, (id) => id && sessions.get(id)?.close());
  // Outside workers' tasks go on without this server, so it only waits until every order has been sent.
  app.lifecycle.onDrain(async () => {
    draining = true;
    const trackers = [...sessions.values()].map(({ tracker }) => tracker);
    for (const tracker of trackers) tracker.drain();
    await Promise.all(trackers.map((tracker) => tracker.untilSent(AbortSignal.timeout(SEND_ORDERS_MS))));
  });
  app.lifecycle.onStop(() => {
    for (const session of sessions.values()) session.close();
  });

  async function takeOverDefault(workspaceId: string) {
    const set = { servedBy: 'OUTSIDE' } as const;
    await app.database.db
      .insert(queues)
      .values({ workspaceId, name: 'default', ...set })
      .onConflictDoUpdate({ target: [queues.workspaceId, queues.name], set });
  }

  return {
    async join({ workspace, actor }: Access, hello: Hello) {
      const { id, name, slots, lease } = hello;
      const worker = {
        workspaceId: workspace.id,
        id,
        name,
        tokenId: actor.id,
        queues: [...new Set(hello.queues)],
        capabilities: [...new Set(hello.capabilities)],
        slots,
        leaseMs: lease,
      };
      if (draining) throw conflict('This server is shutting down.');
      const registered = await app.leases.renew(worker, hello.draining ? 'DRAINING' : 'ONLINE');
      if (!registered) throw forbidden('This worker joined with another token.');
      // A worker that is only reconnecting must not undo an admin's later choice for the queue.
      if (registered.isNew && worker.queues.includes('default')) await takeOverDefault(workspace.id);
      app.signals.send(QUEUES_CHANGED, workspace.id);
      app.signals.send(WORKER_MOVED, id);
      const session = createSession({ ...app, heartbeats }, worker, createSlots(slots, hello.processSlots), () =>
        sessions.delete(id),
      );
      sessions.set(id, session);
      return session.open(hello);
    },

    sessionOf({ actor }: Access, id: string): WorkerSession {
      const session = sessions.get(id);
      if (session?.worker.tokenId !== actor.id)
        throw conflict('This worker is not connected. Subscribe to "work" first.');
      return session;
    },
  };
}
