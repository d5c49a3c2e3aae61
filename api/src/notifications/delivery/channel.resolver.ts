import { channels, notificationSettings, records, type Transaction, topics } from '@belfry/db';
import { and, arrayContains, eq, sql } from 'drizzle-orm';
import { Arg, Field, FieldResolver, Mutation, ObjectType, Resolver } from 'type-graphql';
import { v7 } from 'uuid';
import { z } from 'zod';
import { checked } from '../../graphql/input';
import { ExpectedVersion } from '../../graphql/versions';
import { badInput, conflict, limitExceeded, notFound } from '../../runtime/errors';
import { checkReplacedVersion } from '../../runtime/versions';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import { label } from '../../workspaces/label';
import { countTry } from '../../workspaces/sign-in/tries';
import { Workspace } from '../../workspaces/workspace.type';
import { CHANNELS, can } from '../channels/catalogue';
import { refuseIfUsed } from '../rules/changes';
import { attempt, notice } from './attempt';
import { Channel, ChannelInput, channelsOf } from './channel.type';
import { hashAddress, mailboxOf } from './destinations';
import type { DeliveryApp } from './feature';
import { noteHealth } from './health';
import { retryNow } from './retry-now';

const MOST_CHANNELS = 500;
const TESTS = { of: 'tests of channels', most: 30, withinMs: 60_000 };
const settings = z.record(z.string(), z.unknown());
const GIVE_AGAIN = 'The stored value is not sent to a new URL. Give it again, or remove it.';

@ObjectType()
class ChannelTest {
  @Field(() => Boolean, { description: 'Whether the service accepted the message.' }) sent!: boolean;
  @Field(() => String, { nullable: true }) reason?: string;
}

const named = (access: Access, name: string) =>
  and(eq(channels.workspaceId, access.workspace.id), eq(channels.name, name));

async function stored(tx: Transaction, access: Access, name: string) {
  const [row] = await tx.select().from(channels).where(named(access, name)).for('update');
  return row;
}

type Stored = Awaited<ReturnType<typeof stored>>;

async function refuseIfCarrier(tx: Transaction, { workspaceId, id, name }: NonNullable<Stored>) {
  const [row] = await tx.select().from(notificationSettings).where(eq(notificationSettings.workspaceId, workspaceId));
  if (Object.values(row?.carriers ?? {}).includes(id))
    throw conflict(
      `The channel "${name}" carries messages to members. Choose another in the notification settings first.`,
    );
}

@Resolver(() => Workspace)
export class ChannelResolver {
  constructor(private readonly app: DeliveryApp) {}

  @FieldResolver(() => [Channel])
  channels(@ParentAccess() access: Access): Promise<Channel[]> {
    return access.read((tx) => channelsOf(tx, access.workspace.id));
  }

  @Permit('edit')
  @Mutation(() => Channel, { description: 'Creates or updates the channel of that name.' })
  saveChannel(
    @InWorkspace() access: Access,
    @Arg('input', () => ChannelInput) input: ChannelInput,
    @ExpectedVersion() expectedVersion?: number | null,
  ): Promise<Channel | undefined> {
    const name = checked(label, input.name, 'name');
    const workspaceId = access.workspace.id;
    const now = this.app.clock.now();
    return access.change({ action: 'saveChannel', target: `channel:${name}` }, async (tx) => {
      const before = await stored(tx, access, name);
      if (before && before.type !== input.type) await refuseIfCarrier(tx, before);
      const { config, changed } = this.configOf(input, before);
      const set = {
        type: input.type,
        sendOn: input.sendOn,
        sealedConfig: before && !changed ? before.sealedConfig : this.app.vault.seal(JSON.stringify(config)),
        address: hashAddress(CHANNELS[input.type].address(config)),
        mailboxes: CHANNELS[input.type].recipients?.(config).map((one) => mailboxOf(input.type, one)) ?? null,
        scheme: CHANNELS[input.type].scheme?.(config) ?? null,
        gone: false,
        ...(changed && { lastSentAt: null, lastError: null, lastErrorAt: null }),
      };
      const [saved] = await tx
        .insert(channels)
        .values({ workspaceId, id: v7(), name, createdAt: now, ...set })
        .onConflictDoUpdate({
          target: [channels.workspaceId, channels.name],
          set: { ...set, version: sql`${channels.version} + 1` },
        })
        .returning();
      checkReplacedVersion(`The channel "${name}"`, saved, expectedVersion);
      if ((await tx.$count(channels, eq(channels.workspaceId, workspaceId))) > MOST_CHANNELS)
        throw limitExceeded(`A workspace has at most ${MOST_CHANNELS} channels.`);
      if (before && changed)
        await retryNow(this.app, tx, workspaceId, eq(records.channelId, before.id), before.address);
      return saved;
    });
  }

