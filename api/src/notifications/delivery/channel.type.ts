import { type ChannelType, channels, type SendOn, type Transaction } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { Field, ID, InputType, Int, ObjectType } from 'type-graphql';
import { DateTime, JsonScalar } from '../../graphql/scalars';
import { ChannelTypeEnum, SendOnEnum } from './enums';

@ObjectType({ description: 'One destination. Its config can be set, and never read.' })
export class Channel {
  workspaceId!: string;
  @Field(() => ID) id!: string;
  @Field(() => String) name!: string;
  @Field(() => ChannelTypeEnum) type!: ChannelType;
  @Field(() => SendOnEnum) sendOn!: SendOn;
  @Field(() => Int) version!: number;
  @Field(() => DateTime, { nullable: true }) lastSentAt!: number | null;
  @Field(() => String, { nullable: true, description: 'Why the latest try failed, if it did.' }) lastError!:
    | string
    | null;
  @Field(() => DateTime, { nullable: true }) lastErrorAt!: number | null;
}

@InputType()
export class ChannelInput {
  @Field(() => String) name!: string;
  @Field(() => ChannelTypeEnum) type!: ChannelType;
  @Field(() => JsonScalar, { description: 'Write-only. Every type takes `url`; the manual lists the other settings.' })
  config!: unknown;
  @Field(() => SendOnEnum, { defaultValue: 'ALL' }) sendOn!: SendOn;
  @Field(() => Boolean, {
    defaultValue: false,
    description:
      'Keep the stored settings that `config` leaves out. Null removes one. With a new `url`, each must be given again or removed.',
  })
  keepConfig!: boolean;
}

export const channelsOf = (tx: Transaction, workspaceId: string): Promise<Channel[]> =>
  tx.select().from(channels).where(eq(channels.workspaceId, workspaceId)).orderBy(channels.name);
