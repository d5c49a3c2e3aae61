/** Something changed who may do what: a token, a session, a member or a workspace. */
export const ACCESS_CHANGED = 'access';

// The key of each of these is the workspace's id.
export const SECRETS_CHANGED = 'secrets';
export const SILENCES_CHANGED = 'silences';
/** Workers send it too, when they come, go or change state. */
export const QUEUES_CHANGED = 'queues';

/** Any audited change. The key is the workspace's id and the permission that it takes to know of the change. */
export const WORKSPACE_CHANGED = 'workspace changed';
