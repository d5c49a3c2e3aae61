import { amongNames, jobs, scripts, type Transaction } from '@belfry/db';
import { and, eq, inArray, isNull, or, sql } from 'drizzle-orm';
import { suggestion } from '../definition/fields';
import { describeCycle, type NeedsByName, sortGraph } from '../definition/graph';
import { approverLinks, childLinks, type DefinitionLink, jobLinks, paramLinks, scriptLinks } from '../definition/links';
import type { JobDefinition } from '../definition/types';
import type { Problem } from '../definition/yaml';
import { membersByAddress } from '../workspaces/members/people';
import { liveJobsOf } from './queries';

/** A job's links to other jobs. If `paramNames` is missing, any param is accepted. */
type LinkedJob = { name: string; after: string[]; children: string[]; schedule?: string | null; paramNames?: string[] };

/** What the workspace holds: other jobs, each script's version, and the members' addresses. */
type WorkspaceContents = { jobs: LinkedJob[]; scripts: Map<string, number>; members: Set<string> };

const MOST_PARAMS_NAMED = 100;

const namesOf = (links: DefinitionLink[]) => [...new Set(links.map((link) => link.name))];

export const childrenOf = (job: JobDefinition) => namesOf(childLinks(job));

export const linkedOf = (job: JobDefinition): LinkedJob => ({
  ...job,
  children: childrenOf(job),
  paramNames: Object.keys(job.params),
});

/** The jobs with these names, and every job that could be part of a cycle. */
async function readLinked(tx: Transaction, workspaceId: string, names: string[]): Promise<LinkedJob[]> {
  if (names.length === 0) return [];
  const named = amongNames(jobs.name, names);
  const { name, after, children, schedule, paramNames } = jobs;
  return tx
    .select({ name, after, children, schedule, paramNames })
    .from(jobs)
    .where(and(liveJobsOf(workspaceId), or(named, sql`${jobs.after} || ${jobs.children} <> '{}'`)));
}

async function readScriptVersions(tx: Transaction, workspaceId: string, names: string[]) {
  if (names.length === 0) return new Map<string, number>();
  const rows = await tx
    .select({ name: scripts.name, version: scripts.version })
    .from(scripts)
    .where(and(eq(scripts.workspaceId, workspaceId), inArray(scripts.name, names), isNull(scripts.deletedAt)));
  return new Map(rows.map(({ name, version }) => [name, version]));
}

/** The graph of which job starts which: its children, and the jobs without a schedule that come `after` it. */
function startGraph(all: LinkedJob[]): NeedsByName {
  const starts = new Map(all.map((job) => [job.name, [...job.children]]));
  for (const { name, after, schedule } of all) {
    for (const upstream of schedule ? [] : after) starts.get(upstream)?.push(name);
  }
  return starts;
}

/** Finds cycles. Each is keyed by the first of its jobs that is being saved, and listed starting from that job. */
function cyclesOf(all: LinkedJob[], saved: Set<string>): Map<string, { verb: string; cycle: string[] }> {
  const graphs: [string, NeedsByName][] = [
    ['wait for', new Map(all.map((job) => [job.name, job.after.filter((name) => name !== job.name)]))],
    ['run', new Map(all.map((job) => [job.name, job.children]))],
    ['would start', startGraph(all)],
  ];
  const found = new Map<string, { verb: string; cycle: string[] }>();
  for (const [verb, graph] of graphs) {
    for (const cycle of sortGraph(graph).cycles) {
      const from = cycle.findIndex((name) => saved.has(name));
      const name = cycle[from];
      if (name === undefined || cycle.some((member) => found.has(member))) continue;
      found.set(name, { verb, cycle: [...cycle.slice(from, -1), ...cycle.slice(0, from), name] });
    }
  }
  return found;
}

/** Loads the jobs, scripts and members that the definitions refer to. Returns a function that checks one definition. */
export async function linkChecker(tx: Transaction, workspaceId: string, definitions: JobDefinition[]) {
  const approvers = namesOf(definitions.flatMap(approverLinks));
  const members = approvers.length > 0 ? await membersByAddress(tx, workspaceId, approvers) : [];
  return checkLinks(definitions, {
    jobs: await readLinked(tx, workspaceId, namesOf(definitions.flatMap(jobLinks))),
    scripts: await readScriptVersions(tx, workspaceId, namesOf(definitions.flatMap(scriptLinks))),
    members: new Set(members.map(({ email }) => email)),
  });
}

/** As `linkChecker`, for a workspace whose contents are already known. */
export function checkLinks(
  definitions: JobDefinition[],
  { jobs: stored, scripts: versions, members }: WorkspaceContents,
) {
  const saved = new Set(definitions.map((job) => job.name));
  const all = [...definitions.map(linkedOf), ...stored.filter((job) => !saved.has(job.name))];
  const known = new Map(all.map((job) => [job.name, job.paramNames && new Set(job.paramNames)]));
  const cycles = cyclesOf(all, saved);

  return (job: JobDefinition): { problems: Problem[]; scripts: Record<string, number> } => {
    const links = jobLinks(job);
    const used = scriptLinks(job);
    const missing = (kind: string) => (link: DefinitionLink) => ({
      path: link.path,
      message: `There is no ${kind} "${link.name}". Save that first.`,
    });
    const problems = [
      ...links.filter(({ name }) => !known.has(name)).map(missing('job')),
      ...used.filter(({ name }) => !versions.has(name)).map(missing('script')),
      ...paramLinks(job)
        .filter(({ name, child }) => known.get(child)?.has(name) === false)
        .slice(0, MOST_PARAMS_NAMED)
        .map(({ name, child, path }) => ({
          path,
          message: `The job "${child}" has no param "${name}".${suggestion(name, [...(known.get(child) ?? [])])}`,
        })),
      // Only a listed approver can decide the gate, so one who is not a member could block it for ever.
      ...approverLinks(job)
        .filter(({ name }) => !members.has(name))
        .map(({ name, path }) => ({ path, message: `${name} is not a member of this workspace.` })),
    ];
    const { verb, cycle } = cycles.get(job.name) ?? {};
    // A job that is `after` itself already gets an issue when it is parsed.
    if (cycle && !job.after.includes(job.name)) {
      const link = links.find(({ name }) => name === cycle[1]) ?? links[0];
      problems.push({
        path: link?.path ?? [],
        message: `These jobs ${verb} each other in a cycle: ${describeCycle(cycle)}.`,
      });
    }
    return { problems, scripts: Object.fromEntries(used.map(({ name }) => [name, versions.get(name) ?? 0])) };
  };
}
