import { jobs, type Transaction, upstreamSuccesses } from '@belfry/db';
import { and, eq, isNull, type SQL, sql } from 'drizzle-orm';
import { liveJobsOf, waitingFor } from '../../jobs/queries';
import { firstWithin } from '../pieces';

/** What one transaction may cost, where giving one success to a job with one upstream job costs 1. */
const PIECE = 500;
/** A success that any job is after has its run's input read, with all its params. */
const COST_OF_READING = 5;

type Success = { position: number; job: { name: string } };

export type DownstreamJob = Awaited<ReturnType<typeof readDownstream>>[number];

/** It reads one more than can fit, to show that there are more. */
function readDownstream(tx: Transaction, workspaceId: string, successes: Success[], only?: SQL) {
  const { id, after, paused, schedule, createdAt, switchedAt } = jobs;
  const { position, successes: stored } = upstreamSuccesses;
  const cost = sql<number>`1 + cardinality(${after}) / 4 + coalesce(octet_length(${stored}), 0) / 2000`;
  return tx
    .select({ id, after, paused, schedule, createdAt, switchedAt, position, cost })
    .from(jobs)
    .leftJoin(upstreamSuccesses, and(eq(upstreamSuccesses.workspaceId, workspaceId), eq(upstreamSuccesses.jobId, id)))
    .where(and(liveJobsOf(workspaceId), waitingFor([...new Set(successes.map(({ job }) => job.name))]), only))
    .limit(PIECE + 1);
}

/**
 * Chooses the successes that one transaction takes, and the unscheduled jobs that it gives them to. If even the first has
 * too many jobs after it, the piece is some of those that have not had it yet. `left` is the first that is then not done.
 */
export async function nextPiece<S extends Success>(tx: Transaction, workspaceId: string, successes: S[]) {
  const [first] = successes;
  if (!first) return { taken: [], downstream: [], concernsSchedules: false };
  const all = await readDownstream(tx, workspaceId, successes);
  const unscheduled = all.filter((job) => job.schedule === null);
  const concernsSchedules = all.length > PIECE || all.length > unscheduled.length;

  const costs = new Map<string, number>();
  for (const { after, cost } of unscheduled)
    for (const name of after) costs.set(name, (costs.get(name) ?? COST_OF_READING) + cost);
  const costOf = ({ job }: Success) => costs.get(job.name) ?? 0;
  if (all.length <= PIECE && costOf(first) <= PIECE) {
    const done = firstWithin(successes, PIECE, costOf);
    const taken = done.filter((success) => costOf(success) > 0);
    const names = new Set(taken.map(({ job }) => job.name));
    const downstream = unscheduled.filter(({ after }) => after.some((name) => names.has(name)));
    return { taken, downstream, left: successes[done.length], concernsSchedules };
  }

  const lacksIt = and(isNull(jobs.schedule), sql`${upstreamSuccesses.position} is distinct from ${first.position}`);
  const lacking = await readDownstream(tx, workspaceId, [first], lacksIt);
  const downstream = firstWithin(lacking, PIECE, (job) => job.cost);
  const left = downstream.length < lacking.length ? first : successes[1];
  return { taken: [first], downstream, left, concernsSchedules };
}
