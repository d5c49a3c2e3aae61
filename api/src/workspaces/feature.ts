import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { Caller } from './access/callers';
import type { TenantsApp } from './access/context';
import type { Secrets } from './secrets/secrets';
import type { Vault } from './secrets/vault';

export type { Secrets, Vault };

export interface WorkspacesApp extends TenantsApp {
  vault: Vault;
  /** `headers` replace the request's own. */
  identify(request: IncomingMessage, headers?: IncomingHttpHeaders): Promise<Caller>;
  /** The link that creates the administrator. Null once there is one. */
  setupLink(): Promise<string | null>;
}
