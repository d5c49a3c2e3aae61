import { secrets, type Transaction, workspaces } from '@belfry/db';
import { and, eq, sql } from 'drizzle-orm';
import { Arg, Field, FieldResolver, Mutation, ObjectType, Resolver } from 'type-graphql';
import { z } from 'zod';
import { HOUR } from '../../definition/duration';
import { checked } from '../../graphql/input';
import { DateTime } from '../../graphql/scalars';
import { badInput, limitExceeded, notFound } from '../../runtime/errors';
import { type Access, InWorkspace, ParentAccess, Permit } from '../access/access';
import type { WorkspacesApp } from '../feature';
import { countTry, type TryLimit } from '../sign-in/tries';
import { Workspace } from '../workspace.type';

// The mask for a workspace's logs is held in memory, and is many times the size of its secrets.
const MOST_SECRETS = 500;
const LARGEST_KB = 64;
const TOTAL_KB = 256;
// Each change has the mask built again, which takes noticeable processor time once there is this much.
const MUCH_KB = 32;
const COSTLY_CHANGES: TryLimit = {
  of: `changes to secrets of over ${MUCH_KB} KB in all`,
  most: 20,
  withinMs: HOUR,
};

const secretName = z
  .string()
  .regex(/^[A-Za-z_][\w.-]{0,127}$/, 'Use up to 128 letters, digits, "_", "-" and ".", starting with a letter or "_".');

@ObjectType({ description: "A secret's value can be set, and never read." })
class Secret {
  @Field(() => String) name!: string;
  @Field(() => String) updatedBy!: string;
  @Field(() => DateTime) updatedAt!: number;
}

@Resolver(() => Workspace)
export class SecretResolver {
  constructor(private readonly app: Pick<WorkspacesApp, 'clock' | 'database' | 'vault'>) {}

  @Permit('edit')
  @FieldResolver(() => [Secret])
  secrets(@ParentAccess() access: Access): Promise<Secret[]> {
    return access.read((tx) =>
      tx
        .select({ name: secrets.name, updatedBy: sql<string>`updated_by->>'name'`, updatedAt: secrets.updatedAt })
        .from(secrets)
        .where(eq(secrets.workspaceId, access.workspace.id))
        .orderBy(secrets.name),
    );
  }

  @Permit('edit')
  @Mutation(() => Boolean)
  setSecret(
    @InWorkspace() access: Access,
    @Arg('name', () => String) name: string,
    @Arg('value', () => String) value: string,
  ): Promise<boolean> {
    if (value.trim() === '') throw badInput({ path: 'value', message: 'It cannot be empty.' });
    if (Buffer.byteLength(value) > LARGEST_KB * 1024) throw limitExceeded(`A secret is at most ${LARGEST_KB} KB.`);
    const workspaceId = access.workspace.id;
    const set = { sealedValue: this.app.vault.seal(value), updatedBy: access.actor, updatedAt: this.app.clock.now() };
    return this.change(access, 'setSecret', name, async (tx) => {
      await tx
        .insert(secrets)
        .values({ workspaceId, name, ...set })
        .onConflictDoUpdate({ target: [secrets.workspaceId, secrets.name], set });
      const { count, kb } = await this.sizeOf(tx, workspaceId);
      if (count > MOST_SECRETS || kb > TOTAL_KB) {
        throw limitExceeded(`A workspace has at most ${MOST_SECRETS} secrets, of ${TOTAL_KB} KB in all.`);
      }
    });
  }

  @Permit('edit')
  @Mutation(() => Boolean)
  deleteSecret(@InWorkspace() access: Access, @Arg('name', () => String) name: string): Promise<boolean> {
    return this.change(access, 'deleteSecret', name, async (tx) => {
      const deleted = await tx
        .delete(secrets)
        .where(and(eq(secrets.workspaceId, access.workspace.id), eq(secrets.name, name)));
      if (deleted.count === 0) throw notFound('secret', name);
    });
  }

  private async sizeOf(tx: Transaction, workspaceId: string) {
    const all = await tx.select().from(secrets).where(eq(secrets.workspaceId, workspaceId));
    const bytes = all.reduce((sum, { sealedValue }) => sum + Buffer.byteLength(this.app.vault.open(sealedValue)), 0);
    return { count: all.length, kb: bytes / 1024 };
  }

  private async change(access: Access, action: string, name: string, work: (tx: Transaction) => Promise<void>) {
    const { id, trusted } = access.workspace;
    if (!trusted && (await access.read((tx) => this.sizeOf(tx, id))).kb > MUCH_KB)
      await countTry(this.app, COSTLY_CHANGES, id);
    await access.change({ action, target: `secret:${checked(secretName, name, 'name')}` }, async (tx) => {
      await tx
        .update(workspaces)
        .set({ secretsVersion: sql`secrets_version + 1` })
        .where(eq(workspaces.id, access.workspace.id));
      await work(tx);
    });
    return true;
  }
}
