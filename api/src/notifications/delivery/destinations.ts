import { createHash } from 'node:crypto';
import {
  type ContactProtocol,
  channels,
  contactPoints,
  notificationSettings,
  type Transaction,
  topics,
} from '@belfry/db';
import { eq } from 'drizzle-orm';
import type { Runtime } from '../../runtime/runtime';
import { membersWhere } from '../../workspaces/members/people';
import { recipientAddress } from '../channels/config';
import type { Destination, Destinations, Person } from './types';

/** An address can hold a URL's token, so only its hash is stored. */
export const hashAddress = (address: string) => createHash('sha256').update(address).digest('base64url').slice(0, 22);

/** The address of one recipient, whether as a member or in a channel's list. */
export const mailboxOf = (medium: string, recipient: string) => hashAddress(recipientAddress(medium, [recipient]));

const WORDS = { INBOX: 'inbox', EMAIL: 'e-mail', SMS: 'SMS', PHONE: 'phone' };

export const NO_CARRIER = {
  EMAIL: 'The workspace has no channel that carries e-mail, and the instance has no mail server.',
  SMS: 'The workspace has no channel that carries text messages.',
  PHONE: 'The workspace has no channel that carries calls.',
};

export async function loadDestinations(
  app: Pick<Runtime, 'database' | 'settings'>,
  tx: Transaction,
  workspaceId: string,
): Promise<Destinations> {
  const { id, name, type, sendOn, address, mailboxes, scheme } = channels;
  const [channelRows, topicRows, [settings], points, memberRows, administrators] = await Promise.all([
    tx
      .select({ id, name, type, sendOn, address, mailboxes, scheme })
      .from(channels)
      .where(eq(channels.workspaceId, workspaceId)),
    tx.select().from(topics).where(eq(topics.workspaceId, workspaceId)),
    tx.select().from(notificationSettings).where(eq(notificationSettings.workspaceId, workspaceId)),
    tx.select().from(contactPoints).where(eq(contactPoints.workspaceId, workspaceId)),
    membersWhere(tx, workspaceId),
    // Row-level security may hide them from `tx`, and waiting for a second connection of its pool could block for ever.
    app.database.sql<{ id: string; email: string }[]>`select id, email from users where administrator`,
  ]);
  const confirmed = new Map(points.map((point) => [`${point.userId} ${point.protocol}`, point.value]));

  function personOf({ id: userId, email }: { id: string; email: string }, admin: boolean): Person {
    const by = (medium: ContactProtocol, recipient: string | null): Destination => ({
      name: `${email} (${WORDS[medium]})`,
      address: mailboxOf(medium, recipient ?? userId),
      medium,
      sendOn: 'ALL',
      channelId: null,
      scheme: null,
      userId,
      recipient,
      unreachable: null,
    });
    function carried(medium: keyof typeof NO_CARRIER): Destination {
      const recipient = confirmed.get(`${userId} ${medium}`) ?? (medium === 'EMAIL' ? email : null);
      const channelId = settings?.carriers[medium] ?? null;
      const noCarrier = channelId || (medium === 'EMAIL' && app.settings.smtpUrl) ? null : NO_CARRIER[medium];
      const unreachable = recipient ? noCarrier : `${email} has no confirmed number for ${WORDS[medium]}.`;
      return { ...by(medium, recipient), channelId, unreachable };
    }
    const reach = { INBOX: by('INBOX', null), EMAIL: carried('EMAIL'), SMS: carried('SMS'), PHONE: carried('PHONE') };
    return { userId, email, admin, reach };
  }

  const byId = new Map<string, Destination>(
    channelRows.map(({ id, type, ...channel }) => [
      id,
      { ...channel, channelId: id, medium: type, userId: null, recipient: null, unreachable: null },
    ]),
  );
  return {
    defaultThrottle: settings?.defaultThrottle ?? 0,
    channels: new Map([...byId.values()].map((channel) => [channel.name, channel])),
    topics: new Map(topicRows.map((topic) => [topic.name, topic.channelIds.flatMap((id) => byId.get(id) ?? [])])),
    members: new Map(memberRows.map((member) => [member.email, personOf(member, member.role === 'ADMIN')])),
    administrators: administrators.map((administrator) => personOf(administrator, true)),
  };
}
