import { Arg, Args, ArgsType, Field, FieldResolver, ID, Int, ObjectType, Resolver, Root } from 'type-graphql';
import { z } from 'zod';
import { bounded, checked, isId } from '../../graphql/input';
import { Stream } from '../../graphql/stream';
import type { JobsApp } from '../../jobs/feature';
import { runsById, taskId, taskRowsById } from '../../runs/queries';
import { TaskRun } from '../../runs/run.type';
import type { AttemptRef } from '../../runs/types';
import { badInput, limitExceeded, notFound } from '../../runtime/errors';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import { downloadPath } from './download';
import { logFollower } from './follow';
import { DEFAULT_PAGE, LARGEST_PAGE, logReader, pagesFrom } from './read';
import { search } from './search';

const MOST_MATCHES = 500;

@ObjectType({ description: 'Part of a log. Offsets and the size count bytes of UTF-8.' })
class LogPage {
  @Field(() => String) text!: string;
  @Field(() => Int) offset!: number;
  @Field(() => Int) nextOffset!: number;
  @Field(() => Int) size!: number;
}

@ObjectType()
class LogMatch {
  @Field(() => Int, { description: 'Where `line` starts in the log.' }) offset!: number;
  @Field(() => String, { description: 'Of a long line, the part around the match.' }) line!: string;
}

@ArgsType()
class PositionArgs {
  @Field(() => Int, { nullable: true }) attempt?: number | null;
  @Field(() => Int, { nullable: true }) offset?: number | null;
}

@ArgsType()
class FollowArgs extends PositionArgs {
  @Field(() => ID) run!: string;
  @Field(() => String) task!: string;
}

const notNegative = z.number().min(0, 'It cannot be negative.').nullish();
const position = z.object({
  attempt: z.number().min(1, 'Attempts count from 1.').nullish(),
  offset: notNegative,
  limit: notNegative,
});

function attemptOf(
  task: Pick<TaskRun, 'workspaceId' | 'runId' | 'name' | 'attemptCount'>,
  args: PositionArgs,
): AttemptRef {
  const attempt = checked(position, args).attempt ?? Math.max(task.attemptCount, 1);
  return { workspaceId: task.workspaceId, runId: task.runId, task: task.name, attempt };
}

@Resolver(() => TaskRun)
export class LogResolver {
  private readonly follow: ReturnType<typeof logFollower>;

  constructor(private readonly app: Pick<JobsApp, 'jobs' | 'signals'>) {
    this.follow = logFollower(app);
  }

  @FieldResolver(() => LogPage, {
    description: "Part of a log. `offset` is in bytes. Without arguments, it is the end of the latest attempt's.",
  })
  log(
    @Root() task: TaskRun,
    @ParentAccess() access: Access,
    @Args(() => PositionArgs) args: PositionArgs,
    @Arg('limit', () => Int, { defaultValue: DEFAULT_PAGE }) limit: number,
  ): Promise<LogPage> {
    if (limit > LARGEST_PAGE) throw limitExceeded(`A page of a log is at most ${LARGEST_PAGE} bytes.`);
    checked(position, { limit });
    return logReader(access)({ ...attemptOf(task, args), offset: args.offset ?? null, limit });
  }

  @FieldResolver(() => [LogMatch], { description: 'The lines from `offset` on that hold `text`, in any letter case.' })
  logSearch(
    @Root() task: TaskRun,
    @ParentAccess() access: Access,
    @Args(() => PositionArgs) args: PositionArgs,
    @Arg('text', () => String) text: string,
    @Arg('first', () => Int, { defaultValue: 100 }) first: number,
  ): Promise<LogMatch[]> {
    bounded('first', first, MOST_MATCHES);
    if (!/^.{1,1000}$/.test(text)) throw badInput({ path: 'text', message: 'Use 1 to 1,000 characters on one line.' });
    return search(pagesFrom(logReader(access), attemptOf(task, args), args.offset ?? 0), text, first);
  }

  @FieldResolver(() => String, {
    description: 'The path of the whole log as a file. It takes the same cookie or token.',
  })
  logDownload(@Root() task: TaskRun, @Arg('attempt', () => Int, { nullable: true }) attempt?: number | null): string {
    return downloadPath(attemptOf(task, { attempt }));
  }

  @Permit('read')
  @Stream(() => LogPage, {
    description:
      "An attempt's log from `offset` (default: the last page), as it grows. It completes when the attempt is over.",
  })
  async taskLog(
    @InWorkspace() access: Access,
    @Args(() => FollowArgs) args: FollowArgs,
  ): Promise<AsyncIterable<LogPage>> {
    const run = isId(args.run) && (await access.loader(runsById).load(args.run));
    if (!run) throw notFound('run', args.run);
    const { definition } = await this.app.jobs.version(run.workspaceId, run.definitionId);
    if (!definition.tasks.some(({ name }) => name === args.task)) throw notFound('task', args.task);
    const task = { workspaceId: run.workspaceId, runId: run.id, name: args.task };
    const row = await access.loader(taskRowsById).load(taskId(task));
    return this.follow(access, attemptOf({ ...task, attemptCount: row?.attemptCount ?? 0 }, args), args.offset ?? null);
  }
}
