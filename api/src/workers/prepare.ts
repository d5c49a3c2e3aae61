import { render, renderJson, renderUrl } from '../definition/expressions/templates';
import type { Scope } from '../definition/types';
import type { Assignment } from '../runs/types';
import { httpWork } from './executors/http/request';
import type { Work } from './orders';

/** Fills in a task's expressions. Throws an ExpressionError that names a missing value. */
export function workOf({ definition: task, runId, attempt }: Assignment, scope: Scope, script = ''): Work {
  if (task.kind === 'http') return httpWork(task, scope);
  if (task.kind === 'sql') {
    const params = task.params.map((param) => renderJson(param, scope));
    return { kind: 'sql', connection: renderUrl(task.connection, scope), query: task.query, params };
  }
  const source = task.kind === 'shell' ? task.command : script;
  return {
    kind: 'process',
    source: source.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n'),
    cwd: task.cwd && render(task.cwd, scope),
    env: {
      ...Object.fromEntries(Object.entries(task.env).map(([name, text]) => [name, render(text, scope)])),
      BELFRY_RUN_ID: runId,
      BELFRY_TASK: task.name,
      BELFRY_ATTEMPT: String(attempt),
      BELFRY_DATE: scope.run.date,
    },
  };
}
