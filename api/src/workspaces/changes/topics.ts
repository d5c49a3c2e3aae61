import { topic } from '../../events/topic';

/** Something changed who may do what: a token, a session, a member or a workspace. */
export const ACCESS_CHANGED = topic<string>('access');

// The message of each of these is the workspace's id.
export const SECRETS_CHANGED = topic<string>('secrets');
export const SILENCES_CHANGED = topic<string>('silences');
/** Workers send it too, when they come, go or change state. */
export const QUEUES_CHANGED = topic<string>('queues');

/** Any audited change. The message is the workspace's id and the permission that it takes to know of the change. */
export const WORKSPACE_CHANGED = topic<string>('workspace changed');
