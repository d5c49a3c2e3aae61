import type { DocumentNode, SelectionSetNode } from 'graphql';
import type { introspection_types as Schema } from '../graphql-env';

type FieldOf<Type extends 'Query' | 'Mutation' | 'Workspace'> = keyof Schema[Type]['fields'];

interface Subject {
  changedBy: FieldOf<'Mutation'>[];
  /** The fields of `Query` and `Workspace` whose answers depend on it. */
  shownBy: (FieldOf<'Query'> | FieldOf<'Workspace'>)[];
}

const RULES: Subject['shownBy'] = ['notificationRule', 'notificationRules', 'rulesThatReachNobody'];

/** What a mutation can add, remove or reorder, which the cache cannot tell from its result. */
export const SUBJECTS = {
  run: {
    changedBy: [
      'startRun',
      'startBackfill',
      'cancelBackfill',
      'pauseRun',
      'resumeRun',
      'cancelRun',
      'cancelAllRuns',
      'rerun',
      'retryFailed',
      'resumeFromForcedSuccess',
      'approveTask',
      'rejectTask',
      'forceSuccess',
      'retryTask',
      'skipTask',
    ],
    shownBy: ['run', 'runs', 'backfill', 'previewControl'],
  },
  job: {
    changedBy: [
      'saveJob',
      'saveJobs',
      'pauseJob',
      'resumeJob',
      'deleteJob',
      'createStartUrl',
      'revokeStartUrl',
      'resetPingUrl',
      'saveScript',
      'deleteScript',
    ],
    shownBy: [
      'job',
      'jobs',
      'jobCount',
      'jobTags',
      'upcomingJobs',
      'script',
      'scripts',
      'checkDefinition',
      'run',
      ...RULES,
    ],
  },
  rule: {
    changedBy: ['saveNotificationRule', 'setNotificationRuleEnabled', 'deleteNotificationRules'],
    shownBy: [...RULES, 'job', 'incident', 'incidents'],
  },
  channel: {
    changedBy: [
      'saveChannel',
      'testChannel',
      'deleteChannel',
      'saveTopic',
      'deleteTopic',
      'saveNotificationSettings',
      'setContactPoint',
      'confirmContactPoint',
      'removeContactPoint',
    ],
    shownBy: ['channels', 'topics', 'notificationSettings', 'myContactPoints', 'job', ...RULES],
  },
  incident: {
    changedBy: ['acknowledge', 'acknowledgeIncident', 'acknowledgeByLink', 'closeIncident'],
    shownBy: ['incident', 'incidents', 'linkedIncident', 'job'],
  },
  record: {
    changedBy: ['resendNotification', 'executeNotificationRule', 'markInboxRead'],
    shownBy: ['notification', 'notifications', 'inbox', 'unreadCount'],
  },
  silence: { changedBy: ['createSilence', 'endSilence'], shownBy: ['silences', 'job'] },
  board: {
    changedBy: ['createBoard', 'updateBoard', 'deleteBoard', 'replaceBoardLink', 'revokeBoardLink'],
    shownBy: ['boards'],
  },
  queue: { changedBy: ['saveQueue', 'deleteQueue'], shownBy: ['queues', 'missingWorkers'] },
  secret: { changedBy: ['setSecret', 'deleteSecret'], shownBy: ['secrets'] },
  token: { changedBy: ['createToken', 'revokeToken'], shownBy: ['tokens'] },
  member: {
    changedBy: ['inviteMember', 'revokeInvitation', 'setMemberRole', 'removeMember', 'leaveWorkspace'],
    shownBy: ['members', 'invitations', 'workspaces', 'job', ...RULES],
  },
  workspace: {
    changedBy: [
      'updateWorkspace',
      'setQuotas',
      'setRetention',
      'deleteHistory',
      'setWorkspaceTrusted',
      'deleteWorkspace',
      'suspendWorkspace',
      'resumeWorkspace',
    ],
    shownBy: [
      'workspaces',
      'workspacesByUsage',
      'name',
      'allowedOrigins',
      'quotas',
      'retentionDays',
      'trusted',
      'usage',
      'queues',
    ],
  },
} satisfies Record<string, Subject>;

const fieldsIn = ({ selections }: SelectionSetNode): string[] =>
  selections.flatMap((field) => {
    if (field.kind !== 'Field') return [];
    return field.name.value === 'workspace' && field.selectionSet ? fieldsIn(field.selectionSet) : [field.name.value];
  });

/** The fields that an operation selects at its root, or directly under `workspace`. */
export const topFieldsOf = ({ definitions }: DocumentNode) =>
  definitions.flatMap((node) => (node.kind === 'OperationDefinition' ? fieldsIn(node.selectionSet) : []));

/** The top fields whose answers a mutation may change. */
export function fieldsChangedBy(mutation: DocumentNode): string[] {
  const names = topFieldsOf(mutation);
  return Object.values<Subject>(SUBJECTS)
    .filter(({ changedBy }) => changedBy.some((name) => names.includes(name)))
    .flatMap(({ shownBy }) => shownBy);
}
