import { jobs, type Transaction } from '@belfry/db';
import { and, eq, isNotNull, isNull } from 'drizzle-orm';
import { Field, Int, ObjectType } from 'type-graphql';
import { scheduleOf } from '../../definition/cron';
import { DateTime } from '../../graphql/scalars';
import { liveJobsOf } from '../../jobs/queries';
import { MOST_MISSED_SLOTS } from '../../runs/admission/admission';
import type { Pieces } from '../../runtime/meter/pacer';
import type { Access } from '../../workspaces/access/access';
import { silenceCovers } from '../decide/rule';
import type { Silence } from '../decide/types';

const MOST_JOBS = 200;

@ObjectType({ description: "What a maintenance window does to one job's schedule." })
export class CatchUp {
  @Field(() => String) jobName!: string;
  @Field(() => DateTime) firstSlot!: number;
  @Field(() => Int, { description: 'How many slots fall in the window, counted up to 1,001.' }) slots!: number;
  @Field(() => Int, { description: "How many of them run afterwards, by the job's `missed` and `overlap`." })
  caughtUp!: number;
}

/** For `access.loader`, with any key, so that one request reads them once. */
export async function scheduledJobs(tx: Transaction, keys: readonly string[], { workspace }: Access) {
  const { name, tags, schedule, timezone, missed, overlap } = jobs;
  const rows = await tx
    .select({ name, tags, schedule, timezone, missed, overlap })
    .from(jobs)
    .where(
      and(
        liveJobsOf(workspace.id),
        isNotNull(schedule),
        eq(jobs.paused, false),
        isNull(jobs.grace),
        isNull(jobs.scheduleError),
      ),
    )
    .orderBy(name);
  return keys.map(() => rows);
}

type ScheduledJob = Awaited<ReturnType<typeof scheduledJobs>>[number][number];

function caughtUp({ overlap, missed }: ScheduledJob, slots: number): number {
  const everyOne = missed === 'all' && (overlap === 'queue' || overlap === 'allow');
  return everyOne ? Math.min(slots, MOST_MISSED_SLOTS) : 1;
}

/** For the first 200 jobs that have a slot in the window. */
export function* catchUpOf(
  window: Pick<Silence, 'jobs' | 'tags' | 'startsAt' | 'endsAt'> & { createdAt: number },
  scheduled: ScheduledJob[],
): Pieces<CatchUp[]> {
  const from = Math.max(window.startsAt - 1, window.createdAt);
  const found: CatchUp[] = [];
  for (const job of scheduled) {
    if (found.length === MOST_JOBS) break;
    yield;
    if (job.schedule === null || !silenceCovers(window, job)) continue;
    const slots = scheduleOf(job.schedule, job.timezone).between(from, window.endsAt - 1, MOST_MISSED_SLOTS + 1);
    const [firstSlot] = slots;
    if (firstSlot !== undefined)
      found.push({ jobName: job.name, firstSlot, slots: slots.length, caughtUp: caughtUp(job, slots.length) });
  }
  return found;
}
