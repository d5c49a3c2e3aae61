import { MINUTE } from './duration';
import { compile, ExpressionError, type Reference } from './expressions/evaluate';
import { OPEN } from './expressions/templates';
import { suggestion } from './fields';
import { expressionsAt, referencesAt, type Site, sitesOf } from './references';
import { KINDS, type WrittenTask } from './schema';
import type { TaskDefinition, TaskKind } from './types';
import type { Path, Problem } from './yaml';

const DEFAULT_RETRY = { times: 0, delay: 10_000, backoff: 2, maxDelay: 60 * MINUTE };
export const HTTP_TIMEOUT = 10 * MINUTE;
const RUN_FIELDS = ['id', 'trigger', 'scheduledFor', 'date', 'previousDate'];

const TASK_FIELDS = ['ok', 'failed', 'skipped', 'output'];

const ONLY_FOR = {
  env: ['shell', 'script'],
  cwd: ['shell', 'script'],
  params: ['job'],
  forEach: ['job'],
  parallelism: ['forEach'],
} as const;

const SEEN_ONLY_IN = {
  output: '"output" is known only in "expect". For that of an earlier task, write tasks.NAME.output.',
  item: '"item" is known only in the params of a task with "forEach".',
  secrets: 'Secrets can be used only in "env", "http" and "sql.connection".',
};

/** What is wrong with the choice of a task's keys, whatever their values. */
export function keyProblems(task: Record<string, unknown>): Problem[] {
  const has = (key: string) => task[key] != null || (key === 'gate' && key in task);
  const [kind, second] = KINDS.filter(has);
  if (!kind) return [{ path: [], message: `A task needs one of ${KINDS.join(', ')}.` }];
  const problems = Object.entries(ONLY_FOR)
    .filter(([key, owners]) => has(key) && !owners.some(has))
    .map(([key, owners]) => ({ path: [key], message: `"${key}" is only for a task with "${owners.join('" or "')}".` }));
  if (second)
    problems.push({ path: [second], message: `A task has one kind, but this has "${kind}" and "${second}".` });
  return problems;
}

function kindOf({ shell, script, http, sql, gate, job, wait, env = {}, cwd, ...task }: WrittenTask): TaskKind {
  if (shell !== undefined) return { kind: 'shell', command: shell, env, cwd };
  if (script !== undefined) return { kind: 'script', script, env, cwd };
  if (http) {
    const { url, body, status, headers = {}, method = body === undefined ? 'GET' : 'POST' } = http;
    return { kind: 'http', url, method, headers, body, status };
  }
  if (sql) return { kind: 'sql', connection: sql.connection, query: sql.query, params: sql.params ?? [] };
  if (job !== undefined) {
    return { kind: 'job', job, params: task.params ?? {}, forEach: task.forEach, parallelism: task.parallelism ?? 10 };
  }
  if (wait !== undefined) return { kind: 'wait', duration: wait };
  return { kind: 'gate', message: gate?.message, approvers: gate?.approvers ?? [] };
}

export function taskOf(name: string, task: WrittenTask): TaskDefinition {
  const { when, expect, allowFailure, block, queue, priority, retry } = task;
  return {
    name,
    ...kindOf(task),
    needs: [...new Set(task.needs)],
    when,
    if: task.if,
    expect,
    allowFailure,
    block,
    timeout: task.gate?.timeout ?? task.timeout ?? (task.http ? HTTP_TIMEOUT : undefined),
    queue,
    priority,
    // A long delay is meant as written, even without a `maxDelay` to match.
    retry: { ...DEFAULT_RETRY, maxDelay: Math.max(DEFAULT_RETRY.maxDelay, retry?.delay ?? 0), ...retry },
  };
}

export const PING_TASK = 'ping';

export const pingTask = (grace: number): TaskDefinition => ({
  name: PING_TASK,
  kind: 'ping',
  needs: [],
  when: 'success',
  allowFailure: false,
  timeout: grace,
  queue: 'default',
  priority: 0,
  retry: DEFAULT_RETRY,
});

export function gateProblems({ gate, allowFailure, timeout }: WrittenTask): Problem[] {
  const problems: Problem[] = [];
  if (gate !== undefined && allowFailure)
    problems.push({ path: ['allowFailure'], message: 'A gate cannot have this.' });
  if (gate?.timeout && timeout) problems.push({ path: ['timeout'], message: 'The gate already has a timeout.' });
  return problems;
}

function referenceProblem({ variable, field, subfield }: Reference, site: Site, params: object): string | undefined {
  if (variable === 'tasks' && field !== undefined && !TASK_FIELDS.includes(subfield ?? 'ok')) {
    return `A task has no "${subfield}". It has ${TASK_FIELDS.join(', ')}.`;
  }
  if (variable === 'secrets' && site.sees === 'secrets' && field !== undefined && subfield !== undefined) {
    return `A secret is text, and has no "${subfield}". For a name with a dot, write secrets["${field}.${subfield}"].`;
  }
  if (variable === 'run' && RUN_FIELDS.includes(field ?? '') && subfield !== undefined) {
    return `run.${field} is text, and has no "${subfield}". For a part of a date, use formatTime.`;
  }
  if (variable === 'run' || variable === 'params') {
    const known =
      variable === 'run' ? RUN_FIELDS.includes(field ?? 'id') : field === undefined || Object.hasOwn(params, field);
    if (known) return undefined;
    if (variable === 'params') {
      const dotted = `${field}.${subfield}`;
      const advice = Object.hasOwn(params, dotted) ? ` For a name with a dot, write params["${dotted}"].` : '';
      return `The job's "params" do not have "${field}".${advice}`;
    }
    return `There is no run.${field}.${suggestion(field ?? '', RUN_FIELDS)}`;
  }
  if (variable !== 'tasks' && variable !== site.sees) return SEEN_ONLY_IN[variable];
  if (field !== undefined || variable === 'output' || variable === 'item') return undefined;
  return `Write the name out, as in ${variable}.NAME or ${variable}["NAME"].`;
}

function typeProblem({ path: [key], text, bare }: Site): string | undefined {
  const type = bare ? compile(text).type : 'dyn';
  const [wanted, words] = key === 'forEach' ? ['list', 'a list'] : ['bool', 'true or false'];
  return type === 'dyn' || type.startsWith(wanted) ? undefined : `This must give ${words}, but gives ${type}.`;
}

function mistakesAt(site: Site): string[] {
  const mistakes = expressionsAt(site).flatMap((expression) => compile(expression).mistakes);
  const hasTemplate = site.bare && compile(site.text).texts.some((text) => text.includes(OPEN) && text.includes('}}'));
  return hasTemplate ? [...mistakes, '${{ }} is not filled in within quotes. Write the expression bare.'] : mistakes;
}

/** Checks a task's expressions, lists the tasks that they read, and counts their characters. */
export function checkExpressions(task: TaskDefinition, params: object) {
  const problems: Problem[] = [];
  const reads: { path: Path; task: string }[] = [];
  let length = 0;
  for (const site of sitesOf(task)) {
    try {
      length += expressionsAt(site).join('').length;
      const references = referencesAt(site);
      const messages = new Set([
        typeProblem(site),
        ...mistakesAt(site),
        ...references.map((read) => referenceProblem(read, site, params)),
      ]);
      for (const message of messages) if (message) problems.push({ path: site.path, message });
      const named = new Set(references.flatMap(({ variable, field }) => (variable === 'tasks' ? (field ?? []) : [])));
      for (const name of named) reads.push({ path: site.path, task: name });
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      problems.push({ path: site.path, message: error.message });
    }
  }
  return { problems, reads, length };
}