  @Permit('edit')
  @Mutation(() => ChannelTest, { description: 'Sends one message with this config, and saves nothing of it.' })
  async testChannel(
    @InWorkspace() access: Access,
    @Arg('input', () => ChannelInput) input: ChannelInput,
  ): Promise<ChannelTest> {
    const { app } = this;
    const { workspace } = access;
    const [before] = await access.read((tx) => tx.select().from(channels).where(named(access, input.name.trim())));
    const { config, changed } = this.configOf(input, before);
    await countTry(app, TESTS, workspace.id);
    const transport = { type: input.type, config };
    const text = `This is a test from Belfry, sent by ${access.actor.name} in ${workspace.slug}.`;
    const test = notice(app, workspace, 'A test from Belfry', text);
    const result = await attempt(app, workspace, transport, test);
    if (result.sent && can(input.type, 'keepsAlertsOpen'))
      await attempt(app, workspace, transport, { ...test, kind: 'RECOVERY' });
    await access.change({ action: 'testChannel', target: `channel:${input.name}` }, async (tx) => {
      if (before && !changed) await noteHealth(tx, before, result, app.clock.now());
    });
    return { sent: result.sent, reason: result.note };
  }

  @Permit('edit')
  @Mutation(() => Boolean, {
    description: 'Refused while a rule or topic names it, or it carries messages to members.',
  })
  deleteChannel(@InWorkspace() access: Access, @Arg('name', () => String) name: string): Promise<boolean> {
    return access.change({ action: 'deleteChannel', target: `channel:${name}` }, async (tx) => {
      // Storing a delivery takes the notifier's lock, as this does, and then the channel's. The other order would deadlock with it.
      await refuseIfUsed(tx, access.workspace.id, { kind: 'channel', name });
      const channel = await stored(tx, access, name);
      if (!channel) throw notFound('channel', name);
      const { workspaceId, id } = channel;
      const [topic] = await tx
        .select()
        .from(topics)
        .where(and(eq(topics.workspaceId, workspaceId), arrayContains(topics.channelIds, [id])));
      if (topic) throw conflict(`The channel "${name}" is in the topic "${topic.name}". Take it out of there first.`);
      await refuseIfCarrier(tx, channel);
      await tx.delete(channels).where(named(access, name));
      return true;
    });
  }

  /** A stored setting never goes to a new URL, since whoever chose that URL could then read it. */
  private configOf(input: ChannelInput, before: Stored) {
    const old = before?.type === input.type ? this.app.vault.open(before.sealedConfig) : undefined;
    const stored = input.keepConfig && old ? settings.parse(JSON.parse(old)) : {};
    const given = settings.safeParse(input.config).data;
    const moved = given?.url !== undefined && given.url !== stored.url;
    const merged =
      given && Object.entries(moved ? given : { ...stored, ...given }).filter(([, value]) => value !== null);
    const config = checked(CHANNELS[input.type].config, merged ? Object.fromEntries(merged) : input.config, 'config');
    const kept = settings.parse(config);
    const lost = Object.keys(stored).filter((key) => kept[key] === undefined && given?.[key] !== null);
    if (lost.length > 0) throw badInput(lost.map((key) => ({ path: `config.${key}`, message: GIVE_AGAIN })));
    return { config, changed: JSON.stringify(config) !== old };
  }
}
