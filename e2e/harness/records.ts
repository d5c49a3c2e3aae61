import type { Drop, NewRecord } from '../../api/src/notifications/delivery/types';
import { writeRecords as writeWithoutWaking } from '../../api/src/notifications/delivery/write';
import type { Facts } from '../../api/src/notifications/messages/facts';
import type { TestBelfry } from './belfry';
import type { Client, TestWorkspace } from './client';

export interface ChannelLike {
  type: string;
  config: unknown;
}

const SAVE_CHANNEL = `mutation ($workspace: String!, $input: ChannelInput!) {
  saveChannel(workspace: $workspace, input: $input) { id name type sendOn }
}`;

export const saveChannel = async (client: Client, name: string, { type, config }: ChannelLike, more?: object) =>
  (await client.gql(SAVE_CHANNEL, { input: { name, type, config, ...more } })).saveChannel;

/** Oldest first. `filter` is arguments of `notifications`, such as `statuses: [SENT]`. */
export async function recordsOf(workspace: TestWorkspace, filter = '') {
  const { notifications } = await workspace.read(
    `notifications(first: 500, ${filter}) { nodes { id kind status reason jobName destination message deliveryAttempts } }`,
  );
  return notifications.nodes.reverse();
}

type Draft = Partial<Omit<NewRecord, 'facts' | 'destination'>> & {
  /** A channel's name, or a member's address and a protocol. */
  to: string | [string, 'INBOX' | 'EMAIL' | 'SMS' | 'PHONE'];
  facts?: Partial<Facts>;
};

/** Writes records as a rule would, by default PENDING ones of a failure, and returns their ids. */
export async function writeRecords(
  { app }: TestBelfry,
  workspace: TestWorkspace,
  drafts: Draft[],
  { deliver = true, drops = [] as Drop[] } = {},
) {
  const now = app.clock.now();
  const rows = await app.database.db.transaction(async (tx) => {
    const { channels, members } = await app.delivery.destinations(tx, workspace.id);
    const records = drafts.map(({ to, facts, jobName = 'nightly-load', ...draft }): NewRecord => {
      const destination = typeof to === 'string' ? channels.get(to) : members.get(to[0])?.reach[to[1]];
      if (!destination) throw new Error(`There is no destination ${to}.`);
      const url = `${app.settings.url}/run?w=${workspace.slug}&id=1`;
      const common = { createdAt: now, type: 'ABNORMAL', outcome: 'FAILURE', status: 'PENDING' } as const;
      const happened = { happened: 'failed', state: 'FAILED', failedTask: 'load', alarmTime: now };
      return {
        ...common,
        ruleName: 'failures',
        actionName: 'tell',
        jobName,
        destination,
        facts: { workspace: workspace.slug, job: jobName, type: 'ABNORMAL', url, ...happened, ...facts },
        ...draft,
      };
    });
    if (deliver) return app.delivery.write(tx, workspace.id, records, drops);
    return (await writeWithoutWaking(app, tx, workspace.id, records, drops)).rows;
  });
  return rows.map(({ id }) => id);
}

/** An ABNORMAL rule for all jobs with one action, unless `more` says otherwise. */
export const saveRuleFor = (client: Client, action: object, more?: object) =>
  client.gql(
    'mutation ($workspace: String!, $input: NotificationRuleInput!) { saveNotificationRule(workspace: $workspace, input: $input) { id } }',
    {
      input: { name: 'failures', scope: 'ALL_JOBS', type: 'ABNORMAL', actions: [{ name: 'tell', ...action }], ...more },
    },
  );
