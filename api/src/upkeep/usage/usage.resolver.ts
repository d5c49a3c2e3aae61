import { amongIds, workspaces } from '@belfry/db';
import { and, eq, not, sql } from 'drizzle-orm';
import { Arg, Args, ArgsType, Field, FieldResolver, Float, ObjectType, Query, Resolver } from 'type-graphql';
import { enumOf } from '../../graphql/enums';
import { connectionOf, type Page, PageArgs, paged } from '../../graphql/paging';
import type { Runtime } from '../../runtime/runtime';
import { type Access, ParentAccess, Permit } from '../../workspaces/access/access';
import { factsOf } from '../../workspaces/directory';
import { Quotas, Workspace } from '../../workspaces/workspace.type';
import { Suspension } from '../suspension/suspension.resolver';
import { readUsage } from './queries';

const PERIOD = { MINUTE: 'minute', DAY: 'day' } as const;
const ORDER = {
  PROCESSOR: 'processorMs',
  MEMORY: 'memoryBytes',
  ROWS: 'rowsWritten',
  STORAGE: 'storedBytes',
  SLOTS: 'slotsPerHour',
} as const;

const UsagePeriod = enumOf('UsagePeriod', Object.keys(PERIOD));
const UsageOrder = enumOf('UsageOrder', Object.keys(ORDER));

@ObjectType({ description: 'What a workspace uses of all servers together. Each adds its part every 5 seconds.' })
class Usage {
  @Field(() => String) slug!: string;
  @Field(() => String) name!: string;
  @Field(() => Float, { description: 'In the period.' }) processorMs!: number;
  @Field(() => Float, { description: 'What its work held, on average over the period.' }) memoryBytes!: number;
  @Field(() => Float, { description: 'In the period.' }) rowsWritten!: number;
  @Field(() => Float, { description: 'Now.' }) storedBytes!: number;
  @Field(() => Boolean, { description: 'It has spent its storage reserve, so its work is on hold.' })
  overflowed!: boolean;
  @Field(() => Float, { description: 'Of its schedules as they are now.' }) slotsPerHour!: number;
  @Field(() => Quotas, { nullable: true, description: 'Null for a trusted workspace.' }) quotas!: Quotas | null;
  @Field(() => Suspension, { nullable: true }) suspension?: Suspension;
}

@ObjectType()
class UsageConnection extends connectionOf(() => Usage) {}

@ArgsType()
class UsageArgs extends PageArgs {
  @Field(() => UsagePeriod, { defaultValue: 'MINUTE' }) period!: keyof typeof PERIOD;
  @Field(() => UsageOrder, { defaultValue: 'PROCESSOR' }) orderBy!: keyof typeof ORDER;
  @Field(() => String, { nullable: true, description: 'A part of the slug or the name.' }) search?: string | null;
  @Field(() => Boolean, { nullable: true }) suspended?: boolean | null;
}

@Resolver(() => Workspace)
export class UsageResolver {
  constructor(private readonly app: Pick<Runtime, 'clock' | 'database' | 'suspensions'>) {}

  @FieldResolver(() => Usage)
  async usage(
    @ParentAccess() access: Access,
    @Arg('period', () => UsagePeriod, { defaultValue: 'MINUTE' }) period: keyof typeof PERIOD,
  ): Promise<Usage | undefined> {
    const where = eq(workspaces.id, access.workspace.id);
    const filter = { period: PERIOD[period], now: this.app.clock.now(), where, limit: 1 };
    return this.described(await access.read((tx) => readUsage(tx, filter)))[0];
  }

  @Permit('administrator')
  @Query(() => UsageConnection, {
    description: 'Every workspace, the highest use first. As use changes, one can move from one page to another.',
  })
  workspacesByUsage(@Args(() => UsageArgs) args: UsageArgs): Promise<Page<Usage>> {
    const { clock, database, suspensions } = this.app;
    const { period, orderBy, search, suspended } = args;
    const isSuspended = amongIds(workspaces.id, suspensions.ids());
    const where = and(
      search ? sql`strpos(lower(${workspaces.slug} || ' ' || ${workspaces.name}), lower(${search})) > 0` : undefined,
      suspended == null ? undefined : suspended ? isSuspended : not(isSuspended),
    );
    const filter = { period: PERIOD[period], now: clock.now(), where, orderBy: ORDER[orderBy] };
    return paged<Usage & { place: number }>(
      args,
      ({ place }) => String(place),
      async (after = '0', limit) => {
        const offset = Number(after);
        const rows = await readUsage(database.reserved, { ...filter, offset, limit });
        return this.described(rows).map((usage, index) => ({ ...usage, place: offset + index + 1 }));
      },
      (text) => /^\d{1,9}$/.test(text),
    );
  }

  private described(rows: Awaited<ReturnType<typeof readUsage>>): Usage[] {
    return rows.map(({ workspace, ...measures }) => ({
      ...factsOf(workspace),
      ...measures,
      overflowed: this.app.suspensions.hasOverflowed(workspace.id),
      suspension: this.app.suspensions.get(workspace.id),
    }));
  }
}
