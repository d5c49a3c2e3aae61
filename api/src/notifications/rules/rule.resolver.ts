import { notificationRules } from '@belfry/db';
import { and, eq, gt, isNull, or, sql } from 'drizzle-orm';
import { Arg, Args, FieldResolver, Int, Mutation, Resolver, Root } from 'type-graphql';
import { PageArgs, paged } from '../../graphql/paging';
import { ExpectedVersion } from '../../graphql/versions';
import { Job } from '../../jobs/job.type';
import { jobsById, jobsByName } from '../../jobs/queries';
import { checkVersion } from '../../runtime/versions';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import type { AuditNote } from '../../workspaces/changes/targets';
import { Workspace } from '../../workspaces/workspace.type';
import type { DeliveryApp } from '../delivery/feature';
import { change } from '../notifier/locked';
import { deleteRules, draftOf, putRule, ruleNamed, rulesNamed } from './changes';
import { NotificationRule, NotificationRuleConnection, NotificationRuleInput, ScopeEnum } from './rule.type';

@Resolver(() => Workspace)
export class RuleListResolver {
  @FieldResolver(() => NotificationRuleConnection, { description: 'By name. With `job`, those that cover it.' })
  async notificationRules(
    @ParentAccess() access: Access,
    @Args(() => PageArgs) page: PageArgs,
    @Arg('job', () => String, { nullable: true }) jobName?: string | null,
    @Arg('search', () => String, { nullable: true, description: 'A part of the name.' }) search?: string | null,
  ) {
    const { workspaceId, jobId, name } = notificationRules;
    const job = jobName == null ? undefined : await access.loader(jobsByName).load(jobName);
    const filter = and(
      eq(workspaceId, access.workspace.id),
      job ? or(isNull(jobId), eq(jobId, job.id)) : undefined,
      search ? sql`strpos(lower(${name}), lower(${search})) > 0` : undefined,
    );
    const read = async (after: string | undefined, limit: number) =>
      job === null
        ? []
        : access.read((tx) =>
            tx
              .select()
              .from(notificationRules)
              .where(and(filter, after === undefined ? undefined : gt(name, after)))
              .orderBy(name)
              .limit(limit),
          );
    return paged(
      page,
      (rule) => rule.name,
      read,
      () => true,
    );
  }

  @FieldResolver(() => NotificationRule, { nullable: true })
  async notificationRule(@ParentAccess() access: Access, @Arg('name', () => String) name: string) {
    const [rule] = await access.read((tx) => rulesNamed(tx, access.workspace.id, [name]));
    return rule ?? null;
  }
}

@Resolver(() => NotificationRule)
export class RuleResolver {
  constructor(private readonly app: DeliveryApp) {}

  @FieldResolver(() => ScopeEnum)
  scope(@Root() rule: NotificationRule) {
    return rule.jobId === null ? 'ALL_JOBS' : 'ONE_JOB';
  }

  @FieldResolver(() => Job, { nullable: true })
  job(@Root() rule: NotificationRule, @ParentAccess() access: Access) {
    return rule.jobId && access.loader(jobsById).load(rule.jobId);
  }

  @Permit('edit')
  @Mutation(() => NotificationRule, { description: 'Creates or updates the rule of that name. Its state is kept.' })
  saveNotificationRule(
    @InWorkspace() access: Access,
    @Arg('input', () => NotificationRuleInput) input: NotificationRuleInput,
    @ExpectedVersion() expectedVersion?: number | null,
  ) {
    return change(
      this.app,
      access,
      { action: 'saveNotificationRule', target: `rule:${input.name.trim().toWellFormed()}` },
      async (locked) => {
        const [stored] = await rulesNamed(locked.tx, locked.workspaceId, [input.name.trim()]);
        checkVersion(`The rule "${input.name.trim()}"`, stored, expectedVersion);
        const { saved, draft } = await draftOf(this.app, locked.tx, locked.workspaceId, input);
        return putRule(this.app, locked, saved, { ...draft, version: (saved?.version ?? 0) + 1 });
      },
    );
  }

  @Permit('edit')
  @Mutation(() => NotificationRule)
  setNotificationRuleEnabled(
    @InWorkspace() access: Access,
    @Arg('rule', () => String) name: string,
    @Arg('enabled', () => Boolean) enabled: boolean,
  ) {
    const note: AuditNote = {
      action: 'setNotificationRuleEnabled',
      target: `rule:${name}`,
      part: enabled ? 'on' : 'off',
    };
    return change(this.app, access, note, async (locked) => {
      const saved = await ruleNamed(locked.tx, locked.workspaceId, name);
      return putRule(this.app, locked, saved, { ...saved, enabled });
    });
  }

  @Permit('edit')
  @Mutation(() => Int, { description: 'One transaction. The answer is the number deleted.' })
  deleteNotificationRules(@InWorkspace() access: Access, @Arg('rules', () => [String]) names: string[]) {
    const note: AuditNote = { action: 'deleteNotificationRules', target: `rule:${names.join(', ')}` };
    return change(this.app, access, note, (locked) => deleteRules(this.app, locked, names));
  }
}
