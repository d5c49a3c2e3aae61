import { topics } from '@belfry/db';
import { and, eq, sql } from 'drizzle-orm';
import { Arg, Field, FieldResolver, ID, Int, Mutation, ObjectType, Resolver } from 'type-graphql';
import { v7 } from 'uuid';
import { checked } from '../../graphql/input';
import { ExpectedVersion } from '../../graphql/versions';
import { badInput, limitExceeded, notFound } from '../../runtime/errors';
import { checkReplacedVersion } from '../../runtime/versions';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import { label } from '../../workspaces/label';
import { Workspace } from '../../workspaces/workspace.type';
import { lockNotifier } from '../notifier/load';
import { refuseIfUsed } from '../rules/changes';
import { checkDestinations } from '../rules/room';
import { Channel, channelsOf } from './channel.type';

const MOST_TOPICS = 500;

@ObjectType({ description: 'A named set of channels.' })
class Topic {
  workspaceId!: string;
  @Field(() => ID) id!: string;
  @Field(() => String) name!: string;
  @Field(() => [Channel]) channels!: Channel[];
  @Field(() => Int) version!: number;
}

const topicOf = (row: typeof topics.$inferSelect, all: Channel[]): Topic => ({
  ...row,
  channels: row.channelIds.flatMap((id) => all.find((channel) => channel.id === id) ?? []),
});

@Resolver(() => Workspace)
export class TopicResolver {
  @FieldResolver(() => [Topic])
  topics(@ParentAccess() access: Access): Promise<Topic[]> {
    return access.read(async (tx) => {
      const all = await channelsOf(tx, access.workspace.id);
      const rows = await tx
        .select()
        .from(topics)
        .where(eq(topics.workspaceId, access.workspace.id))
        .orderBy(topics.name);
      return rows.map((row) => topicOf(row, all));
    });
  }

  @Permit('edit')
  @Mutation(() => Topic, { description: 'Creates or updates the topic of that name.' })
  saveTopic(
    @InWorkspace() access: Access,
    @Arg('name', () => String) given: string,
    @Arg('channels', () => [String]) channelNames: string[],
    @ExpectedVersion() expectedVersion?: number | null,
  ): Promise<Topic | undefined> {
    const name = checked(label, given, 'name');
    if (channelNames.length === 0) throw badInput({ path: 'channels', message: 'Choose at least one channel.' });
    const workspaceId = access.workspace.id;
    return access.change({ action: 'saveTopic', target: `topic:${name}` }, async (tx) => {
      const all = await channelsOf(tx, workspaceId);
      const ids = new Map(all.map((channel) => [channel.name, channel.id]));
      const unknown = channelNames.flatMap((channel, at) =>
        ids.has(channel) ? [] : { path: `channels.${at}`, message: `There is no channel "${channel}".` },
      );
      if (unknown.length > 0) throw badInput(unknown);
      const channelIds = [...new Set(channelNames.flatMap((channel) => ids.get(channel) ?? []))];
      const [before] = await tx
        .select()
        .from(topics)
        .where(and(eq(topics.workspaceId, workspaceId), eq(topics.name, name)));
      const [row] = await tx
        .insert(topics)
        .values({ workspaceId, id: v7(), name, channelIds })
        .onConflictDoUpdate({
          target: [topics.workspaceId, topics.name],
          set: { channelIds, version: sql`${topics.version} + 1` },
        })
        .returning();
      checkReplacedVersion(`The topic "${name}"`, row, expectedVersion);
      if ((await tx.$count(topics, eq(topics.workspaceId, workspaceId))) > MOST_TOPICS)
        throw limitExceeded(`A workspace has at most ${MOST_TOPICS} topics.`);
      if (before && channelIds.length > before.channelIds.length) {
        await lockNotifier(tx, workspaceId);
        await checkDestinations(tx, workspaceId, null);
      }
      return row && topicOf(row, all);
    });
  }

  @Permit('edit')
  @Mutation(() => Boolean, { description: 'Refused while a rule names it. Its channels stay.' })
  deleteTopic(@InWorkspace() access: Access, @Arg('name', () => String) name: string): Promise<boolean> {
    const workspaceId = access.workspace.id;
    return access.change({ action: 'deleteTopic', target: `topic:${name}` }, async (tx) => {
      const [row] = await tx
        .delete(topics)
        .where(and(eq(topics.workspaceId, workspaceId), eq(topics.name, name)))
        .returning();
      if (!row) throw notFound('topic', name);
      await refuseIfUsed(tx, workspaceId, { kind: 'topic', name });
      return true;
    });
  }
}
