import { type ChannelType, notificationSettings, records, type Transaction } from '@belfry/db';
import { and, eq, isNotNull } from 'drizzle-orm';
import { Arg, Field, FieldResolver, InputType, Int, Mutation, ObjectType, Resolver } from 'type-graphql';
import { Duration } from '../../graphql/scalars';
import { ExpectedVersion } from '../../graphql/versions';
import { badInput } from '../../runtime/errors';
import { checkVersion } from '../../runtime/versions';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import type { AuditNote } from '../../workspaces/changes/targets';
import { Workspace } from '../../workspaces/workspace.type';
import { change } from '../notifier/locked';
import { reconsider } from '../notifier/reminders';
import { channelsOf } from './channel.type';
import type { DeliveryApp } from './feature';
import { retryNow } from './retry-now';

const CARRIERS = [
  ['emailChannel', 'EMAIL'],
  ['smsChannel', 'SMS'],
  ['phoneChannel', 'PHONE'],
] as const;

@ObjectType({
  description:
    'The channels named here lend their accounts to messages for members, who are reached at their own addresses.',
})
class NotificationSettings {
  workspaceId!: string;
  @Field(() => Duration, { description: 'For actions and rules that set no throttle.' }) defaultThrottle!: number;
  @Field(() => String, { nullable: true }) emailChannel?: string;
  @Field(() => String, { nullable: true }) smsChannel?: string;
  @Field(() => String, { nullable: true }) phoneChannel?: string;
  @Field(() => Boolean, { description: 'Whether the instance has a mail server to fall back on.' })
  instanceMail!: boolean;
  @Field(() => Int) version!: number;
}

@InputType({ description: 'What is left out stays as it is; null clears it.' })
class NotificationSettingsInput {
  @Field(() => Duration, { nullable: true }) defaultThrottle?: number | null;
  @Field(() => String, { nullable: true }) emailChannel?: string | null;
  @Field(() => String, { nullable: true }) smsChannel?: string | null;
  @Field(() => String, { nullable: true }) phoneChannel?: string | null;
}

async function storedSettings(tx: Transaction, workspaceId: string): Promise<typeof notificationSettings.$inferSelect> {
  const [row] = await tx.select().from(notificationSettings).where(eq(notificationSettings.workspaceId, workspaceId));
  return row ?? { workspaceId, defaultThrottle: 0, carriers: {}, version: 1 };
}

@Resolver(() => Workspace)
export class NotificationSettingsResolver {
  constructor(private readonly app: DeliveryApp) {}

  @FieldResolver(() => NotificationSettings)
  notificationSettings(@ParentAccess() access: Access): Promise<NotificationSettings> {
    return access.read((tx) => this.read(tx, access.workspace.id));
  }

  @Permit('manage')
  @Mutation(() => NotificationSettings)
  saveNotificationSettings(
    @InWorkspace() access: Access,
    @Arg('input', () => NotificationSettingsInput) input: NotificationSettingsInput,
    @ExpectedVersion() expectedVersion?: number | null,
  ): Promise<NotificationSettings> {
    const { id, slug } = access.workspace;
    const note: AuditNote = { action: 'saveNotificationSettings', target: `workspace:${slug}` };
    // The notifier's lock also keeps two saves apart.
    return change(this.app, access, note, async (locked) => {
      const { tx } = locked;
      await reconsider(this.app, locked);
      const all = await channelsOf(tx, id);
      const row = await storedSettings(tx, id);
      checkVersion('The notification set-up', row, expectedVersion);
      row.version += 1;
      const before = row.carriers;
      if (input.defaultThrottle !== undefined) row.defaultThrottle = input.defaultThrottle ?? 0;
      for (const [field, type] of CARRIERS) {
        const name = input[field];
        if (name === undefined) continue;
        const channel = all.find((channel) => channel.name === name && channel.type === type);
        if (name !== null && !channel)
          throw badInput({ path: field, message: `There is no ${type} channel "${name}".` });
        row.carriers = { ...row.carriers, [type]: channel?.id };
      }
      await tx
        .insert(notificationSettings)
        .values(row)
        .onConflictDoUpdate({ target: notificationSettings.workspaceId, set: row });
      for (const [, type] of CARRIERS)
        if (row.carriers[type] !== before[type]) await this.moveWaiting(tx, id, type, row.carriers[type] ?? null);
      return this.read(tx, id);
    });
  }

  /** Sends the messages that are waiting for members by the new channel, or with none, by the instance's mail server. */
  private async moveWaiting(tx: Transaction, workspaceId: string, type: ChannelType, channelId: string | null) {
    if (channelId === null && !(type === 'EMAIL' && this.app.settings.smtpUrl)) return;
    const toMembers = and(eq(records.medium, type), isNotNull(records.userId));
    await retryNow(this.app, tx, workspaceId, toMembers);
    await tx
      .update(records)
      .set({ channelId })
      .where(and(eq(records.workspaceId, workspaceId), isNotNull(records.dueAt), toMembers));
  }

  private async read(tx: Transaction, workspaceId: string): Promise<NotificationSettings> {
    const all = await channelsOf(tx, workspaceId);
    const { defaultThrottle, carriers, version } = await storedSettings(tx, workspaceId);
    const names = CARRIERS.map(([field, type]) => [field, all.find(({ id }) => id === carriers[type])?.name]);
    return {
      workspaceId,
      defaultThrottle,
      version,
      instanceMail: !!this.app.settings.smtpUrl,
      ...Object.fromEntries(names),
    };
  }
}
