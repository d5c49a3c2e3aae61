import { silences, type Transaction } from '@belfry/db';
import { and, eq, gt, sql } from 'drizzle-orm';
import { Resolver } from 'type-graphql';
import type { EventsApp } from '../events/feature';
import { type Prompts, promptsOf } from '../events/prompts';
import { Stream } from '../graphql/stream';
import { type Access, InWorkspace, Permit } from '../workspaces/access/access';
import { workspaceChangedKey } from '../workspaces/changes/changes';
import { GUARDED_TARGETS } from '../workspaces/changes/targets';
import { WORKSPACE_CHANGED } from '../workspaces/changes/topics';

/** When a silence next starts or ends. Nothing is written at that instant, so no signal tells of it. */
async function nextSilenceBoundary(tx: Transaction, workspaceId: string, now: number) {
  const { startsAt, endsAt } = silences;
  const [next] = await tx
    .select({
      at: sql`min(case when ${gt(startsAt, now)} then ${startsAt} else ${endsAt} end)`.mapWith(endsAt),
    })
    .from(silences)
    .where(and(eq(silences.workspaceId, workspaceId), gt(endsAt, now)));
  return next?.at ?? null;
}

@Resolver()
export class ChangesResolver {
  private readonly follow: Prompts;

  constructor(app: Pick<EventsApp, 'signals' | 'clock'>) {
    this.follow = promptsOf(app, WORKSPACE_CHANGED);
  }

  @Permit('read')
  @Stream(() => Boolean, {
    description:
      "Sends true at once, and then at most once a second: after each change that the caller's audit log shows, except those to runs, and when a silence starts or ends.",
  })
  workspaceChanged(@InWorkspace() { workspace, may, read }: Access) {
    const permissions = ['read' as const, ...GUARDED_TARGETS.map(({ permission }) => permission)].filter(may);
    return this.follow(
      permissions.map((permission) => workspaceChangedKey(workspace.id, permission)),
      (now) => read((tx) => nextSilenceBoundary(tx, workspace.id, now)),
    );
  }
}
