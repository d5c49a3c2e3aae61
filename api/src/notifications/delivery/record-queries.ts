import { type NotificationType, type RecordStatus, records, type Transaction } from '@belfry/db';
import { and, desc, eq, getTableColumns, gte, inArray, lt, ne, type SQL, sql } from 'drizzle-orm';
import { ArgsType, Field, ID } from 'type-graphql';
import { isId } from '../../graphql/input';
import { PageArgs, paged } from '../../graphql/paging';
import { DateTime } from '../../graphql/scalars';
import { inOrder } from '../../runtime/by-key';
import type { Access } from '../../workspaces/access/access';
import { NotificationStatusEnum, NotificationTypeEnum } from './enums';
import type { Notification } from './notification';

/** An index of the text would slow every alert, and row-level security would keep PostgreSQL from using it. */
const SEARCHED_PER_PAGE = 10_000;

@ArgsType()
export class RecordArgs extends PageArgs {
  @Field(() => String, { nullable: true }) job?: string | null;
  @Field(() => String, { nullable: true }) rule?: string | null;
  @Field(() => [NotificationStatusEnum], { nullable: true }) statuses?: RecordStatus[] | null;
  @Field(() => [NotificationTypeEnum], { nullable: true }) types?: NotificationType[] | null;
  @Field(() => String, { nullable: true }) destination?: string | null;
  @Field(() => ID, { nullable: true }) run?: string | null;
  @Field(() => ID, { nullable: true }) incident?: string | null;
  @Field(() => DateTime, { nullable: true }) from?: number | null;
  @Field(() => DateTime, { nullable: true, description: 'Not included.' }) to?: number | null;
  @Field(() => String, {
    nullable: true,
    description: `Text in the names, the reason or the message, in any letter case. A page looks through at most ${SEARCHED_PER_PAGE} records, so it can be short or empty and still have a next one.`,
  })
  search?: string | null;
}

const { content: _, sealedConfig: __, ...shownColumns } = getTableColumns(records);

const when = <T>(value: T | null | undefined, condition: (value: T) => SQL) =>
  value == null ? undefined : condition(value);

export const withId = (column: typeof records.id | typeof records.runId | typeof records.incidentId, id: string) =>
  isId(id) ? eq(column, id) : sql`false`;

/** Newest first. With `statuses`, it takes the newest of each, so that a rare one never costs a walk through the rest. */
export function pageOfRecords(access: Access, page: PageArgs, filter: SQL | undefined, statuses: RecordStatus[] = []) {
  const own = eq(records.workspaceId, access.workspace.id);
  return paged<Notification>(
    page,
    (record) => record.id,
    (after, limit) => {
      const wanted = and(own, filter, after ? lt(records.id, after) : undefined);
      const newestOfEach = sql`${records.id} = any(array(
        select id from unnest(${sql.param([...new Set(statuses)])}::text[]) as one (wanted_status),
        lateral (select id from ${records} where ${wanted} and status = wanted_status order by id desc limit ${limit}) newest))`;
      return access.read((tx) =>
        tx
          .select(shownColumns)
          .from(records)
          .where(statuses.length > 0 ? and(own, newestOfEach) : wanted)
          .orderBy(desc(records.id))
          .limit(limit),
      );
    },
  );
}

const filterOf = (args: RecordArgs) =>
  and(
    ne(records.kind, 'UNDELIVERED'),
    when(args.job, (job) => eq(records.jobName, job)),
    when(args.rule, (rule) => eq(records.ruleName, rule)),
    when(args.destination, (destination) => eq(records.destination, destination)),
    when(args.run, (id) => withId(records.runId, id)),
    when(args.incident, (id) => withId(records.incidentId, id)),
    when(args.from, (from) => gte(records.createdAt, from)),
    when(args.to, (to) => lt(records.createdAt, to)),
    args.types?.length ? inArray(records.type, args.types) : undefined,
  );

/** The oldest record that one page of a search looks at. Null if fewer are left than it could look at. */
async function searchEnd(access: Access, { after, statuses }: RecordArgs, filter: SQL | undefined) {
  const [last] = await access.read((tx) =>
    tx
      .select({ id: records.id })
      .from(records)
      .where(
        and(
          eq(records.workspaceId, access.workspace.id),
          filter,
          statuses?.length ? inArray(records.status, statuses) : undefined,
          after && isId(after) ? lt(records.id, after) : undefined,
        ),
      )
      .orderBy(desc(records.id))
      .offset(SEARCHED_PER_PAGE - 1)
      .limit(1),
  );
  return last?.id ?? null;
}

export async function findRecords(access: Access, args: RecordArgs) {
  const filter = filterOf(args);
  const text = args.search?.trim();
  if (!text) return pageOfRecords(access, args, filter, args.statuses ?? []);
  const end = await searchEnd(access, args, filter);
  const matches = sql`strpos(lower(concat_ws(' ', job_name, rule_name, action_name, destination, reason, message)), lower(${text})) > 0`;
  const page = await pageOfRecords(
    access,
    args,
    and(filter, end ? gte(records.id, end) : undefined, matches),
    args.statuses ?? [],
  );
  return end && !page.pageInfo.hasNextPage ? { ...page, pageInfo: { endCursor: end, hasNextPage: true } } : page;
}

export async function recordsById(tx: Transaction, ids: readonly string[], access: Access) {
  const rows = await tx
    .select(shownColumns)
    .from(records)
    .where(and(eq(records.workspaceId, access.workspace.id), inArray(records.id, ids.filter(isId))));
  return inOrder(ids, rows, (row) => row.id);
}
