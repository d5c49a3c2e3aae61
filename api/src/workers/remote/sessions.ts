import { queues } from '@belfry/db';
import { Gauge } from 'prom-client';
import { conflict, forbidden } from '../../runtime/errors';
import type { Access } from '../../workspaces/access/access';
import { QUEUES_CHANGED } from '../leases';
import type { RosterApp } from '../roster';
import { createSlots } from '../slots';
import type { Hello } from './protocol';
import { createSession, type Session } from './session';

/** The signal, with a worker's id, that it has connected to another server. */
const WORKER_MOVED = 'worker';
const HAND_OVER_MS = 5000;

export type OutsideWorkers = ReturnType<typeof outsideWorkers>;

/** The outside workers that are connected to this server. */
export function outsideWorkers(app: RosterApp) {
  const sessions = new Map<string, Session>();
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
  // Their tasks go on while this server is away. It only must not leave with an order unsent.
  app.lifecycle.onDrain(async () => {
    draining = true;
    const rosters = [...sessions.values()].map(({ roster }) => roster);
    for (const roster of rosters) roster.drain();
    await Promise.all(rosters.map((roster) => roster.handedOver(AbortSignal.timeout(HAND_OVER_MS))));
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
        slots,
        leaseMs: lease,
      };
      if (draining) throw conflict('This server is shutting down.');
      const lasting = await app.leases.renew(worker, hello.draining ? 'DRAINING' : 'ONLINE');
      if (!lasting) throw forbidden('This worker joined with another token.');
      // One that only reconnects leaves alone what an admin has chosen since.
      if (lasting.isNew && worker.queues.includes('default')) await takeOverDefault(workspace.id);
      app.signals.send(QUEUES_CHANGED, workspace.id);
      app.signals.send(WORKER_MOVED, id);
      const session = createSession(app, worker, createSlots(slots, hello.processSlots), () => sessions.delete(id));
      sessions.set(id, session);
      return session.open(hello);
    },

    sessionOf({ actor }: Access, id: string): Session {
      const session = sessions.get(id);
      if (session?.worker.tokenId !== actor.id)
        throw conflict('This worker is not connected. Subscribe to "work" first.');
      return session;
    },
  };
}
