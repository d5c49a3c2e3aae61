import { formatDuration } from '../../definition/duration';
import { printResult, terminalSafe } from '../output';
import { type ClientFlags, connect } from './api';

interface Incident {
  id: string;
  ruleName: string;
  summary: string;
}

export async function acknowledge(
  job: string,
  flags: ClientFlags & { rule?: string; action?: string[]; for?: number },
) {
  if (flags.action && !flags.rule) throw new Error('--action needs the --rule that it belongs to.');
  const api = await connect(flags);
  await api.job(job, 'id');
  const open = await api.list<Incident>(
    'incidents',
    { job: ['String', job], open: ['Boolean', true] },
    'id ruleName summary',
  );
  const incidents = open.filter(({ ruleName }) => flags.rule === undefined || ruleName === flags.rule);
  if (incidents.length === 0)
    throw new Error(`"${job}" has no open incident${flags.rule ? ` under "${flags.rule}"` : ''}.`);
  const duration = flags.for && formatDuration(flags.for);
  const acknowledged = [];
  for (const incident of incidents) {
    const { actionStatuses } = await api.mutate<{ actionStatuses: { action: string; ackState: string }[] }>(
      'acknowledgeIncident',
      { incident: ['ID!', incident.id], actions: ['[String!]', flags.action], duration: ['Duration', duration] },
      'actionStatuses { action ackState }',
    );
    const actions = actionStatuses.filter(({ ackState }) => ackState === 'ACKED').map(({ action }) => action);
    if (actions.length > 0) acknowledged.push({ ...incident, actions });
  }
  if (acknowledged.length === 0) throw new Error('Nobody has been told of it yet, so there is nothing to acknowledge.');
  const lines = acknowledged.map(
    ({ ruleName, actions, summary }) => `Acknowledged "${ruleName}" (${actions.join(', ')}): ${summary}`,
  );
  printResult(flags, acknowledged, terminalSafe(lines.join('\n')));
}

interface SilenceFlags extends ClientFlags {
  comment: string;
  tag?: string[];
  all?: boolean;
  from?: number;
  for?: number;
  until?: number;
  hold?: boolean;
}

export async function silence(jobs: string[], flags: SilenceFlags) {
  // The API silences everything if nothing is named, so an empty variable in a script must not be passed on as that.
  if (Boolean(flags.all) === (jobs.length > 0 || flags.tag !== undefined))
    throw new Error('Name jobs or a --tag, or else give --all.');
  const until = flags.for === undefined ? flags.until : (flags.from ?? Date.now()) + flags.for;
  if (until === undefined) throw new Error('Say how long, with --for or --until.');
  const created = await (await connect(flags)).mutate<{ from: string; until: string }>(
    'createSilence',
    {
      jobs: ['[String!]', jobs.length > 0 ? jobs : undefined],
      tags: ['[String!]', flags.tag],
      from: ['DateTime', flags.from && new Date(flags.from)],
      until: ['DateTime!', new Date(until)],
      comment: ['String!', flags.comment],
      hold: ['Boolean!', flags.hold],
    },
    'id from until jobs tags hold',
  );
  printResult(flags, created, `Silenced from ${created.from} until ${created.until}.`);
}
