import { randomUUID } from 'node:crypto';
import type { Actor } from '@belfry/db';
import { v7 } from 'uuid';
import { scheduleOf } from '../definition/cron';
import type { JobDefinition } from '../definition/types';
import { childrenOf } from './links';
import type { JobRow } from './queries';

/** The columns to set when a schedule starts, stops or changes. It runs from `now`, so that no past slot fires. */
export function restartedSchedule(job: Pick<JobRow, 'schedule' | 'timezone' | 'grace' | 'paused'>, now: number) {
  const schedule = job.schedule && !job.paused ? scheduleOf(job.schedule, job.timezone) : undefined;
  const nextFireAt = schedule?.next(now) ?? null;
  const pingDueAt = nextFireAt === null || job.grace === null ? null : nextFireAt + job.grace;
  return { switchedAt: now, nextFireAt, pingDueAt, slotsPerHour: schedule?.slotsPerHour ?? 0, scheduleError: null };
}

/** A job before its first version. */
export function newJob(workspaceId: string, name: string, by: Actor, now: number, paused: boolean): JobRow {
  const creator = by.kind === 'member' ? by.name.toLowerCase() : null;
  const unscheduled = { schedule: null, timezone: 'UTC', grace: null, paused };
  return {
    workspaceId,
    id: v7(),
    name,
    version: 0,
    revision: 0,
    definitionId: v7(),
    scripts: {},
    description: null,
    tags: [],
    owner: creator,
    defaultOwner: creator,
    after: [],
    children: [],
    paramNames: [],
    missed: 'all',
    overlap: 'allow',
    continuous: false,
    pingKey: null,
    startKey: null,
    ...unscheduled,
    ...restartedSchedule(unscheduled, now),
    executor: by,
    updatedBy: by,
    createdAt: now,
    updatedAt: now,
    deletedAt: null,
  };
}

/** Rows of jobs are read by the thousand, so a row has only this many characters of the description. */
export const DESCRIPTION_IN_ROW = 2000;

/**
 * The job's row for its next version. An unchanged schedule keeps `nextFireAt`, so that an overdue slot still fires.
 */
export function withDefinition(before: JobRow, definition: JobDefinition, by: Actor, now: number): JobRow {
  const { description = null, tags, schedule = null, timezone, missed, overlap, continuous, after } = definition;
  const grace = definition.heartbeat?.grace ?? null;
  const job = {
    ...before,
    description: description?.slice(0, DESCRIPTION_IN_ROW).toWellFormed() ?? null,
    tags,
    schedule,
    timezone,
    missed,
    overlap,
    continuous,
    after,
    grace,
    version: before.version + 1,
    revision: before.revision + 1,
    definitionId: v7(),
    children: childrenOf(definition),
    paramNames: Object.keys(definition.params),
    owner: definition.owner === undefined ? before.defaultOwner : definition.owner,
    pingKey: before.pingKey ?? (grace === null ? null : randomUUID()),
    executor: schedule && !before.schedule ? by : before.executor,
    updatedBy: by,
    updatedAt: now,
  };
  const sameSlots =
    schedule === before.schedule &&
    (schedule === null || timezone === before.timezone) &&
    before.scheduleError === null;
  if (!sameSlots || (grace === null) !== (before.grace === null)) return { ...job, ...restartedSchedule(job, now) };
  return { ...job, pingDueAt: job.pingDueAt && job.pingDueAt - (before.grace ?? 0) + (grace ?? 0) };
}
