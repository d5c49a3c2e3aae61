import { stringify } from 'yaml';
import { referencedSecrets } from '../../definition/references';
import { type Api, type ClientFlags, connect } from '../client/api';
import { issueLine, pluralise, printStatus } from '../output';
import { checkDeclarations, type KeptItems } from './check';
import { type Channel, type Rule, type Topic, toFileForm } from './notifications';
import { type Declarations, type FileIssue, readDeclarations } from './read';
import { readWorkspace, type WorkspaceState } from './stored';

const MOST_SHOWN = 100;
const UNFINISHED = ['QUEUED', 'RUNNING', 'PAUSED', 'BLOCKED', 'CANCELLING'];

export type Kind = keyof Declarations;

/** `before` and `after` are the texts to compare. One is missing for what is created or deleted. */
export interface Change {
  kind: Kind;
  name: string;
  before?: string;
  after?: string;
}

export const actionOf = ({ before, after }: Change) =>
  before === undefined ? 'create' : after === undefined ? 'delete' : 'update';
export const nounOf = (kind: Kind) => kind.slice(0, -1);
export const describe = (change: Change) => ({
  action: actionOf(change),
  kind: nounOf(change.kind),
  name: change.name,
});

export const asYaml = (value: unknown) => stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });

const unique = <T>(items: T[]) => [...new Set(items)];
const channelText = ({ name, type, sendOn }: Channel) => asYaml(toFileForm({ name, type, sendOn }));
const topicText = ({ name, channels }: Topic) => asYaml({ name, channels: unique(channels) });

/** Normalises a rule as the server does, so that a different spelling does not show as a change. */
function ruleText(rule: Rule, enabled = true): string {
  const actions = rule.actions.map((action) => ({
    ...action,
    owner: action.owner && {
      protocols: unique(action.owner.protocols),
      cc: unique((action.owner.cc ?? []).map((address) => address.trim().toLowerCase())),
    },
  }));
  const kept = {
    ...rule,
    scope: undefined,
    enabled: rule.enabled ?? enabled,
    dueBy: rule.dueBy?.trim().padStart(5, '0'),
    actions,
  };
  return stringify(toFileForm(kept), { lineWidth: 0, sortMapEntries: true });
}

type Texts = Record<Kind, Map<string, string>>;

function textsOf({ jobs, scripts, channels, topics, rules }: KeptItems, stored: WorkspaceState): Texts {
  const by = <T extends { name: string }>(items: T[], text: (item: T) => string) =>
    new Map(items.map((item) => [item.name, text(item)]));
  const enabled = new Map(stored.rules.map((rule) => [rule.name, rule.enabled]));
  return {
    scripts: by(scripts, ({ source }) => source),
    jobs: by(jobs, ({ source }) => source),
    channels: by(channels, channelText),
    topics: by(topics, topicText),
    rules: by(rules, (rule) => ruleText(rule, enabled.get(rule.name))),
  };
}

function keptOf(code: Declarations, stored: WorkspaceState, prune: boolean): KeptItems {
  function rest<T extends { name: string }>(items: T[], declared?: { name: string }[]): T[] {
    const names = new Set(declared?.map(({ name }) => name));
    return prune && declared ? [] : items.filter(({ name }) => !names.has(name));
  }
  const jobs = rest(stored.jobs, code.jobs);
  const staying = new Set([...jobs, ...(code.jobs ?? [])].map(({ name }) => name));
  return {
    jobs,
    scripts: rest(stored.scripts, code.scripts),
    channels: rest(stored.channels, code.channels),
    topics: rest(stored.topics, code.topics),
    // Deleting a job deletes its rules.
    rules: rest(stored.rules, code.rules).filter(({ job }) => job === undefined || staying.has(job)),
  };
}

function changesOf(code: Declarations, kept: KeptItems, stored: WorkspaceState): Change[] {
  const values = <T>(items: { value: T }[] = []) => items.map(({ value }) => value);
  const { jobs = [], scripts = [] } = code;
  const before = textsOf(stored, stored);
  const after = textsOf(
    { jobs, scripts, channels: values(code.channels), topics: values(code.topics), rules: values(code.rules) },
    stored,
  );
  return (Object.keys(before) as Kind[]).flatMap((kind) => {
    const untouched = new Set(kept[kind].map(({ name }) => name));
    return unique([...after[kind].keys(), ...before[kind].keys()])
      .map((name) => ({ kind, name, before: before[kind].get(name), after: after[kind].get(name) }))
      .filter((change) => change.before !== change.after && !untouched.has(change.name));
  });
}

async function unfinishedRunIssues(api: Api, changes: Change[]): Promise<FileIssue[]> {
  const issues: FileIssue[] = [];
  for (const { name } of changes.filter(({ kind, after }) => kind === 'jobs' && after === undefined)) {
    const [run] = await api.list('runs', { job: ['String', name], states: ['[RunState!]', UNFINISHED] }, 'id', {
      most: 1,
    });
    if (run)
      issues.push({
        file: '--prune',
        path: '',
        message: `The job "${name}" has unfinished runs. Cancel or wait for them.`,
      });
  }
  return issues;
}

function throwIfAny(issues: FileIssue[]) {
  const lines = unique(issues.map((issue) => issueLine(issue.file, issue)));
  if (lines.length === 0) return;
  throw new Error(
    [...lines.slice(0, MOST_SHOWN), `${pluralise(lines.length, 'problem')}. Nothing was changed.`].join('\n'),
  );
}

/** Compares files with the workspace. Throws, naming every problem, unless all the changes can be made. */
export async function plan(paths: string[], flags: ClientFlags & { prune?: boolean }, needsVariables: boolean) {
  const { code, secrets, issues } = readDeclarations(paths);
  throwIfAny(issues);
  const api = await connect(flags);
  const stored = await readWorkspace(api);
  const kept = keptOf(code, stored, flags.prune ?? false);
  const changes = changesOf(code, kept, stored);
  throwIfAny([...checkDeclarations(code, kept, stored, needsVariables), ...(await unfinishedRunIssues(api, changes))]);

  const used = (code.jobs ?? []).flatMap(({ definition }) =>
    definition.tasks.flatMap((task) => referencedSecrets(task)),
  );
  const unset = unique([...secrets, ...used]).filter((name) => stored.secrets?.includes(name) === false);
  if (unset.length > 0) printStatus(`Warning: these secrets are not set in "${api.workspace}": ${unset.join(', ')}.`);
  return { api, code, changes };
}

export function summary(changes: Change[], words: Record<ReturnType<typeof actionOf>, string>): string {
  const parts = Object.entries(words).flatMap(([action, word]) => {
    const { length } = changes.filter((change) => actionOf(change) === action);
    return length > 0 ? `${length} ${word}` : [];
  });
  return parts.length > 0 ? `${parts.join(', ')}.` : 'No changes.';
}
