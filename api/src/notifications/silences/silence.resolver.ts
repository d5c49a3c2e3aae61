import { type Actor, amongNames, jobs, silences, type Transaction } from '@belfry/db';
import { and, desc, eq, gt, lt, lte } from 'drizzle-orm';
import { Arg, Args, ArgsType, Field, FieldResolver, ID, Mutation, ObjectType, Resolver, Root } from 'type-graphql';
import { v7 } from 'uuid';
import { z } from 'zod';
import { checked, isId } from '../../graphql/input';
import { connectionOf, PageArgs, paged } from '../../graphql/paging';
import { DateTime } from '../../graphql/scalars';
import { liveJobsOf } from '../../jobs/queries';
import { badInput, conflict, limitExceeded, notFound } from '../../runtime/errors';
import { createPacer } from '../../runtime/meter/pacer';
import type { Runtime } from '../../runtime/runtime';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import type { AuditNote } from '../../workspaces/changes/targets';
import { label } from '../../workspaces/label';
import { Workspace } from '../../workspaces/workspace.type';
import type { DeliveryApp } from '../delivery/feature';
import { printable } from '../messages/render';
import { change } from '../notifier/locked';
import { reconsider } from '../notifier/reminders';
import { CatchUp, catchUpOf, scheduledJobs } from './catch-up';

/** Limited, because every decision loads all the silences that have not ended. */
const MOST_TO_COME = 500;

@ObjectType({
  description: 'A time in which nobody is told. Empty `jobs` and `tags` mean every job.',
})
class Silence {
  workspaceId!: string;
  startsAt!: number;
  endsAt!: number;
  @Field(() => ID) id!: string;
  @Field(() => [String]) jobs!: string[];
  @Field(() => [String]) tags!: string[];
  @Field(() => Boolean, { description: 'A maintenance window: scheduled runs wait too.' }) hold!: boolean;
  @Field(() => String) comment!: string;
  @Field(() => DateTime) createdAt!: number;
}

@ObjectType()
class SilenceConnection extends connectionOf(() => Silence) {}

@ArgsType()
class WindowArgs {
  @Field(() => [String], { nullable: true }) jobs?: string[] | null;
  @Field(() => [String], { nullable: true }) tags?: string[] | null;
  @Field(() => DateTime, { nullable: true, description: 'Default: now.' }) from?: number | null;
  @Field(() => DateTime) until!: number;
}

const names = (name: z.ZodType<string>) =>
  z
    .array(name)
    .max(1000, 'Name at most 1,000.')
    .nullish()
    .transform((list) => [...new Set(list)]);
const coverage = z.object({ jobs: names(z.string()), tags: names(label) });
const comment = z
  .string()
  .transform(printable)
  .pipe(z.string().trim().min(1, 'Say why.').max(1000, 'Use at most 1,000 characters.'));

function windowOf(args: WindowArgs, now: number) {
  const startsAt = args.from ?? now;
  if (args.until <= Math.max(startsAt, now))
    throw badInput({
      path: 'until',
      message: startsAt > now ? 'It must come after the start.' : 'It must lie in the future.',
    });
  return { ...checked(coverage, args), startsAt, endsAt: args.until };
}

async function checkJobs(tx: Transaction, workspaceId: string, wanted: string[]) {
  const rows = await tx
    .select({ name: jobs.name })
    .from(jobs)
    .where(and(liveJobsOf(workspaceId), amongNames(jobs.name, wanted)));
  const found = new Set(rows.map(({ name }) => name));
  const issues = wanted.flatMap((name, at) =>
    found.has(name) ? [] : { path: `jobs.${at}`, message: `There is no job "${name}".` },
  );
  if (issues.length > 0) throw badInput(issues);
}

@Resolver(() => Workspace)
export class SilenceListResolver {
  constructor(private readonly app: Pick<Runtime, 'clock' | 'meter'>) {}

