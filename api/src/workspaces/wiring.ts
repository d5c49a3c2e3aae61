import { workspaces } from '@belfry/db';
import type { EventsApp } from '../events/feature';
import type { Resolvers } from '../graphql/resolvers';
import { callerIdentifier } from './access/callers';
import { credentialReader } from './access/credentials';
import { SYSTEM } from './changes/audit';
import { AuditResolver } from './changes/audit.resolver';
import { type AddDefaults, createDirectory, FIRST_WORKSPACE } from './directory';
import type { WorkspacesApp } from './feature';
import { InvitationResolver } from './members/invitation.resolver';
import { MemberResolver } from './members/member.resolver';
import { instanceAdministrator } from './members/people';
import { SecretResolver } from './secrets/secret.resolver';
import { secretsCache } from './secrets/secrets';
import { createVault } from './secrets/vault';
import { SettingsResolver } from './settings.resolver';
import { AccountResolver } from './sign-in/account.resolver';
import { createAccounts } from './sign-in/routes';
import { setupToken } from './sign-in/sign-up';
import { createStorage } from './storage/storage';
import { TokenResolver } from './tokens/token.resolver';
import { WorkspaceResolver } from './workspace.resolver';

export function withWorkspaces(app: EventsApp, addDefaults: AddDefaults): WorkspacesApp {
  const { db } = app.database;
  const vault = createVault(app.settings.secretKey);
  const directory = createDirectory(app, addDefaults);
  const tenants = {
    ...app,
    workspaces: { ...directory, ...secretsCache(app, vault), ...createStorage(app, directory) },
  };
  const accounts = createAccounts(app, vault);

  app.lifecycle.onStart(async () => {
    await vault.unlock(db);
    const isNew = !(await instanceAdministrator(db)) && (await db.$count(workspaces)) === 0;
    if (isNew) await directory.create({ slug: FIRST_WORKSPACE, name: 'Main', trusted: true }, SYSTEM);
  });

  return {
    ...tenants,
    vault,
    identify: callerIdentifier(tenants, credentialReader(app, accounts.sessionOfCookie)),
    setupLink: async () =>
      (await instanceAdministrator(db)) ? null : `${app.settings.url}/setup?token=${setupToken(vault)}`,
  };
}

export const workspaceResolvers: Resolvers<WorkspacesApp> = [
  WorkspaceResolver,
  SettingsResolver,
  AccountResolver,
  MemberResolver,
  InvitationResolver,
  TokenResolver,
  SecretResolver,
  AuditResolver,
];
