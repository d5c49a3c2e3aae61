import { normalised } from '../../definition/yaml';
import { Refusal } from '../../runtime/errors';
import type { Api } from '../client/api';
import { type Channel, parseRule, RULE_FIELDS, type Rule, type Topic, toFileForm } from './notifications';

/** A definition may have 4 MB and a response at most 64 MB, so a page that is too large is asked for again, smaller. */
const PAGE_SIZES = [500, 10];

async function sources(api: Api, list: string, field: string, [page, ...smaller] = PAGE_SIZES): Promise<NamedSource[]> {
  try {
    const items = await api.list<NamedSource>(list, {}, `name source: ${field}`, { page });
    return items.map(({ name, source }) => ({ name, source: normalised(source) }));
  } catch (error) {
    if (smaller.length > 0 && error instanceof Refusal && error.extensions.limit === 'answerSize')
      return sources(api, list, field, smaller);
    throw error;
  }
}

interface NamedSource {
  name: string;
  source: string;
}

export interface WorkspaceState {
  jobs: NamedSource[];
  scripts: NamedSource[];
  channels: Channel[];
  topics: Topic[];
  rules: Rule[];
  /** Undefined if the token may not list them. */
  secrets: string[] | undefined;
  members: string[];
}

type Named = { name: string };

/** What the workspace holds now, in the forms that files have. */
export async function readWorkspace(api: Api): Promise<WorkspaceState> {
  const [jobs, scripts, rules, { role, channels, topics, members }] = await Promise.all([
    sources(api, 'jobs', 'definition'),
    sources(api, 'scripts', 'source'),
    api.list<{ job: Named | null }>('notificationRules', {}, RULE_FIELDS),
    api.read<{
      role: string;
      channels: Channel[];
      topics: (Named & { channels: Named[] })[];
      members: { email: string }[];
    }>('', 'role channels { name type sendOn } topics { name channels { name } } members { email }'),
  ]);
  const mayEdit = role === 'EDITOR' || role === 'ADMIN';
  const { secrets } = mayEdit ? await api.read<{ secrets: Named[] }>('', 'secrets { name }') : { secrets: undefined };
  return {
    jobs,
    scripts,
    channels,
    topics: topics.map(({ name, channels }) => ({ name, channels: channels.map((channel) => channel.name) })),
    rules: rules.map((rule) => parseRule(toFileForm({ ...rule, job: rule.job?.name }))),
    secrets: secrets?.map(({ name }) => name),
    members: members.map(({ email }) => email),
  };
}
