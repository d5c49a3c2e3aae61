import { compile, ExpressionError, type Reference } from './expressions/evaluate';
import { type ExpressionSite, expressionsAt, referencesAt } from './expressions/sites';
import { OPEN } from './expressions/templates';
import { suggestion } from './fields';
import { sitesOf } from './references';
import type { TaskDefinition } from './types';
import type { Path, Problem } from './yaml';

const RUN_FIELDS = ['id', 'trigger', 'scheduledFor', 'date', 'previousDate'];
const TASK_FIELDS = ['ok', 'failed', 'skipped', 'output'];

const SEEN_ONLY_IN = {
  output: '"output" is known only in "expect". For that of an earlier task, write tasks.NAME.output.',
  item: '"item" is known only in the params of a task with "forEach".',
  secrets: 'Secrets can be used only in "env", "http" and "sql.connection".',
};

function referenceProblem(
  { variable, field, subfield }: Reference,
  site: ExpressionSite,
  params: object,
): string | undefined {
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

function typeProblem({ path: [key], text, bare }: ExpressionSite): string | undefined {
  const type = bare ? compile(text).type : 'dyn';
  const [wanted, words] = key === 'forEach' ? ['list', 'a list'] : ['bool', 'true or false'];
  return type === 'dyn' || type.startsWith(wanted) ? undefined : `This must give ${words}, but gives ${type}.`;
}

function mistakesAt(site: ExpressionSite): string[] {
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
