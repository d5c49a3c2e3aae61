import { invite, newAddress } from '../../harness/people';
import {
  ADMINISTRATOR,
  ADMINS,
  ANYONE,
  EDITORS,
  existing,
  MEMBERS,
  NOT_AUDITED,
  PEOPLE,
  type Rows,
  SIGNED_IN,
  SPENDS,
  VIEWERS,
  WATCHERS,
} from './row';
import { belfry, type Caller, type Scene, unique } from './scene';

const member = existing(async (scene) => ({ email: await scene.spareMember() }));
const token = existing((scene) => scene.call('createToken', { name: 'old', role: 'VIEWER' }, 'id'));
const secret = existing(async (scene) => {
  await scene.call('setSecret', { name: 'OLD', value: unique() });
  return { name: 'OLD' };
});
const invitation = existing(async (scene) => {
  const email = newAddress();
  return { email, token: await invite(scene, email, 'VIEWER') };
});
const ownInvitation = async (_scene: Scene, { email = newAddress() }: Caller) => ({
  token: await invite(await belfry.workspace(), email, 'VIEWER'),
});
/** The others are refused in the shared workspace, which has to stay in use. */
const suspended = async ({ slug, callers }: Scene, caller: Caller) => {
  if (caller === callers.administrator)
    await belfry.admin.gql(`mutation { suspendWorkspace(workspace: "${slug}", reason: "Overload") { reason } }`);
  return {};
};

export const workspaces: Rows = {
  instance: [ANYONE],
  me: [ANYONE],
  invitation: [ANYONE, invitation],
  workspaces: [SIGNED_IN],
  workspace: [WATCHERS, ({ slug }) => ({ slug })],
  createWorkspace: [[...PEOPLE, ...ADMINISTRATOR], () => ({ slug: unique() })],
  updateWorkspace: [ADMINS, { name: 'Renamed' }],
  setRetention: [ADMINS, { days: 90 }],
  deleteHistory: [ADMINS, { olderThanDays: 90 }],
  setQuotas: [ADMINISTRATOR, { quotas: { jobs: 1 } }],
  setWorkspaceTrusted: [ADMINISTRATOR, SPENDS, { trusted: false }],
  workspacesByUsage: [ADMINISTRATOR],
  suspendWorkspace: [ADMINISTRATOR, SPENDS, { reason: 'Overload' }],
  resumeWorkspace: [ADMINISTRATOR],
  cancelAllRuns: [ADMINISTRATOR, SPENDS, suspended],
  // Its audit log is erased with it.
  deleteWorkspace: [ADMINS, SPENDS, NOT_AUDITED, ({ slug }) => ({ confirm: slug })],
  inviteMember: [ADMINS, { email: 'new@example.com', role: 'VIEWER' }],
  revokeInvitation: [ADMINS, invitation],
  acceptInvitation: [PEOPLE, ownInvitation],
  setMemberRole: [ADMINS, member, { role: 'EDITOR' }],
  removeMember: [ADMINS, member],
  leaveWorkspace: [MEMBERS, SPENDS],
  createPasswordResetLink: [ADMINISTRATOR, member],
  createToken: [ADMINS, { name: 'new', role: 'ADMIN' }],
  revokeToken: [ADMINS, token],
  setSecret: [EDITORS, { name: 'NEW', value: 'a new value' }],
  deleteSecret: [EDITORS, secret],
  workspaceChanged: [VIEWERS],
  // A worker reaches these four through `workspaces` alone.
  'Workspace.id': [WATCHERS],
  'Workspace.slug': [WATCHERS],
  'Workspace.name': [WATCHERS],
  'Workspace.role': [WATCHERS],
  'Workspace.eventCursor': [WATCHERS],
  'Workspace.trusted': [VIEWERS],
  'Workspace.suspension': [VIEWERS],
  'Workspace.usage': [VIEWERS],
  'Workspace.quotas': [VIEWERS],
  'Workspace.retentionDays': [VIEWERS],
  'Workspace.deletingHistory': [VIEWERS],
  'Workspace.allowedOrigins': [VIEWERS],
  'Workspace.version': [VIEWERS],
  'Workspace.members': [VIEWERS],
  'Workspace.auditLog': [VIEWERS],
  'Workspace.invitations': [ADMINS],
  'Workspace.tokens': [ADMINS],
  'Workspace.secrets': [EDITORS],
};
