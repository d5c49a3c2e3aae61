import { Arg, Field, Int, ObjectType, Query, Resolver } from 'type-graphql';
import type { ImportVerdict as Verdict } from '../definition/importers/report';
import { limitExceeded } from '../runtime/errors';
import { type Access, InWorkspace, Permit } from '../workspaces/access/access';
import type { JobsApp } from './feature';

/**
 * Limited because a conversion delays other workspaces' large definitions. `belfry import` takes a file of any size.
 */
const LONGEST_SOURCE = 1024 * 1024;
const MOST_LINES = 2000;

@ObjectType({ description: 'What became of one line, workflow or task.' })
class ImportVerdict implements Verdict {
  @Field(() => String, { description: 'imported, changed or refused.' }) status!: Verdict['status'];
  @Field(() => Int, { nullable: true }) line?: number;
  @Field(() => String, { nullable: true }) place?: string;
  @Field(() => String) reason!: string;
}

@ObjectType()
class ImportedJob {
  @Field(() => String) name!: string;
  @Field(() => String) definition!: string;
}

@ObjectType({ description: 'Nothing is saved yet: review the definitions, then pass them to `saveJobs`.' })
class ImportReport {
  @Field(() => [ImportedJob]) jobs!: ImportedJob[];
  @Field(() => [ImportVerdict]) verdicts!: Verdict[];
}

function withinLimit(source: string, mostLines = Infinity): string {
  if (source.length <= LONGEST_SOURCE && source.split('\n').length <= mostLines) return source;
  throw limitExceeded('The server converts at most 1 MB, and 2,000 lines of a crontab. Use "belfry import" for more.');
}

@Resolver()
export class ImportResolver {
  constructor(private readonly app: Pick<JobsApp, 'reader'>) {}

  @Permit('edit')
  @Query(() => ImportReport)
  importCrontab(
    @InWorkspace() { workspace }: Access,
    @Arg('source', () => String) source: string,
    @Arg('queue', () => String, { description: "The queue whose worker runs on the crontab's machine." }) queue: string,
    @Arg('timezone', () => String, { nullable: true, description: 'For the lines that no CRON_TZ covers.' })
    timezone: string | null,
    @Arg('system', () => Boolean, { defaultValue: false, description: 'A user name comes before each command.' })
    system: boolean,
  ): Promise<ImportReport> {
    return this.app.reader.call(workspace.id, 'importCrontab', withinLimit(source, MOST_LINES), {
      queue,
      timezone,
      system,
    });
  }

  @Permit('edit')
  @Query(() => ImportReport)
  importDolphinScheduler(
    @InWorkspace() { workspace }: Access,
    @Arg('source', () => String) source: string,
  ): Promise<ImportReport> {
    return this.app.reader.call(workspace.id, 'importDolphinScheduler', withinLimit(source));
  }
}