  @FieldResolver(() => SilenceConnection)
  silences(
    @ParentAccess() access: Access,
    @Args(() => PageArgs) page: PageArgs,
    @Arg('ended', () => Boolean, { nullable: true }) ended?: boolean | null,
  ) {
    const filter = and(
      eq(silences.workspaceId, access.workspace.id),
      ended == null ? undefined : (ended ? lte : gt)(silences.endsAt, this.app.clock.now()),
    );
    return paged<Silence>(
      page,
      (silence) => silence.id,
      (after, limit) =>
        access.read((tx) =>
          tx
            .select()
            .from(silences)
            .where(and(filter, after ? lt(silences.id, after) : undefined))
            .orderBy(desc(silences.id))
            .limit(limit),
        ),
    );
  }

  @FieldResolver(() => [CatchUp], { description: 'What a maintenance window would hold, before it is created.' })
  async maintenancePreview(@ParentAccess() access: Access, @Args(() => WindowArgs) args: WindowArgs) {
    const now = this.app.clock.now();
    const window = { ...windowOf(args, now), createdAt: now };
    const scheduled = await access.loader(scheduledJobs).load('');
    return createPacer(this.app.meter, access.workspace.id).run(catchUpOf(window, scheduled));
  }
}

@Resolver(() => Silence)
export class SilenceResolver {
  constructor(private readonly app: DeliveryApp) {}

  @FieldResolver(() => DateTime)
  from(@Root() silence: Silence) {
    return silence.startsAt;
  }

  @FieldResolver(() => DateTime)
  until(@Root() silence: Silence) {
    return silence.endsAt;
  }

  @FieldResolver(() => String)
  createdBy(@Root() silence: { createdBy: Actor }) {
    return silence.createdBy.name;
  }

  @FieldResolver(() => [CatchUp], {
    description: 'For a maintenance window that has not ended: the slots that it holds.',
  })
  async catchUp(@Root() silence: Silence, @ParentAccess() access: Access) {
    if (!silence.hold || silence.endsAt <= this.app.clock.now()) return [];
    const scheduled = await access.loader(scheduledJobs).load('');
    return createPacer(this.app.meter, access.workspace.id).run(catchUpOf(silence, scheduled));
  }

  @Permit('operate')
  @Mutation(() => Silence, { description: 'To silence every job, leave out `jobs` and `tags`.' })
  createSilence(
    @InWorkspace() access: Access,
    @Args(() => WindowArgs) args: WindowArgs,
    @Arg('comment', () => String) given: string,
    @Arg('hold', () => Boolean, { defaultValue: false, description: 'Makes scheduled runs wait too.' }) hold: boolean,
  ) {
    const now = this.app.clock.now();
    const fields = { ...windowOf(args, now), id: v7(), hold, comment: checked(comment, given, 'comment') };
    const note: AuditNote = { action: 'createSilence', target: `silence:${fields.id}`, reason: fields.comment };
    return change(this.app, access, note, async ({ tx, workspaceId }) => {
      await checkJobs(tx, workspaceId, fields.jobs);
      if (
        (await tx.$count(silences, and(eq(silences.workspaceId, workspaceId), gt(silences.endsAt, now)))) >=
        MOST_TO_COME
      )
        throw limitExceeded(`A workspace has at most ${MOST_TO_COME} silences that have not ended.`);
      const silence = { ...fields, workspaceId, createdBy: access.actor, createdAt: now };
      await tx.insert(silences).values(silence);
      return silence;
    });
  }

  @Permit('operate')
  @Mutation(() => Silence, {
    description: 'Ends it now, or calls it off if it has not begun. Open incidents then notify.',
  })
  endSilence(@InWorkspace() access: Access, @Arg('id', () => ID) id: string) {
    if (!isId(id)) throw notFound('silence', id);
    return change(this.app, access, { action: 'endSilence', target: `silence:${id}` }, async (locked) => {
      const now = this.app.clock.now();
      const own = and(eq(silences.workspaceId, locked.workspaceId), eq(silences.id, id));
      const [silence] = await locked.tx.select().from(silences).where(own);
      if (!silence) throw notFound('silence', id);
      if (silence.endsAt <= now) throw conflict('This silence has already ended.');
      const times = { startsAt: Math.min(silence.startsAt, now), endsAt: now };
      await locked.tx.update(silences).set(times).where(own);
      await reconsider(this.app, locked);
      return { ...silence, ...times };
    });
  }
}
