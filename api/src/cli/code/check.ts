import { readDefinition } from '../../definition/parse';
import { isMapping, type Problem } from '../../definition/yaml';
import { checkLinks, linkedOf } from '../../jobs/links';
import { CHANNELS } from '../../notifications/channels/catalogue';
import type { Destinations } from '../../notifications/delivery/types';
import { checkRule } from '../../notifications/rules/check';
import type { NotificationRuleInput } from '../../notifications/rules/rule.type';
import { Refusal } from '../../runtime/errors';
import { label } from '../../workspaces/label';
import type { Channel, Rule, Topic } from './notifications';
import type { Declarations, Declared, FileIssue } from './read';
import type { WorkspaceState } from './stored';

/** What the workspace has and keeps, although the files do not declare it. */
export type KeptItems = Pick<WorkspaceState, keyof Declarations>;

const VARIABLE = /\$\{\{\s*env\.(\w+)\s*\}\}/g;

/** A channel's config with each `${{ env.NAME }}` filled in, and a problem for each variable that is not set. */
export function configOf({ config }: Channel) {
  const unset: Problem[] = [];
  const fill = (key: string, value: unknown): unknown => {
    if (Array.isArray(value)) return value.map((item) => fill(key, item));
    if (typeof value !== 'string') return value;
    return value.replace(VARIABLE, (_, name) => {
      if (!process.env[name]) unset.push({ path: ['config', key], message: `The variable ${name} is not set.` });
      return process.env[name] ?? '';
    });
  };
  const entries = isMapping(config) && Object.entries(config).map(([key, value]) => [key, fill(key, value)]);
  return { config: entries ? Object.fromEntries(entries) : config, unset };
}

const nameProblems = (name: string) =>
  label.safeParse(name).error?.issues.map(({ message }) => ({ path: ['name'], message })) ?? [];

function channelProblems(channel: Channel, stored: WorkspaceState, needsVariables: boolean): Problem[] {
  if (channel.config === undefined) {
    const exists = stored.channels.some(({ name, type }) => name === channel.name && type === channel.type);
    const message = 'A new channel needs its "config", as in: config: { url: "${{ env.CHANNEL_URL }}" }';
    return exists ? [] : [{ path: [], message }];
  }
  const stray = JSON.stringify(channel.config).replace(VARIABLE, '').includes('${{');
  if (stray) return [{ path: ['config'], message: 'The only expression here is ${{ env.NAME }}.' }];
  const { config, unset } = configOf(channel);
  if (unset.length > 0) return needsVariables ? unset : [];
  const issues = CHANNELS[channel.type].config.safeParse(config).error?.issues ?? [];
  return issues.map(({ path, message }) => ({ path: ['config', ...path], message }));
}

export const inputOf = <T extends Rule>(rule: T) => ({
  ...rule,
  scope: rule.scope ?? (rule.job ? 'ONE_JOB' : 'ALL_JOBS'),
});

/** Runs the server's own checks on the workspace as it would be after applying the files. */
export function checkDeclarations(
  code: Declarations,
  kept: KeptItems,
  stored: WorkspaceState,
  needsVariables: boolean,
): FileIssue[] {
  const names = (kind: keyof Declarations) => new Set([...(code[kind] ?? []), ...kept[kind]].map(({ name }) => name));
  const jobs = names('jobs');
  const known = { channels: names('channels'), topics: names('topics'), members: new Set(stored.members) };

  const keptJobs = kept.jobs.map(({ source }) => readDefinition(source).definition);
  const linksOf = checkLinks(code.jobs?.map(({ definition }) => definition) ?? [], {
    jobs: keptJobs.map(linkedOf),
    scripts: new Map([...names('scripts')].map((name) => [name, 0])),
    members: known.members,
  });

  const topicProblems = ({ channels }: Topic): Problem[] =>
    channels.length === 0
      ? [{ path: ['channels'], message: 'Name at least one channel.' }]
      : channels.flatMap((name, at) =>
          known.channels.has(name) ? [] : { path: ['channels', at], message: `There is no channel "${name}".` },
        );

  // `checkRule` only asks these collections whether a name exists.
  const destinations = known as unknown as Destinations;

  function ruleProblems(rule: Rule): Problem[] {
    try {
      // `checkRule` treats a missing key as null, as GraphQL does.
      checkRule(inputOf(rule) as NotificationRuleInput, rule.job && jobs.has(rule.job) ? rule.job : null, destinations);
      return [];
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return (error.extensions.issues ?? []).map(({ path, message }) => ({ path: path.split('.').slice(1), message }));
    }
  }

  const inFiles = <T>(items: Declared<T>[] | undefined, problems: (item: Declared<T>) => Problem[]) =>
    (items ?? []).flatMap((item) => item.place(problems(item)));

  /** Reports kept items that refer to something that --prune would delete. */
  const inKept = <T extends { name: string }>(kind: string, items: T[], problems: (item: T) => Problem[]) =>
    items.flatMap((item) =>
      problems(item).flatMap(({ message }) => {
        const [, missing] = /^There is no (\w+ ".*")\./.exec(message) ?? [];
        return missing
          ? { file: '--prune', path: '', message: `The ${kind} "${item.name}" still uses the ${missing}.` }
          : [];
      }),
    );

  return [
    ...inFiles(code.jobs, ({ definition }) => linksOf(definition).problems),
    ...inFiles(code.channels, ({ value }) => [
      ...nameProblems(value.name),
      ...channelProblems(value, stored, needsVariables),
    ]),
    ...inFiles(code.topics, ({ value }) => [...nameProblems(value.name), ...topicProblems(value)]),
    ...inFiles(code.rules, ({ value }) => ruleProblems(value)),
    ...inKept('job', keptJobs, (job) => linksOf(job).problems),
    ...inKept('topic', kept.topics, topicProblems),
    ...inKept('rule', kept.rules, ruleProblems),
  ];
}
