import { type Actor, members, type NotificationType, records, type Transaction } from '@belfry/db';
import { and, eq } from 'drizzle-orm';
import { Arg, Field, ID, Int, Mutation, ObjectType, Query, Resolver } from 'type-graphql';
import { DateTime, Duration } from '../../graphql/scalars';
import { forbidden } from '../../runtime/errors';
import { Permit, roleMay, type WorkspaceFacts } from '../../workspaces/access/access';
import { recordChange } from '../../workspaces/changes/changes';
import { can } from '../channels/catalogue';
import { NotificationTypeEnum } from '../delivery/enums';
import type { DeliveryApp } from '../delivery/feature';
import { lock } from '../notifier/locked';
import { acknowledgeActions } from './incident.resolver';
import { badLink, readLink } from './link';
import { alertStatesOf, findIncident, ruleOnJob, rulesById, statusesOf } from './queries';

@ObjectType({ description: 'What the holder of an acknowledge link may know: no more than their message said.' })
class LinkedIncident {
  @Permit('anyone') @Field(() => ID) id!: string;
  @Permit('anyone') @Field(() => String, { description: 'Its slug.' }) workspace!: string;
  @Permit('anyone') @Field(() => String) jobName!: string;
  @Permit('anyone') @Field(() => String) ruleName!: string;
  @Permit('anyone') @Field(() => NotificationTypeEnum) type!: NotificationType;
  @Permit('anyone') @Field(() => ID, { nullable: true }) runId!: string | null;
  @Permit('anyone') @Field(() => Int) failureCount!: number;
  @Permit('anyone') @Field(() => DateTime) openedAt!: number;
  @Permit('anyone') @Field(() => DateTime, { nullable: true }) closedAt!: number | null;
  @Permit('anyone')
  @Field(() => Boolean, { description: 'Whether the action that sent the message is acknowledged.' })
  acknowledged!: boolean;
  @Permit('anyone') @Field(() => String, { nullable: true }) acknowledgedBy!: string | null;
  @Permit('anyone') @Field(() => DateTime, { nullable: true }) acknowledgedUntil!: number | null;
}

const gone = () => badLink('The incident of this link no longer exists.');

/** A link that was sent to a person may do only what their role allows now. Null if they have left the workspace. */
async function roleOfRecipient(
  app: Pick<DeliveryApp, 'delivery'>,
  tx: Transaction,
  workspaceId: string,
  userId: string,
) {
  const { administrators } = await app.delivery.destinations(tx, workspaceId);
  if (administrators.some((person) => person.userId === userId)) return 'ADMIN';
  const [member] = await tx
    .select({ role: members.role })
    .from(members)
    .where(and(eq(members.workspaceId, workspaceId), eq(members.userId, userId)));
  return member?.role ?? null;
}

@Resolver()
export class LinkResolver {
  constructor(private readonly app: DeliveryApp) {}

  @Permit('anyone')
  @Query(() => LinkedIncident, { description: 'What an acknowledge link is about. It changes nothing.' })
  async linkedIncident(@Arg('token', () => String) token: string) {
    const { workspace, recordId } = await this.open(token);
    return this.app.database.inWorkspace(
      workspace.id,
      async (tx) => (await this.look(tx, workspace, recordId)).view,
      'read only',
    );
  }

  @Permit('anyone')
  @Mutation(() => LinkedIncident, {
    description: 'Acknowledges the incident that a message was about, without signing in.',
  })
  async acknowledgeByLink(
    @Arg('token', () => String) token: string,
    @Arg('duration', () => Duration, { nullable: true }) duration?: number | null,
  ) {
    const { workspace, recordId } = await this.open(token);
    return this.app.database.inWorkspace(workspace.id, async (tx) => {
      const held = await lock(this.app, tx, workspace.id);
      const { record, role, incident, rule, view } = await this.look(tx, workspace, recordId);
      if (!roleMay(role, 'operate'))
        throw forbidden('Acknowledging takes the role OPERATOR, which the recipient of this link does not have.');
      if (incident.closedAt !== null || !rule) return view;
      const by = `the link sent to ${record.destination}`;
      const actor: Actor = { kind: 'system', id: record.id, name: by };
      await recordChange(this.app, tx, workspace.id, actor, {
        action: 'acknowledgeByLink',
        target: `incident:${incident.id}`,
      });
      // Acknowledging all actions skips the `everyFailure` ones, so a link from such an action names it.
      const own = rule.actions.find(({ name }) => name === record.actionName);
      const actions = own && (own.everyFailure ?? can(record.medium, 'archivesFailures')) ? [own.name] : null;
      await acknowledgeActions(held, rule, incident.jobId, { subject: incident.subject, actions, duration, by });
      return (await this.look(tx, workspace, recordId)).view;
    });
  }

  private async open(token: string) {
    const { workspaceId, recordId } = readLink(this.app, token, this.app.clock.now());
    const workspace = await this.app.workspaces.byId(workspaceId);
    if (!workspace) throw gone();
    this.app.suspensions.refuse(workspaceId, { withReason: false });
    return { workspace, recordId };
  }

  private async look(tx: Transaction, workspace: WorkspaceFacts, recordId: string) {
    const [record] = await tx
      .select()
      .from(records)
      .where(and(eq(records.workspaceId, workspace.id), eq(records.id, recordId)));
    const incident = record?.incidentId ? await findIncident(tx, workspace.id, record.incidentId) : null;
    if (!record || !incident) throw gone();
    const role = record.userId ? await roleOfRecipient(this.app, tx, workspace.id, record.userId) : 'OPERATOR';
    if (!role) throw forbidden('The recipient of this link is not a member of its workspace any more.');
    const [[rule], [alertStates]] = await Promise.all([
      rulesById(tx, [incident.ruleId], { workspace }),
      alertStatesOf(this.app.meter, tx, workspace.id, [ruleOnJob(incident.ruleId, incident.jobId)]),
    ]);
    const alertState = alertStates?.find((one) => one.incident?.id === incident.id);
    const statuses = rule ? statusesOf(rule, alertState, this.app.clock.now()) : [];
    const status = statuses.find(({ action }) => action === record.actionName) ?? statuses[0];
    const view: LinkedIncident = {
      ...incident,
      workspace: workspace.slug,
      jobName: record.jobName,
      acknowledged: status?.ackState === 'ACKED',
      acknowledgedBy: status?.acknowledgedBy ?? null,
      acknowledgedUntil: status?.acknowledgedUntil ?? null,
    };
    return { record, role, incident, rule, view };
  }
}
