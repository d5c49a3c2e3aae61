import { setTimeout as sleep } from 'node:timers/promises';
import type { Transaction } from '@belfry/db';
import type DataLoader from 'dataloader';
import { LRUCache } from 'lru-cache';
import type { EventsApp } from '../../events/feature';
import { isId } from '../../graphql/input';
import { slicedLoader } from '../../graphql/loaders';
import { forbidden, notFound, Refusal } from '../../runtime/errors';
import { auditedChange } from '../changes/changes';
import type { Directory } from '../directory';
import type { SecretsCache } from '../secrets/secrets';
import type { Storage } from '../storage/storage';
import {
  type Access,
  type Context,
  type Principal,
  ROLES_WITH,
  type Role,
  roleMay,
  type WorkspaceFacts,
} from './access';
import { type Credential, unauthenticated } from './credentials';
import { callerLimiter, requestLimiter } from './request-rate';

export type Workspaces = Directory & SecretsCache & Storage;

/** What it takes to give a caller access to a workspace. */
export type TenantsApp = EventsApp & { workspaces: Workspaces };

/** The administrator has an account apart, so as never to wait behind the workspace that is the trouble. */
const ADMINISTRATOR = 'administrator';

/** A STATUS token may be public, so it is not told the reason. */
const refuseIfSuspended = (app: TenantsApp, workspaceId: string, role: Role) =>
  app.suspensions.refuse(workspaceId, { withReason: role !== 'STATUS' });

function createAccess(app: TenantsApp, workspace: WorkspaceFacts, role: Role, principal: Principal): Access {
  const { actor, token, administrator } = principal;
  /** Refuses everyone but the administrator while the workspace is suspended, and gives the signal that it has become so. */
  function whileActive() {
    if (administrator) return undefined;
    refuseIfSuspended(app, workspace.id, role);
    return app.suspensions.signalOf(workspace.id);
  }
  const account = administrator ? ADMINISTRATOR : workspace.id;
  const loaders = new Map<unknown, unknown>();
  const access: Access = {
    workspace,
    account,
    actor,
    role,
    scope: token?.scope ?? null,
    may: (permission) => roleMay(role, permission),
    require(permission) {
      whileActive();
      if (roleMay(role, permission)) return;
      throw forbidden(`This takes the role ${ROLES_WITH[permission].join(' or ')}, and yours is ${role}.`);
    },
    read: async (work) => app.database.inWorkspace(workspace.id, work, 'read only', whileActive()),
    async change(note, work) {
      await app.workspaces.requireRoomFor(workspace, note.action);
      const reason = note.reason && (await app.workspaces.secrets(workspace.id)).mask(note.reason);
      return auditedChange(app, workspace.id, actor, { ...note, reason }, work, whileActive());
    },
    loader<K, V>(batch: (tx: Transaction, keys: readonly K[], access: Access) => Promise<V[]>) {
      const known = loaders.get(batch);
      if (known) return known as DataLoader<K, V>;
      const loader = slicedLoader(app.meter, account, (keys: readonly K[]) =>
        access.read((tx) => batch(tx, keys, access)),
      );
      loaders.set(batch, loader);
      return loader;
    },
  };
  return access;
}

/** Returns the function that makes an operation's context. `first` is the principal as the request arrived. */
export function contextFactory(app: TenantsApp) {
  const countRequest = requestLimiter();
  const countCaller = callerLimiter();
  const callersAccounts = new LRUCache<string, string>({
    max: 10_000,
    memoMethod: (who) => `caller ${who}`,
    dispose: (account) => app.meter.forget(account),
  });
  const find = (key: string, { administrator }: Principal) =>
    app.workspaces[administrator ? 'forAdministrator' : isId(key) ? 'byId' : 'bySlug'](key);

  return (first: Principal | null, credential: Credential, clientAddress: () => string): Context => {
    const entered = new Map<string, Access>();
    let named = first?.administrator ? ADMINISTRATOR : first?.token?.workspaceId;

    async function principal() {
      const now = await credential();
      if (now instanceof Refusal) throw now;
      if (!now) throw unauthenticated('Sign in, or send a token.');
      return now;
    }

    const context: Context = {
      actor: first?.actor ?? null,
      administrator: first?.administrator ?? false,
      tokenWorkspaceId: first?.token?.workspaceId ?? '',
      isWorker: first?.token?.role === 'WORKER',
      principal,
      account: () => named ?? callersAccounts.memo(first?.actor.id ?? clientAddress()),
      countUnscoped() {
        const token = first?.token;
        if (token) {
          refuseIfSuspended(app, token.workspaceId, token.role);
          return context.enter(token.workspaceId);
        }
        if (!first?.administrator) countCaller(first?.actor.id ?? clientAddress());
      },
      access(workspace) {
        const access = entered.get(workspace);
        if (!access) throw new Error(`No permission was checked for the workspace "${workspace}".`);
        return access;
      },
      async enter(key) {
        const caller = await principal();
        const workspace = typeof key === 'string' ? await find(key, caller) : key;
        const role = workspace && (caller.administrator ? 'ADMIN' : caller.roles.get(workspace.id));
        if (!workspace || !role) throw notFound('workspace', typeof key === 'string' ? key : key.slug);
        const known = entered.get(workspace.id);
        if (known?.role === role && known.workspace === workspace) return known;
        // Listing a person's workspaces has a quota of its own, so that it does not fail while others keep one busy.
        const share = typeof key === 'string' || caller.token ? '' : caller.actor.id;
        const isCounted = !known && !caller.administrator && !app.suspensions.get(workspace.id);
        const wait = isCounted ? countRequest(workspace, role, share) : 0;
        const access = createAccess(app, workspace, role, caller);
        entered.set(workspace.id, access).set(workspace.slug, access);
        if (typeof key === 'string') named ??= workspace.id;
        if (wait > 0) await sleep(wait);
        return access;
      },
    };
    return context;
  };
}
