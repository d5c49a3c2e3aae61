import { afterCommit, jobs, type Queryable, type Transaction } from '@belfry/db';
import { and, eq, isNotNull, sql } from 'drizzle-orm';
import { limitExceeded } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';
import type { WorkspaceFacts } from '../workspaces/access/access';
import type { JobRow } from './queries';

const WARN_AT = 0.8;

type Scheduled = Pick<JobRow, 'nextFireAt' | 'slotsPerHour'>;

const slotsOf = (job?: Scheduled) => (job && job.nextFireAt !== null ? job.slotsPerHour : 0);
const counted = (number: number) => number.toLocaleString('en');

export const describeSlotRate = (slots: number, quota: number) =>
  `This workspace's schedules have ${counted(slots)} slots an hour, and its limit is ${counted(quota)}.`;

export async function slotsPerHourOf(db: Queryable, workspaceId: string): Promise<number> {
  const [row] = await db
    .select({ slots: sql`coalesce(sum(${jobs.slotsPerHour}), 0)`.mapWith(Number) })
    .from(jobs)
    .where(and(eq(jobs.workspaceId, workspaceId), isNotNull(jobs.nextFireAt)));
  return row?.slots ?? 0;
}

/**
 * Refuses changes that add slots past the workspace's quota, and warns its admins as they come near it. Call it before the
 * changes are written, under `lockJobsAndScripts`.
 */
export async function checkSlotQuota(
  { supervisor }: Pick<Runtime, 'supervisor'>,
  tx: Transaction,
  { id: workspaceId, quotas }: WorkspaceFacts,
  changes: { before?: Scheduled; job: Scheduled }[],
) {
  const added = changes.reduce((sum, { before, job }) => sum + slotsOf(job) - slotsOf(before), 0);
  if (!quotas || added <= 0) return;
  const quota = quotas.slotsPerHour;
  const slots = (await slotsPerHourOf(tx, workspaceId)) + added;
  if (slots > quota) {
    throw limitExceeded(
      `This workspace's schedules may have at most ${counted(quota)} slots an hour, and this would make it ${counted(slots)}.`,
    );
  }
  if (slots < WARN_AT * quota || slots - added >= WARN_AT * quota) return;
  const message = `${describeSlotRate(slots, quota)} At the limit, no further schedule can be saved or resumed.`;
  afterCommit(tx, () =>
    supervisor.tellAdmins({ about: 'schedules that are near their quota', message, workspaceId, level: 'warn' }),
  );
}
