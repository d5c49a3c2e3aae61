import type { RecordKind, RecordStatus } from '@belfry/db';
import { Arg, Field, FieldResolver, ID, Int, ObjectType, Resolver } from 'type-graphql';
import { unknownZone, zoneName } from '../../definition/zones';
import { DateTime } from '../../graphql/scalars';
import { badInput, limitExceeded } from '../../runtime/errors';
import { createShares } from '../../runtime/meter/shares';
import { type Access, ParentAccess } from '../../workspaces/access/access';
import { Workspace } from '../../workspaces/workspace.type';
import { NotificationKindEnum, NotificationStatusEnum } from '../delivery/enums';
import type { DeliveryApp } from '../delivery/feature';
import { NotificationRuleInput } from '../rules/rule.type';
import { backtest } from './backtest';

const MOST_PER_WORKSPACE = 3;

@ObjectType()
class BacktestMessage {
  @Field(() => DateTime) at!: number;
  @Field(() => Boolean) atNight!: boolean;
  @Field(() => NotificationKindEnum) kind!: RecordKind;
  @Field(() => String) jobName!: string;
  @Field(() => ID, { nullable: true }) runId!: string | null;
  @Field(() => String) actionName!: string;
  @Field(() => String) destination!: string;
  @Field(() => String) summary!: string;
}

@ObjectType()
class BacktestStatusCount {
  @Field(() => NotificationStatusEnum) status!: RecordStatus;
  @Field(() => Int) count!: number;
}

@ObjectType({ description: 'What a rule would have sent.' })
class Backtest {
  @Field(() => DateTime) from!: number;
  @Field(() => DateTime) until!: number;
  @Field(() => Int) messageCount!: number;
  @Field(() => Int, { description: 'Those from 22:00 to 07:00.' }) nightCount!: number;
  @Field(() => [BacktestMessage], { description: 'Newest first, up to 1,000.' }) messages!: BacktestMessage[];
  @Field(() => [BacktestStatusCount], { description: 'The records of what it would not have sent.' })
  heldBack!: BacktestStatusCount[];
  @Field(() => [String], { description: 'What the history cannot tell of this rule.' }) caveats!: string[];
}

@Resolver(() => Workspace)
export class BacktestResolver {
  /** A backtest holds a month of runs in memory, so two run at a time, and one for a workspace. */
  private readonly running;
  private readonly waiting: string[] = [];

  constructor(private readonly app: DeliveryApp) {
    this.running = createShares(2, app.meter);
  }

  @FieldResolver(() => Backtest, {
    description: 'Replays a rule, saved or not, over the last 30 days. It sends and changes nothing.',
  })
  async backtest(
    @ParentAccess() access: Access,
    @Arg('input', () => NotificationRuleInput) input: NotificationRuleInput,
    @Arg('timezone', () => String, { nullable: true, description: "Where it is night. Default: each job's." })
    timezone?: string | null,
  ): Promise<Backtest> {
    const zone = timezone == null ? null : zoneName(timezone);
    if (timezone != null && zone === null) throw badInput({ path: 'timezone', message: unknownZone(timezone) });
    const { id } = access.workspace;
    if (this.waiting.filter((other) => other === id).length >= MOST_PER_WORKSPACE)
      throw limitExceeded(`A workspace runs at most ${MOST_PER_WORKSPACE} backtests at once.`);
    this.waiting.push(id);
    try {
      return await this.running.hold(id, 1, () => backtest(this.app, access, input, zone));
    } finally {
      this.waiting.splice(this.waiting.indexOf(id), 1);
    }
  }
}
