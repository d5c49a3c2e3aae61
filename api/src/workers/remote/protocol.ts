import { z } from 'zod';
import { DAY } from '../../definition/duration';
import { name } from '../../definition/fields';
import type { Json } from '../../definition/types';
import type { AttemptResult } from '../../engine/types';

import type { Order } from '../orders';

// A worker subscribes to `work` with a Hello, and then gets Deliveries. On the same socket it sends heartbeats and, one
// batch at a time, Progress. It keeps every log and result until the server has acknowledged it. So after a broken
// connection it sends a new Hello, to any server, and carries on.

/** A new kind of work needs only a new capability. Raise this only if older workers can no longer be served at all. */
export const PROTOCOL = 1;
const MOST_SLOTS = 10_000;

export const hello = z.object({
  protocol: z.literal(PROTOCOL, 'The worker and the server are of versions that do not fit. Upgrade the older one.'),
  id: z.uuid(),
  name,
  queues: z.array(name).min(1).max(100),
  /** What it can run. The default is for the worker of 0.1.0, which does not say. */
  capabilities: z.array(name).max(1000).default(['process', 'http', 'sql']),
  slots: z.int().min(1).max(MOST_SLOTS),
  /** How many of them may hold processes. Default: all. */
  processSlots: z.int().min(1).max(MOST_SLOTS).optional(),
  lease: z.int().min(1000, 'A lease is at least 1s.').max(DAY, 'A lease is at most 1d.'),
  draining: z.boolean(),
  /** The keys of the attempts that it runs or has yet to report. */
  holding: z.array(z.string()).max(2 * MOST_SLOTS),
});
export type Hello = z.infer<typeof hello>;

/** Orders to start and attempts to stop. The first delivery confirms that the worker has joined, and may be empty. */
export interface Delivery {
  orders: Order[];
  stops: string[];
}

/** It was parsed from JSON, and is checked like any other output. */
const output = z.custom<Json>().default(null);

export const progress = z
  .array(
    z.object({
      key: z.string(),
      /** `from` is where `text` starts in all that the attempt has written. */
      log: z.object({ from: z.int().min(0), text: z.string() }).optional(),
      result: z
        .discriminatedUnion('ok', [
          z.object({ ok: z.literal(true), output }),
          z.object({ ok: z.literal(false), reason: z.string(), output, timedOut: z.boolean().optional() }),
        ])
        .optional(),
    }),
  )
  .max(2 * MOST_SLOTS);
export type Progress = Omit<z.infer<typeof progress>[number], 'result'> & { result?: AttemptResult };

/** For each Progress: how much of the log is stored, or null if the attempt is not this worker's and was refused. */
export type Receipt = number | null;

export const heartbeatState = z.enum(['ONLINE', 'DRAINING', 'STOPPED']);
export type HeartbeatState = z.infer<typeof heartbeatState>;

export const OPERATIONS = {
  work: 'subscription ($hello: JSON!) { answer: work(hello: $hello) }',
  report: 'mutation ($worker: ID!, $progress: JSON!) { answer: reportWork(worker: $worker, progress: $progress) }',
  heartbeat: 'mutation ($worker: ID!, $state: String!) { answer: workerHeartbeat(worker: $worker, state: $state) }',
};
