import { type ChannelType, members, workspaces } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { v5 } from 'uuid';
import type { WorkspacesApp } from '../../workspaces/feature';
import { instanceAdministrator, membersWhere } from '../../workspaces/members/people';
import { CHANNELS } from '../channels/catalogue';
import type { OutgoingMessage } from '../channels/channel';
import { digest } from '../messages/digest';
import { compose } from '../messages/render';
import { RECORD_CONTENT } from '../shapes';
import { attempt, type Transport, type TryResult } from './attempt';
import type { Claimed } from './claim';
import { mailboxOf } from './destinations';

const impossible = (note: string): TryResult => ({ sent: false, permanent: true, note });

const GONE = 'The service says that this URL no longer exists. Give the channel a new one.';

/** Returns null to send to all of the channel's own recipients. */
function recipientsOf({ recipients, only }: Claimed, { type, config }: Transport): string[] | null {
  if (recipients || !only || !config) return recipients;
  const chosen = CHANNELS[type].recipients?.(config).filter((one) => only.includes(mailboxOf(type, one)));
  return chosen?.length ? chosen : null;
}

function outgoingOf(record: Claimed, transport: Transport): OutgoingMessage {
  const { id, kind, outcome, incidentId } = record;
  const content = RECORD_CONTENT.decode(record.content);
  const recipients = recipientsOf(record, transport);
  return {
    id,
    kind,
    failure: outcome === 'FAILURE',
    incidentId,
    recipients,
    facts: content.facts,
    message: compose(content),
  };
}

/** Builds one message from several records, addressed to the recipients of all of them. */
function digestOf(first: Claimed, all: Claimed[], transport: Transport, slug: string, url: string): OutgoingMessage {
  const single = outgoingOf(first, transport);
  const lists = first.userId ? [single.recipients] : all.map((record) => recipientsOf(record, transport));
  return {
    ...single,
    id: v5(all.map(({ id }) => id).join(), first.id),
    incidentId: null,
    recipients: lists.every((list) => list !== null) ? [...new Set(lists.flat())] : null,
    facts: { ...single.facts, url, acknowledgeUrl: null },
    message: digest(slug, url, all),
  };
}

/**
 * Sends an acknowledgement or resolve with the configs that opened the alert, even if its channel or workspace has
 * since been changed or deleted.
 */
async function followUp(app: WorkspacesApp, type: ChannelType, record: Claimed): Promise<TryResult> {
  const [workspace = { trusted: false }] = await app.database.db
    .select({ trusted: workspaces.trusted })
    .from(workspaces)
    .where(eq(workspaces.id, record.workspaceId));
  const configs = [...new Set(record.alertConfigs.map((sealed) => app.vault.open(sealed)))];
  const transports = configs.map((config): Transport => ({ type, config: JSON.parse(config) }));
  const results = await Promise.all(
    transports.map((transport) => attempt(app, workspace, transport, outgoingOf(record, transport))),
  );
  const failures = results.filter((result) => !result.sent);
  return failures.find(({ permanent }) => !permanent) ?? failures[0] ?? { sent: true };
}

/** A message can be retried for a day, and its recipient may be removed meanwhile. */
async function hasLeft({ database: { db } }: WorkspacesApp, { workspaceId, userId }: Claimed) {
  if (!userId) return false;
  const [member] = await membersWhere(db, workspaceId, eq(members.userId, userId));
  return !member && (await instanceAdministrator(db))?.id !== userId;
}

/** Tries one record, or several as a digest, by way of the first one's channel. */
export async function send(app: WorkspacesApp, first: Claimed, all: Claimed[]): Promise<TryResult> {
  const { medium, channel, channelId } = first;
  if (medium === 'INBOX' || medium === null) return { sent: true };
  if (first.alertConfigs.length > 0) return followUp(app, medium, first);
  const workspace = await app.workspaces.byId(first.workspaceId);
  if (!workspace) return impossible('The workspace was deleted.');
  if (channelId && channel?.type !== medium) return impossible('The channel was deleted, or is now of another type.');
  const toOneMember = all.every(({ userId }) => userId === first.userId);
  if (toOneMember && (await hasLeft(app, first))) return impossible('The recipient is no longer a member.');
  if (channel?.gone) return { sent: false, permanent: true, gone: true, note: GONE };

  // Hundreds of tries can wait for one read of the workspace, and would otherwise be composed in one turn.
  await app.meter.slice(first.workspaceId);
  const transport = { type: medium, config: channel ? JSON.parse(app.vault.open(channel.sealedConfig)) : undefined };
  if (all.length === 1) return attempt(app, workspace, transport, outgoingOf(first, transport));

  const url = `${app.settings.url}/records?w=${workspace.slug}`;
  const result = await attempt(app, workspace, transport, digestOf(first, all, transport, workspace.slug, url));
  return result.sent
    ? { ...result, note: result.note ?? `Sent in a digest of ${all.length}, during a storm.` }
    : result;
}
