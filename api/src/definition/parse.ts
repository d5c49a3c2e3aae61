import type { z } from 'zod';
import { badInput, type Issue, limitExceeded } from '../runtime/errors';
import { checkExpressions } from './check-expressions';
import { cronProblem, scheduleOf } from './cron';
import { OPEN } from './expressions/templates';
import { isName, NAME_HINT, problemsOf, suggestion } from './fields';
import { ancestry, describeCycle, sortGraph } from './graph';
import { LARGEST_PARAMS } from './params';
import { type WrittenJob, writtenJob, writtenTask } from './schema';
import { keyProblems, kindProblems, pingTask, taskOf } from './tasks';
import type { JobDefinition, TaskDefinition } from './types';
import { isMapping, type Path, type Problem, readYaml, type YamlFile } from './yaml';

const MOST_TASKS = 10_000;
/** In characters, over all of a job's expressions. One step of a run may have to compile them all. */
const LONGEST_EXPRESSIONS = 1_000_000;
const MOST_ISSUES = 200;
const MOST_SUGGESTIONS = 20;
const FIXED = '${{ }} is not filled in here. This is fixed when the job is saved.';

/** Reads what it can: the keys that are at fault are reported, and then left out. */
function readSection<T>(schema: z.ZodType<T>, written: unknown, path: Path, problems: Problem[], fallback = {}) {
  const { data, error } = schema.safeParse(written);
  if (!error) return data;
  const found = problemsOf(error);
  problems.push(...under(path, found.slice(0, MOST_ISSUES)));
  const faulty = new Set(found.map((problem) => problem.path[0]));
  const rest = Object.entries(isMapping(written) ? written : {}).filter(([key]) => !faulty.has(key));
  return schema.safeParse({ ...fallback, ...Object.fromEntries(rest) }).data;
}

const under = (path: Path, problems: Problem[]) =>
  problems.map((problem) => ({ ...problem, path: [...path, ...problem.path] }));

function readTasks(file: YamlFile, written: Record<string, unknown>, params: object, problems: Problem[]) {
  const names = file.keysOf(written);
  if (names.length > MOST_TASKS) throw limitExceeded('A job has at most 10,000 tasks.');
  const tasks: TaskDefinition[] = [];
  const graph = new Map(names.map((name): [string, string[]] => [name, []]));
  const reads: { path: Path; task: string; by: string }[] = [];
  let expressionsLength = 0;
  const noSuchTask = (name: string) =>
    `There is no task "${name}".${problems.length < MOST_SUGGESTIONS ? suggestion(name, names) : ''}`;

  for (const name of names) {
    if (problems.length > MOST_ISSUES) return tasks;
    const path = ['tasks', name];
    const content = written[name] ?? {};
    if (!isName(name)) problems.push({ path, message: NAME_HINT });
    if (name.includes(OPEN)) problems.push({ path, message: FIXED });
    if (isMapping(content)) problems.push(...under(path, keyProblems(content)));
    const checked = readSection(writtenTask, content, path, problems);
    if (!checked) continue;
    const task = taskOf(name, checked);
    const expressions = checkExpressions(task, params);
    expressionsLength += expressions.length;
    if (expressionsLength > LONGEST_EXPRESSIONS)
      throw limitExceeded("A job's expressions have at most 1,000,000 characters in all.");
    problems.push(...under(path, [...kindProblems(checked), ...expressions.problems.slice(0, MOST_ISSUES)]));
    for (const read of expressions.reads) reads.push({ ...read, path: [...path, ...read.path], by: name });
    for (const [index, need] of (checked.needs ?? []).entries()) {
      if (!graph.has(need)) problems.push({ path: [...path, 'needs', index], message: noSuchTask(need) });
    }
    graph.set(name, task.needs);
    tasks.push(task);
  }

  const { order, cycles } = sortGraph(graph);
  for (const cycle of cycles) {
    const message = `These tasks need each other in a cycle: ${describeCycle(cycle)}.`;
    problems.push({ path: ['tasks', cycle[0] ?? '', 'needs'], message });
  }
  const isAncestor = ancestry(graph, order, new Set(reads.map(({ task }) => task).filter((task) => graph.has(task))));
  for (const { path, task, by } of reads) {
    if (!graph.has(task)) problems.push({ path, message: noSuchTask(task) });
    else if (cycles.length === 0 && !isAncestor(by, task)) {
      const advice = task === by ? 'In "expect", its own is "output".' : 'Add it to "needs".';
      problems.push({ path, message: `"${task}" does not come before this task, so it has no result yet. ${advice}` });
    }
  }
  return tasks;
}

