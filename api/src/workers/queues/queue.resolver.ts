import { queues, type Transaction, tasks, workers } from '@belfry/db';
import { and, arrayContains, count, desc, eq, type SQL, sql } from 'drizzle-orm';
import { Arg, FieldResolver, Int, Mutation, Resolver } from 'type-graphql';
import { z } from 'zod';
import { name as queueName } from '../../definition/fields';
import { checked } from '../../graphql/input';
import { Stream } from '../../graphql/stream';
import { ExpectedVersion } from '../../graphql/versions';
import { usualServer } from '../../runs/dispatch/queue-rules';
import { limitExceeded, notFound } from '../../runtime/errors';
import { checkReplacedVersion } from '../../runtime/versions';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import { Workspace } from '../../workspaces/workspace.type';
import type { WorkersApp } from '../feature';
import { isLeased, onAWorker } from '../leases';
import { Queue, ServedBy, Worker } from './queue.type';
import { isSilent, lacksWorker, readSetups, workerCommand } from './waits';

const MOST_QUEUES = 1000;
const MOST_WORKERS_SHOWN = 500;

const queueInput = z.object({ name: queueName, limit: z.number().min(1, 'It is at least 1.').nullish() });

@Resolver(() => Workspace)
export class QueueResolver {
  constructor(private readonly app: Pick<WorkersApp, 'followQueues' | 'settings'>) {}

  @FieldResolver(() => [Queue], { description: 'Every queue that is set up, has a worker or holds a task.' })
  queues(@ParentAccess() access: Access): Promise<Queue[]> {
    return access.read((tx) => this.list(tx, access));
  }

  @FieldResolver(() => [Queue], { description: 'The queues in which tasks wait that no worker can take.' })
  async missingWorkers(@ParentAccess() access: Access): Promise<Queue[]> {
    return (await this.queues(access)).filter((queue) => queue.missingWorker);
  }

  @FieldResolver(() => [Worker], { description: 'The outside workers of the last week, those with a lease first.' })
  workers(@ParentAccess() access: Access): Promise<Worker[]> {
    const { id, name, queues, capabilities, slots, leaseMs, startedAt, seenAt } = workers;
    return access.read(async (tx) => {
      const loads = await tx
        .select({ id: tasks.workerId, running: count() })
        .from(tasks)
        .where(and(eq(tasks.workspaceId, access.workspace.id), onAWorker))
        .groupBy(tasks.workerId);
      const running = new Map(loads.map((load) => [load.id, load.running]));
      const state = sql<Worker['state']>`case when ${isLeased} and ${isSilent} then 'SILENT' else ${workers.state} end`;
      const rows = await tx
        .select({ id, name, queues, capabilities, slots, lease: leaseMs, startedAt, seenAt, state })
        .from(workers)
        .where(eq(workers.workspaceId, access.workspace.id))
        .orderBy(desc(isLeased), desc(startedAt))
        .limit(MOST_WORKERS_SHOWN);
      return rows.map((row) => ({ ...row, running: running.get(row.id) ?? 0 }));
    });
  }

  @Permit('read')
  @Stream(() => Boolean, {
    description:
      'Sends true at once, and whenever a queue is set up or a worker changes state. `runStatus` tells of tasks.',
  })
  queuesChanged(@InWorkspace() access: Access) {
    return this.app.followQueues([access.workspace.id]);
  }

  @Permit('manage')
  @Mutation(() => Queue, { description: 'What is left out stays as it is. A `limit` of null lifts the limit.' })
  async saveQueue(
    @InWorkspace() access: Access,
    @Arg('name', () => String) given: string,
    @Arg('limit', () => Int, { nullable: true }) limit?: number | null,
    @Arg('servedBy', () => ServedBy, { nullable: true }) servedBy?: Queue['servedBy'] | null,
    @ExpectedVersion() expectedVersion?: number | null,
  ): Promise<Queue | undefined> {
    const { name } = checked(queueInput, { name: given, limit });
    const workspaceId = access.workspace.id;
    await access.change({ action: 'saveQueue', target: `queue:${name}` }, async (tx) => {
      const [saved] = await tx
        .insert(queues)
        .values({ workspaceId, name, limit, servedBy: servedBy ?? usualServer(name) })
        .onConflictDoUpdate({
          target: [queues.workspaceId, queues.name],
          set: { name, limit, servedBy: servedBy ?? undefined, version: sql`${queues.version} + 1` },
        })
        .returning();
      checkReplacedVersion(`The queue "${name}"`, saved, expectedVersion);
      if ((await tx.$count(queues, eq(queues.workspaceId, workspaceId))) > MOST_QUEUES) {
        throw limitExceeded(`A workspace may set up at most ${MOST_QUEUES} queues.`);
      }
    });
    return (await this.queues(access)).find((queue) => queue.name === name);
  }

  @Permit('manage')
  @Mutation(() => Boolean, {
    description:
      "Forgets a queue's settings. Its tasks stay in it, and `default` stays with the outside workers that have it.",
  })
  async deleteQueue(@InWorkspace() access: Access, @Arg('name', () => String) name: string): Promise<boolean> {
    const workspaceId = access.workspace.id;
    await access.change({ action: 'deleteQueue', target: `queue:${name}` }, async (tx) => {
      const thisQueue = and(eq(queues.workspaceId, workspaceId), eq(queues.name, name));
      const itsWorkers = and(eq(workers.workspaceId, workspaceId), arrayContains(workers.queues, [name]));
      // Without its row, the queue would pass to the built-in worker, and their commands would run on the server.
      const keepsWorkers = usualServer(name) === 'BUILT_IN' && (await tx.$count(workers, itsWorkers)) > 0;
      const forgotten = await (keepsWorkers
        ? tx
            .update(queues)
            .set({ limit: null, version: sql`${queues.version} + 1` })
            .where(thisQueue)
        : tx.delete(queues).where(thisQueue));
      if (forgotten.count === 0) throw notFound('queue', name);
    });
    return true;
  }

  private async list(tx: Transaction, { workspace }: Access): Promise<Queue[]> {
    async function tally(which: SQL) {
      const rows = await tx
        .select({
          name: sql<string>`${tasks.queue}`,
          tasks: count(),
          requires: sql<string[]>`array_agg(distinct ${tasks.requires})`,
        })
        .from(tasks)
        .where(and(eq(tasks.workspaceId, workspace.id), which))
        .groupBy(tasks.queue);
      return new Map(rows.map((row) => [row.name, row]));
    }
    const [setups, running, waiting] = await Promise.all([
      readSetups(tx, workspace.id),
      tally(onAWorker),
      tally(sql`${tasks.rank} is not null`),
    ]);
    const others = [...setups.names, ...running.keys(), ...waiting.keys()].sort();
    return [...new Set(['default', ...others])].map(setups.of).map((queue) => {
      const waits = waiting.get(queue.name);
      return {
        ...queue,
        running: running.get(queue.name)?.tasks ?? 0,
        waiting: waits?.tasks ?? 0,
        missingWorker: waits?.requires.some((requires) => lacksWorker(queue, requires, workspace.trusted)) ?? false,
        command: workerCommand(this.app.settings, queue.name),
      };
    });
  }
}
