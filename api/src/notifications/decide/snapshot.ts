import type { Pieces } from '../../runtime/meter/pacer';
import type { Destinations } from '../delivery/types';
import type { AlertState } from './alert-state';
import { decide } from './decide';
import { ruleCovers, silenceCovers } from './rule';
import type { DecisionContext, DecisionResult, JobFacts, Occurrence, Rule, Silence } from './types';

/** Which jobs wait for which, by `after`. */
export interface Dependencies {
  upstreamOf(jobId: string): { id: string; name: string }[];
  /** Returns the jobs' names. */
  downstreamOf(jobId: string): string[];
  /** Greater than that of every job that it waits for. */
  depthOf(jobId: string): number;
}

/** The part of a workspace that a series of decisions needs, loaded once. */
export interface WorkspaceSnapshot {
  rules: readonly Rule[];
  silences: readonly Silence[];
  destinations: Destinations;
  dependencies: Dependencies;
  /** By job. `decideNext` keeps it current. */
  alertStates: Map<string, readonly AlertState[]>;
  newId(): string;
}

export function contextOf(snapshot: WorkspaceSnapshot, job: JobFacts, now: number): DecisionContext {
  let above: ReturnType<Dependencies['upstreamOf']> | undefined;
  return {
    now,
    job,
    rules: snapshot.rules.filter((rule) => ruleCovers(rule, job.id)),
    silences: snapshot.silences.filter((silence) => silenceCovers(silence, job)),
    destinations: snapshot.destinations,
    upstream() {
      above ??= snapshot.dependencies.upstreamOf(job.id);
      return above.map(({ id, name }) => ({ name, alertStates: snapshot.alertStates.get(id) ?? [] }));
    },
    newId: snapshot.newId,
  };
}

/** Decides, and puts the job's new alert states in the snapshot for the next decision. */
export function* decideNext(
  snapshot: WorkspaceSnapshot,
  context: DecisionContext,
  occurrence: Occurrence,
): Pieces<DecisionResult> {
  const decided = yield* decide(context, snapshot.alertStates.get(context.job.id) ?? [], occurrence);
  snapshot.alertStates.set(context.job.id, decided.alertStates);
  return decided;
}

/**
 * Sorts simultaneous occurrences with upstream jobs first, so that their incidents are open in time to inhibit the jobs
 * downstream.
 */
export const inCausalOrder = <T extends { jobId: string }>({ depthOf }: Dependencies, items: T[]): T[] =>
  items.toSorted((one, other) => depthOf(one.jobId) - depthOf(other.jobId));

interface DependencyNode {
  id: string;
  name: string;
  after: string[];
  paused: boolean;
}

function reachable(
  start: DependencyNode | undefined,
  next: (job: DependencyNode) => DependencyNode[],
): DependencyNode[] {
  if (!start) return [];
  // A Set's iterator also visits what is added on the way.
  const found = new Set([start]);
  for (const job of found) for (const other of next(job)) found.add(other);
  return [...found].slice(1);
}

/** By id, the length of the longest chain above each job. */
function depthsOf(links: DependencyNode[], above: (job: DependencyNode) => DependencyNode[]) {
  const depths = new Map<string, number>();
  const entered = new Set<DependencyNode>();
  // A chain can be too long for recursion.
  const stack = [...links];
  for (let job = stack.pop(); job; job = stack.pop()) {
    if (depths.has(job.id)) continue;
    const parents = above(job);
    if (entered.has(job)) depths.set(job.id, Math.max(0, ...parents.map(({ id }) => (depths.get(id) ?? 0) + 1)));
    else stack.push(job, ...parents.filter((parent) => !entered.has(parent)));
    entered.add(job);
  }
  return depths;
}

/**
 * Both directions include indirect dependencies. A paused job does not count as downstream, since nothing is holding it
 * up.
 */
export function dependenciesOf(links: DependencyNode[]): Dependencies {
  const byId = new Map(links.map((job) => [job.id, job]));
  const byName = new Map(links.map((job) => [job.name, job]));
  const waiting = new Map<string, DependencyNode[]>(links.map((job) => [job.name, []]));
  for (const job of links) if (!job.paused) for (const name of job.after) waiting.get(name)?.push(job);
  const above = (job: DependencyNode) => job.after.flatMap((name) => byName.get(name) ?? []);
  let depths: Map<string, number> | undefined;
  return {
    depthOf(jobId) {
      depths ??= depthsOf(links, above);
      return depths.get(jobId) ?? 0;
    },
    upstreamOf: (jobId) => reachable(byId.get(jobId), above),
    downstreamOf: (jobId) => reachable(byId.get(jobId), (job) => waiting.get(job.name) ?? []).map(({ name }) => name),
  };
}
