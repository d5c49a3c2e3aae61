import { randomBytes } from 'node:crypto';
import { storedBytesOf, workspaces } from '@belfry/db';
import { eq } from 'drizzle-orm';
import type { TestBelfry } from './belfry';
import type { TestWorkspace } from './client';

export async function storedBy({ app }: TestBelfry, { id }: Pick<TestWorkspace, 'id'>) {
  const [row] = await app.database.db
    .select({ bytes: storedBytesOf(workspaces.id) })
    .from(workspaces)
    .where(eq(workspaces.id, id));
  return row?.bytes ?? 0;
}

export const setStorageQuota = ({ admin }: TestBelfry, { slug }: TestWorkspace, megabytes: number) =>
  admin.gql(`mutation { setQuotas(workspace: "${slug}", quotas: { storageMegabytes: ${megabytes} }) { id } }`);

/** Saves a script of about this many bytes. */
export const upload = (workspace: TestWorkspace, name: string, bytes: number) =>
  workspace.gql(
    'mutation ($workspace: String!, $name: String!, $source: String!) { saveScript(workspace: $workspace, name: $name, source: $source) { name } }',
    { name, source: `#!/bin/sh\n# ${randomBytes(bytes / 2).toString('hex')}` },
  );
