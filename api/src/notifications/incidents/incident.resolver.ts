import { incidents, type NotificationType, type Transaction } from '@belfry/db';
import { and, desc, eq, isNotNull, isNull, lt } from 'drizzle-orm';
import { Arg, Args, FieldResolver, ID, Mutation, Resolver, Root } from 'type-graphql';
import { PageArgs, paged } from '../../graphql/paging';
import { Duration } from '../../graphql/scalars';
import { Job } from '../../jobs/job.type';
import { jobsById, jobsByName } from '../../jobs/queries';
import { runsById } from '../../runs/queries';
import { Run } from '../../runs/run.type';
import { badInput, conflict, notFound } from '../../runtime/errors';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import { Workspace } from '../../workspaces/workspace.type';
import { mainAlertState } from '../decide/alert-state';
import { when } from '../decide/rule';
import type { Acknowledgement } from '../decide/types';
import { NotificationTypeEnum } from '../delivery/enums';
import type { DeliveryApp } from '../delivery/feature';
import { clip } from '../messages/fit';
import { printable } from '../messages/render';
import { change, type NotifierTransaction } from '../notifier/locked';
import { checkActionNames, type RuleRow, ruleAndJob } from '../rules/changes';
import { NotificationRule } from '../rules/rule.type';
import { ActionStatus, Incident, IncidentConnection, IncidentEntry } from './incident.type';
import { alertStatesOf, entriesByIncident, findIncident, ruleOnJob, rulesById, statusesOf } from './queries';

const alertStatesBatch =
  (app: DeliveryApp) =>
  (tx: Transaction, keys: readonly string[], { workspace }: Access) =>
    alertStatesOf(app.meter, tx, workspace.id, keys);

type AcknowledgeRequest = Pick<Acknowledgement, 'subject' | 'by'> & {
  actions?: string[] | null;
  duration?: number | null;
};

/** Returns the job's alert states after the acknowledgement. */
export async function acknowledgeActions(
  { notify }: NotifierTransaction,
  rule: RuleRow,
  jobId: string,
  request: AcknowledgeRequest,
) {
  const { actions = null, duration = null, subject, by } = request;
  checkActionNames(rule, actions ?? [], (index) => `actions.${index}`);
  if (duration === 0) throw badInput({ path: 'duration', message: 'Leave it out, or give some length of time.' });
  const { alertStates } = await notify([
    { jobId, occurrence: { type: 'acknowledged', ruleId: rule.id, subject, actions, duration, by } },
  ]);
  return alertStates.get(jobId) ?? [];
}

async function openIncident({ tx, workspaceId }: NotifierTransaction, id: string) {
  const incident = await findIncident(tx, workspaceId, id);
  if (!incident) throw notFound('incident', id);
  if (incident.closedAt !== null) throw conflict(`This incident already closed, at ${when(incident.closedAt)}.`);
  return incident;
}

@Resolver(() => Workspace)
export class IncidentListResolver {
  @FieldResolver(() => IncidentConnection)
  async incidents(
    @ParentAccess() access: Access,
    @Args(() => PageArgs) page: PageArgs,
    @Arg('job', () => String, { nullable: true }) jobName?: string | null,
    @Arg('open', () => Boolean, { nullable: true }) open?: boolean | null,
    @Arg('type', () => NotificationTypeEnum, { nullable: true }) type?: NotificationType | null,
  ) {
    const job = jobName == null ? undefined : await access.loader(jobsByName).load(jobName);
    const filter = and(
      eq(incidents.workspaceId, access.workspace.id),
      job ? eq(incidents.jobId, job.id) : undefined,
      open == null ? undefined : (open ? isNull : isNotNull)(incidents.closedAt),
      type ? eq(incidents.type, type) : undefined,
    );
    const read = async (after: string | undefined, limit: number) =>
      job === null
        ? []
        : access.read((tx) =>
            tx
              .select()
              .from(incidents)
              .where(and(filter, after ? lt(incidents.id, after) : undefined))
              .orderBy(desc(incidents.id))
              .limit(limit),
          );
    return paged(page, (incident) => incident.id, read);
  }

  @FieldResolver(() => Incident, { nullable: true })
  incident(@ParentAccess() access: Access, @Arg('id', () => ID) id: string) {
    return access.read((tx) => findIncident(tx, access.workspace.id, id));
  }
}

@Resolver(() => Incident)
export class IncidentResolver {
  private readonly alertStates;

  constructor(private readonly app: DeliveryApp) {
    this.alertStates = alertStatesBatch(app);
  }

  @FieldResolver(() => Job)
  job(@Root() incident: Incident, @ParentAccess() access: Access) {
    return access.loader(jobsById).load(incident.jobId);
  }

