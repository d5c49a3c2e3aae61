import { templatesIn } from '../expressions/sites';
import { render } from '../expressions/templates';
import { filled, mapOf, name, text, withoutTemplate } from '../fields';
import { type Preparation, workerKind } from './kind';

export interface ProcessWork {
  kind: 'process';
  /** Run by its `#!` line, or else by the shell. */
  source: string;
  env: Record<string, string>;
  cwd?: string;
}

type ProcessFields = Pick<ProcessWork, 'env' | 'cwd'>;

const keys = {
  env: mapOf(text, /^[A-Za-z_]\w*$/, "A variable's name has only letters, digits and _, and starts with no digit.")
    .optional()
    .describe('Variables for a shell or script task.'),
  cwd: filled.optional().describe('The folder in which a shell or script task runs.'),
};

const sites = ({ env, cwd }: ProcessFields) => [...templatesIn(env, ['env'], 'secrets'), ...templatesIn(cwd, ['cwd'])];

const prepare = (source: string, { env, cwd }: ProcessFields, { scope, task, attempt }: Preparation): ProcessWork => ({
  kind: 'process',
  source: source.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n'),
  cwd: cwd && render(cwd, scope),
  env: {
    ...Object.fromEntries(Object.entries(env).map(([variable, value]) => [variable, render(value, scope)])),
    BELFRY_RUN_ID: scope.run.id,
    BELFRY_TASK: task,
    BELFRY_ATTEMPT: String(attempt),
    BELFRY_DATE: scope.run.date,
  },
});

export const shell = workerKind({
  schema: withoutTemplate('Put the value in "env", and write "$NAME" in the command.').describe('A command for bash.'),
  keys,
  parse: (command, { env = {}, cwd }) => ({ command, env, cwd }),
  sites: (task) => sites(task),
  prepare: (task, preparation) => prepare(task.command, task, preparation),
  requires: () => ['process'],
});

export const script = workerKind({
  schema: name.describe('The name of a script of the workspace.'),
  keys,
  parse: (script, { env = {}, cwd }) => ({ script, env, cwd }),
  sites: (task) => sites(task),
  script: (task) => task.script,
  prepare: (task, preparation) => prepare(preparation.script, task, preparation),
  requires: () => ['process'],
});
