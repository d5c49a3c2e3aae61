import type { SignalTopic } from '../../events/topic';
import { ACCESS_CHANGED, QUEUES_CHANGED, SECRETS_CHANGED, SILENCES_CHANGED } from './topics';

interface TargetRules {
  /** What it takes to learn of a change, if that is more than `read`. */
  permission?: 'edit' | 'manage';
  /** Is sent after each change, for whoever caches such things or waits on them. */
  topic?: SignalTopic<string>;
}

/** The kinds of thing that a change can act on. */
const TARGETS = {
  backfill: {},
  board: { topic: ACCESS_CHANGED },
  channel: {},
  incident: {},
  job: {},
  member: { topic: ACCESS_CHANGED },
  queue: { topic: QUEUES_CHANGED },
  record: {},
  rule: {},
  run: {},
  script: {},
  secret: { permission: 'edit', topic: SECRETS_CHANGED },
  silence: { topic: SILENCES_CHANGED },
  token: { permission: 'manage', topic: ACCESS_CHANGED },
  topic: {},
  workspace: { topic: ACCESS_CHANGED },
} satisfies Record<string, TargetRules>;

/** What the audit log says of a change. */
export interface AuditNote {
  /** The mutation's name. */
  action: string;
  target: `${keyof typeof TARGETS}:${string}`;
  part?: string;
  reason?: string | null;
}

const kinds = Object.entries<TargetRules>(TARGETS).map(([kind, rules]) => ({ prefix: `${kind}:`, ...rules }));

export const rulesOf = (target: AuditNote['target']): TargetRules =>
  kinds.find(({ prefix }) => target.startsWith(prefix)) ?? {};

export const GUARDED_TARGETS = kinds.flatMap(({ prefix, permission }) => (permission ? [{ prefix, permission }] : []));