  @FieldResolver(() => Run, { nullable: true })
  run(@Root() { runId }: Incident, @ParentAccess() access: Access) {
    return runId && access.loader(runsById).load(runId);
  }

  @FieldResolver(() => NotificationRule, { nullable: true, description: 'Null once it is deleted.' })
  rule(@Root() incident: Incident, @ParentAccess() access: Access) {
    return access.loader(rulesById).load(incident.ruleId);
  }

  @FieldResolver(() => [IncidentEntry], { description: 'Oldest first: its opening and its latest 200 entries.' })
  timeline(@Root() incident: Incident, @ParentAccess() access: Access) {
    return access.loader(entriesByIncident).load(incident.id);
  }

  @FieldResolver(() => [ActionStatus], { description: 'Empty once it is closed.' })
  async actionStatuses(@Root() incident: Incident, @ParentAccess() access: Access) {
    if (incident.closedAt !== null) return [];
    const [rule, alertStates] = await Promise.all([
      this.rule(incident, access),
      access.loader(this.alertStates).load(ruleOnJob(incident.ruleId, incident.jobId)),
    ]);
    const alertState = alertStates.find((one) => one.incident?.id === incident.id);
    return rule ? statusesOf(rule, alertState, this.app.clock.now()) : [];
  }

  @Permit('operate')
  @Mutation(() => Incident, {
    description: "Like `acknowledge`, but leaves the job's other holds and backfills alone.",
  })
  acknowledgeIncident(
    @InWorkspace() access: Access,
    @Arg('incident', () => ID) id: string,
    @Arg('actions', () => [String], { nullable: true }) actions?: string[] | null,
    @Arg('duration', () => Duration, { nullable: true }) duration?: number | null,
  ) {
    return change(this.app, access, { action: 'acknowledgeIncident', target: `incident:${id}` }, async (locked) => {
      const incident = await openIncident(locked, id);
      const [rule] = await rulesById(locked.tx, [incident.ruleId], access);
      const request = { subject: incident.subject, actions, duration, by: access.actor.name };
      if (rule) await acknowledgeActions(locked, rule, incident.jobId, request);
      return incident;
    });
  }

  @Permit('operate')
  @Mutation(() => Incident, { description: 'The next failure opens a new one.' })
  closeIncident(
    @InWorkspace() access: Access,
    @Arg('incident', () => ID) id: string,
    @Arg('reason', () => String, { nullable: true }) given?: string | null,
  ) {
    const reason = clip(printable(given ?? '').trim(), 2000) || null;
    return change(this.app, access, { action: 'closeIncident', target: `incident:${id}`, reason }, async (locked) => {
      const { jobId, ruleId, subject } = await openIncident(locked, id);
      await locked.notify([{ jobId, occurrence: { type: 'closed', ruleId, subject, reason, by: access.actor.name } }]);
      return findIncident(locked.tx, locked.workspaceId, id);
    });
  }
}

@Resolver(() => NotificationRule)
export class ActionStatusResolver {
  private readonly alertStates;

  constructor(private readonly app: DeliveryApp) {
    this.alertStates = alertStatesBatch(app);
  }

  @FieldResolver(() => [ActionStatus])
  async actionStatuses(
    @Root() rule: NotificationRule,
    @ParentAccess() access: Access,
    @Arg('job', () => String) name: string,
  ) {
    const job = await access.loader(jobsByName).load(name);
    if (!job) throw notFound('job', name);
    return statusesOf(
      rule,
      mainAlertState(await access.loader(this.alertStates).load(ruleOnJob(rule.id, job.id)), rule.id),
      this.app.clock.now(),
    );
  }

  @Permit('operate')
  @Mutation(() => [ActionStatus], {
    description:
      'Quiets what a rule sends about a job, for `duration` or up to its recovery. Without `actions`, only the `everyFailure` ones go on.',
  })
  acknowledge(
    @InWorkspace() access: Access,
    @Arg('rule', () => String) ruleName: string,
    @Arg('job', () => String) jobName: string,
    @Arg('actions', () => [String], { nullable: true }) actions?: string[] | null,
    @Arg('duration', () => Duration, { nullable: true }) duration?: number | null,
  ) {
    return change(
      this.app,
      access,
      { action: 'acknowledge', target: `rule:${ruleName}`, part: jobName },
      async (locked) => {
        const { rule, job } = await ruleAndJob(locked.tx, locked.workspaceId, ruleName, jobName);
        const alertStates = await acknowledgeActions(locked, rule, job.id, {
          subject: null,
          actions,
          duration,
          by: access.actor.name,
        });
        return statusesOf(rule, mainAlertState(alertStates, rule.id), this.app.clock.now());
      },
    );
  }
}
