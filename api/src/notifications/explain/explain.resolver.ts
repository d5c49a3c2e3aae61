import { type NotificationType, notificationRules, type RecordStatus, type Transaction } from '@belfry/db';
import { and, eq, gt } from 'drizzle-orm';
import { type ClassType, Field, FieldResolver, ObjectType, Resolver, Root } from 'type-graphql';
import { Job } from '../../jobs/job.type';
import { Run } from '../../runs/run.type';
import type { Runtime } from '../../runtime/runtime';
import { type Access, ParentAccess } from '../../workspaces/access/access';
import { Workspace } from '../../workspaces/workspace.type';
import { NotificationStatusEnum, NotificationTypeEnum } from '../delivery/enums';
import type { DeliveryApp } from '../delivery/feature';
import { Notification } from '../delivery/notification';
import { Incident } from '../incidents/incident.type';
import type { RuleRow } from '../rules/changes';
import { NotificationRule } from '../rules/rule.type';
import { type Asked, explanationsOf } from './explanation';
import { whoWouldBeTold, whyUnreachable } from './reach';

const RULES_IN_PAGE = 500;

@ObjectType({ description: 'What one rule did about a run or incident.' })
class RuleExplanation {
  @Field(() => String) name!: string;
  @Field(() => NotificationTypeEnum) type!: NotificationType;
  @Field(() => String, { nullable: true, description: 'Why it has no records, or what has become of it.' })
  note!: string | null;
  @Field(() => [Notification], { description: 'What each action did and why, oldest first.' }) records!: Notification[];
}

@ObjectType({ description: 'Why someone was told, or was not.' })
class Explanation {
  @Field(() => String) summary!: string;
  @Field(() => [RuleExplanation], { description: 'Every rule that covers the job.' }) rules!: RuleExplanation[];
}

@ObjectType({ description: 'The record that a failure at this moment would leave.' })
class ExpectedNotification {
  @Field(() => String) ruleName!: string;
  @Field(() => String) actionName!: string;
  @Field(() => String) destination!: string;
  @Field(() => NotificationStatusEnum, { description: 'PENDING if it would be sent.' }) status!: RecordStatus;
  @Field(() => String, { nullable: true }) reason!: string | null;
}

function explanationResolver<T>(type: ClassType<T & object>, ask: (root: T) => Asked): ClassType {
  @Resolver(() => type)
  class ExplanationResolver {
    constructor(private readonly app: Pick<Runtime, 'clock' | 'meter'>) {}

    private readonly batch = (tx: Transaction, asked: readonly Asked[], access: Access) =>
      explanationsOf(this.app, tx, asked, access);

    @FieldResolver(() => Explanation)
    explanation(@Root() root: T, @ParentAccess() access: Access) {
      return access.loader(this.batch).load(ask(root));
    }
  }
  return ExplanationResolver;
}

@Resolver(() => Job)
class WhoWouldBeToldResolver {
  constructor(private readonly app: Pick<DeliveryApp, 'clock' | 'delivery' | 'meter'>) {}

  private readonly batch = (tx: Transaction, ids: readonly string[], { workspace }: Access) =>
    whoWouldBeTold(this.app, tx, workspace.id, ids);

  @FieldResolver(() => [ExpectedNotification], { description: 'If it failed now.' })
  whoWouldBeTold(@Root() job: Job, @ParentAccess() access: Access) {
    return access.loader(this.batch).load(job.id);
  }
}

@Resolver(() => NotificationRule)
class ReachResolver {
  constructor(private readonly app: Pick<DeliveryApp, 'delivery' | 'meter'>) {}

  private readonly batch = (tx: Transaction, rules: readonly NotificationRule[], { workspace }: Access) =>
    whyUnreachable(this.app, tx, workspace.id, rules);

  @FieldResolver(() => String, { nullable: true, description: 'Why none of its messages can arrive. Null if one can.' })
  reachesNobody(@Root() rule: NotificationRule, @ParentAccess() access: Access) {
    return access.loader(this.batch).load(rule);
  }
}

@Resolver(() => Workspace)
class UnreachableRulesResolver {
  constructor(private readonly app: Pick<DeliveryApp, 'delivery' | 'meter'>) {}

  @FieldResolver(() => [NotificationRule], { description: 'The enabled rules none of whose messages can arrive.' })
  rulesThatReachNobody(@ParentAccess() access: Access) {
    const workspaceId = access.workspace.id;
    return access.read(async (tx) => {
      const unreachable: RuleRow[] = [];
      const { name, enabled } = notificationRules;
      for (let after: string | undefined = ''; after !== undefined; ) {
        const rules: RuleRow[] = await tx
          .select()
          .from(notificationRules)
          .where(and(eq(notificationRules.workspaceId, workspaceId), eq(enabled, true), gt(name, after)))
          .orderBy(name)
          .limit(RULES_IN_PAGE);
        const reasons = await whyUnreachable(this.app, tx, workspaceId, rules);
        unreachable.push(...rules.filter((_, index) => reasons[index] !== null));
        after = rules[RULES_IN_PAGE - 1]?.name;
      }
      return unreachable;
    });
  }
}

export const explainResolvers: ClassType[] = [
  explanationResolver<Run>(Run, ({ id, jobId, endedAt }) => ({ jobId, runId: id, incidentId: null, endedAt })),
  explanationResolver<Incident>(Incident, ({ id, jobId, runId, closedAt }) => ({
    jobId,
    runId,
    incidentId: id,
    endedAt: closedAt,
  })),
  WhoWouldBeToldResolver,
  ReachResolver,
  UnreachableRulesResolver,
];
