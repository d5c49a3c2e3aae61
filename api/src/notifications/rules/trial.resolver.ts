import { type NotificationType, runs, type Transaction, tasks } from '@belfry/db';
import { and, desc, eq, sql } from 'drizzle-orm';
import { Arg, FieldResolver, Mutation, Resolver } from 'type-graphql';
import { badInput } from '../../runtime/errors';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import type { AuditNote } from '../../workspaces/changes/targets';
import { Workspace } from '../../workspaces/workspace.type';
import { trialCause } from '../decide/trial';
import type { ExecutionMode, JobFacts, Trial } from '../decide/types';
import { NotificationTypeEnum } from '../delivery/enums';
import type { DeliveryApp } from '../delivery/feature';
import { Notification } from '../delivery/notification';
import { compose, PLAIN } from '../messages/render';
import { chooseText, templateProblems } from '../messages/template';
import { factsOf } from '../notifier/facts';
import { runFactColumns } from '../notifier/load';
import { change } from '../notifier/locked';
import { checkActionNames, jobNamed, ruleAndJob } from './changes';
import { ActionModeInput, ExecutionModeEnum, MessageInput } from './rule.type';

const NO_RUN = { run: null, fault: null };

async function latestRun(tx: Transaction, workspaceId: string, jobId: string): Promise<Pick<Trial, 'run' | 'fault'>> {
  const [run] = await tx
    .select(runFactColumns)
    .from(runs)
    .where(and(eq(runs.workspaceId, workspaceId), eq(runs.jobId, jobId)))
    .orderBy(desc(runs.id))
    .limit(1);
  if (!run) return NO_RUN;
  const [fault] = await tx
    .select({ runId: tasks.runId, task: tasks.name, attempt: tasks.attemptCount, error: tasks.reason })
    .from(tasks)
    .where(
      and(
        eq(tasks.workspaceId, workspaceId),
        eq(tasks.runId, run.id),
        sql`(state = 'FAILED' or (state = 'BLOCKED' and attempt_state = 'FAILED'))`,
      ),
    )
    .orderBy(tasks.endedAt)
    .limit(1);
  return { run, fault: fault ?? null };
}

const sampleJob = ({ actor }: Access): JobFacts => ({
  id: '',
  name: 'sample-job',
  tags: [],
  owner: actor.name,
  executor: actor,
  updatedBy: actor,
  schedule: null,
  continuous: false,
});

@Resolver(() => Workspace)
export class TrialResolver {
  constructor(private readonly app: DeliveryApp) {}

  @Permit('operate')
  @Mutation(() => [Notification], {
    description:
      'Tries a rule out, with made-up facts if the job has never run. `actionModes` overrides `mode` for single actions.',
  })
  executeNotificationRule(
    @InWorkspace() access: Access,
    @Arg('rule', () => String) ruleName: string,
    @Arg('job', () => String) jobName: string,
    @Arg('mode', () => ExecutionModeEnum, { defaultValue: 'SIMULATE' }) mode: ExecutionMode,
    @Arg('actionModes', () => [ActionModeInput], { nullable: true }) actionModes?: ActionModeInput[] | null,
  ) {
    const note: AuditNote = { action: 'executeNotificationRule', target: `rule:${ruleName}`, part: jobName };
    return change(this.app, access, note, async ({ tx, workspaceId, notify }) => {
      const { rule, job } = await ruleAndJob(tx, workspaceId, ruleName, jobName);
      const named = actionModes ?? [];
      checkActionNames(
        rule,
        named.map(({ action }) => action),
        (index) => `actionModes.${index}.action`,
      );
      const modes = new Map(
        rule.actions.map(({ name }) => [name, named.findLast(({ action }) => action === name)?.mode ?? mode]),
      );
      const latest = await latestRun(tx, workspaceId, job.id);
      const occurrence: Trial = { type: 'manual', ruleId: rule.id, modes, by: access.actor.name, ...latest };
      const { records } = await notify([{ jobId: job.id, occurrence }]);
      return records.filter(({ kind }) => kind === 'ALERT');
    });
  }

  @FieldResolver(() => String, { description: "What a rule would say of the job's latest run, or of a sample." })
  async messagePreview(
    @ParentAccess() access: Access,
    @Arg('type', () => NotificationTypeEnum) type: NotificationType,
    @Arg('job', () => String, { nullable: true }) jobName?: string | null,
    @Arg('message', () => MessageInput, { nullable: true }) message?: MessageInput | null,
    @Arg('protocol', () => String, { nullable: true, description: 'A key of a JSON message.' }) protocol?:
      | string
      | null,
  ) {
    const problems = message ? templateProblems(message) : [];
    if (problems.length > 0) throw badInput(problems.map((problem) => ({ path: 'message.content', message: problem })));
    const { id: workspaceId, slug } = access.workspace;
    const { job, latest } = jobName
      ? await access.read(async (tx) => {
          const job = await jobNamed(tx, workspaceId, jobName);
          return { job, latest: await latestRun(tx, workspaceId, job.id) };
        })
      : { job: sampleJob(access), latest: NO_RUN };
    const subject = { kind: 'ALERT', rule: { type }, cause: trialCause(type, latest), incident: null } as const;
    const facts = factsOf({ url: this.app.settings.url, slug }, job, subject, this.app.clock.now(), []);
    return compose({ facts, text: message ? chooseText(message, protocol) : undefined }).render(PLAIN);
  }
}
