import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { workspaces } from '@belfry/db';
import type { ClassType } from 'type-graphql';
import type { EventsApp } from '../events/feature';
import { type Caller, callerIdentifier } from './access/callers';
import type { TenantsApp } from './access/context';
import { credentialReader } from './access/credentials';
import { SYSTEM } from './changes/audit';
import { AuditResolver } from './changes/audit.resolver';
import { createDirectory, FIRST_WORKSPACE } from './directory';
import { InvitationResolver } from './members/invitation.resolver';
import { MemberResolver } from './members/member.resolver';
import { instanceAdministrator } from './members/people';
import { SecretResolver } from './secrets/secret.resolver';
import { type Secrets, secretsCache } from './secrets/secrets';
import { createVault, type Vault } from './secrets/vault';
import { SettingsResolver } from './settings.resolver';
import { AccountResolver } from './sign-in/account.resolver';
import { type Accounts, createAccounts } from './sign-in/routes';
import { setupToken } from './sign-in/sign-up';
import { TokenResolver } from './tokens/token.resolver';
import { WorkspaceResolver } from './workspace.resolver';

export type { Secrets, Vault };

export interface WorkspacesApp extends TenantsApp {
  vault: Vault;
  accounts: Accounts;
  /** `headers` replace the request's own. */
  identify(request: IncomingMessage, headers?: IncomingHttpHeaders): Promise<Caller>;
  /** The link that creates the administrator. Null once there is one. */
  setupLink(): Promise<string | null>;
}

export function withWorkspaces(app: EventsApp): WorkspacesApp {
  const { db } = app.database;
  const vault = createVault(app.settings.secretKey);
  const directory = createDirectory(app);
  const tenants = { ...app, workspaces: { ...directory, ...secretsCache(app, vault) } };
  const accounts = createAccounts(app, vault);

  app.lifecycle.onStart(async () => {
    await vault.unlock(db);
    const isNew = !(await instanceAdministrator(db)) && (await db.$count(workspaces)) === 0;
    if (isNew) await directory.create({ slug: FIRST_WORKSPACE, name: 'Main', trusted: true }, SYSTEM);
  });

  return {
    ...tenants,
    vault,
    accounts,
    identify: callerIdentifier(tenants, credentialReader(app, accounts.sessionOfCookie)),
    setupLink: async () =>
      (await instanceAdministrator(db)) ? null : `${app.settings.url}/setup?token=${setupToken(vault)}`,
  };
}

export const workspaceResolvers: ClassType[] = [
  WorkspaceResolver,
  SettingsResolver,
  AccountResolver,
  MemberResolver,
  InvitationResolver,
  TokenResolver,
  SecretResolver,
  AuditResolver,
];
