import { promptsOf } from '../events/prompts';
import type { Resolvers } from '../graphql/resolvers';
import type { RunsApp } from '../runs/feature';
import { createSliceQueue } from '../runtime/meter/pacer';
import { createShares } from '../runtime/meter/shares';
import { QUEUES_CHANGED } from '../workspaces/changes/topics';
import { startBuiltInWorker } from './built-in';
import type { WorkersApp } from './feature';
import { createLeases } from './leases';
import { serveDownloads } from './logs/download';
import { LogResolver } from './logs/log.resolver';
import { createLogStore } from './logs/store';
import { QueueResolver } from './queues/queue.resolver';
import { TaskReasonResolver } from './queues/task-reason.resolver';
import { outsideWorkers } from './remote/sessions';
import { WorkResolver } from './remote/work.resolver';
import { createRetries } from './retries';

/** It is apart from the meter's memory, since a slow endpoint or worker decides how long an order is kept. */
const LARGE_ORDER_BYTES = 64 * 1024 * 1024;

export function withWorkers(app: RunsApp): WorkersApp {
  const withRetries = createRetries(app);
  const logStore = createLogStore(app, withRetries);
  const largeOrders = createShares(LARGE_ORDER_BYTES, app.meter);
  const inner = {
    ...app,
    withRetries,
    logStore,
    largeOrders,
    inSlice: createSliceQueue(app.meter),
    leases: createLeases(app),
  };
  startBuiltInWorker(inner);
  serveDownloads(app);
  return {
    ...app,
    outsideWorkers: outsideWorkers(inner),
    followQueues: promptsOf(app, QUEUES_CHANGED),
    appendLog: logStore.append,
  };
}

export const workerResolvers: Resolvers<WorkersApp> = [LogResolver, QueueResolver, TaskReasonResolver, WorkResolver];