type Check = [key: string, problem: string | false | undefined];

function jobProblems(job: WrittenJob, written: Record<string, unknown>): Problem[] {
  const { schedule, timezone, heartbeat, continuous, after = [] } = job;
  const hasTasks = isMapping(job.tasks) && Object.keys(job.tasks).length > 0;
  const checks: Check[] = [
    ...(['name', 'owner', 'tags'] as const).map((key): Check => [key, String(job[key]).includes(OPEN) && FIXED]),
    ['schedule', schedule && cronProblem(schedule, timezone)],
    ['after', after.includes(job.name) && `A job cannot wait for itself, which is a cycle: ${job.name} → ${job.name}.`],
    ['continuous', continuous && (!!schedule || after.length > 0) && 'A continuous job has no "schedule" or "after".'],
    ['heartbeat', heartbeat && !written.schedule && 'A heartbeat needs the "schedule" of what it watches.'],
    ['after', heartbeat && after.length > 0 && 'A heartbeat job cannot wait for other jobs.'],
    ['tasks', heartbeat && hasTasks && 'A heartbeat job has no tasks.'],
    [
      'tasks',
      !written.heartbeat && !hasTasks && 'A job needs a map of tasks, as in "tasks: { hello: { shell: date } }".',
    ],
  ];
  return checks.flatMap(([key, message]) => (message ? { path: [key], message } : []));
}

function definitionOf(job: WrittenJob, tasks: TaskDefinition[], usable: boolean): JobDefinition {
  const after = [...new Set(job.after)];
  const frequent = usable && job.schedule && scheduleOf(job.schedule, job.timezone).slotsPerHour > 1;
  return {
    ...job,
    tags: [...new Set(job.tags)],
    missed: job.missed ?? (frequent ? 'latest' : 'all'),
    after,
    // The work that a heartbeat watches runs elsewhere, so Belfry cannot queue it.
    overlap: job.heartbeat ? 'allow' : (job.overlap ?? (job.schedule || after.length > 0 ? 'queue' : 'allow')),
    params: job.params ?? {},
    tasks: job.heartbeat ? [pingTask(job.heartbeat.grace)] : tasks,
  };
}

/** For params whose defaults are at fault. Other jobs may still be checked against their names. */
const namesOnly = (params: object) => Object.fromEntries(Object.keys(params).map((name) => [name, null]));

export interface Reading {
  /** If there are issues, this is only the part that could be read, and must not be run. */
  definition: JobDefinition;
  /** The definition's own issues and the caller's problems together, sorted by line. */
  issuesWith(more: Problem[]): Issue[];
  locate: YamlFile['place'];
}

export const inLineOrder = (issues: Issue[]) =>
  issues.slice(0, MOST_ISSUES).sort((a, b) => (a.line ?? 0) - (b.line ?? 0));

/** For callers that have checks of their own to report at the same time. Throws if it is not a YAML map at all. */
export function readDefinition(source: string): Reading {
  const file = readYaml(source);
  const written = file.value;
  const problems: Problem[] = [];
  const job = isMapping(written) && readSection(writtenJob, written, [], problems, { name: '?' });
  if (!job) throw badInput(file.place({ path: [], message: 'A definition is a map with a "name" and "tasks".' }));
  if (Buffer.byteLength(JSON.stringify(job.params ?? {})) > LARGEST_PARAMS) {
    throw limitExceeded("A job's params are at most 64 KB.");
  }
  problems.push(...jobProblems(job, written));
  const params = isMapping(written.params) ? written.params : {};
  const tasks = isMapping(job.tasks) ? readTasks(file, job.tasks, params, problems) : [];
  return {
    definition: definitionOf({ ...job, params: job.params ?? namesOnly(params) }, tasks, problems.length === 0),
    issuesWith: (more) =>
      inLineOrder([...file.problems, ...[...problems, ...more].slice(0, MOST_ISSUES).map(file.place)]),
    locate: file.place,
  };
}

/** Checks all that can be checked without a workspace. Throws BAD_USER_INPUT with every issue, or LIMIT_EXCEEDED. */
export function parseDefinition(source: string): JobDefinition {
  const { definition, issuesWith } = readDefinition(source);
  const issues = issuesWith([]);
  if (issues.length > 0) throw badInput(issues);
  return definition;
}
