import { Arg, Field, Int, ObjectType, Query, Resolver } from 'type-graphql';
import { cronProblem, scheduleOf } from '../definition/cron';
import { jobJsonSchema } from '../definition/schema';
import { scheduleInWords } from '../definition/words';
import { DateTime, JsonScalar } from '../graphql/scalars';
import { type Issue, issuesOf, Refusal } from '../runtime/errors';
import { type Access, InWorkspace, Permit } from '../workspaces/access/access';
import type { JobsApp } from './feature';
import { JobTask } from './job.type';
import { linkChecker } from './links';

@ObjectType()
class DefinitionIssue implements Issue {
  @Field(() => String) path!: string;
  @Field(() => String) message!: string;
  @Field(() => Int, { nullable: true }) line?: number;
  @Field(() => Int, { nullable: true }) column?: number;
}

@ObjectType({ description: 'With issues, the other fields hold as much as could be read.' })
class DefinitionCheck {
  @Field(() => [DefinitionIssue]) issues!: Issue[];
  @Field(() => String, { nullable: true }) name?: string;
  @Field(() => [JobTask]) tasks!: JobTask[];
  @Field(() => JsonScalar, { nullable: true }) params?: object;
  @Field(() => String, { nullable: true }) timezone?: string;
  @Field(() => String, { nullable: true }) scheduleInWords?: string;
  @Field(() => [DateTime], { description: 'The next five.' }) nextFires!: number[];
}

@Resolver()
export class CheckResolver {
  constructor(private readonly app: Pick<JobsApp, 'clock' | 'reader'>) {}

  @Permit('read')
  @Query(() => DefinitionCheck, { description: 'Checks a definition as saving would, and changes nothing.' })
  async checkDefinition(
    @InWorkspace() access: Access,
    @Arg('definition', () => String) source: string,
  ): Promise<DefinitionCheck> {
    try {
      const { definition, issuesWith } = await this.app.reader.read(access.workspace.id, source);
      const { name, tasks, params, schedule, timezone } = definition;
      const check = await access.read((tx) => linkChecker(tx, access.workspace.id, [definition]));
      const issues = issuesWith(check(definition).problems);
      const fires = schedule && !cronProblem(schedule, timezone) && !issues.some(({ path }) => path === 'timezone');
      return {
        issues,
        tasks,
        params,
        timezone,
        name: issues.some(({ path }) => path === 'name') ? undefined : name,
        scheduleInWords: fires ? scheduleInWords(schedule) : undefined,
        nextFires: fires ? scheduleOf(schedule, timezone).between(this.app.clock.now(), Infinity, 5) : [],
      };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { issues: issuesOf(error), tasks: [], nextFires: [] };
    }
  }

  @Permit('anyone')
  @Query(() => JsonScalar, { description: 'The JSON Schema of a definition. It is also served at /schema/job.json.' })
  definitionSchema() {
    return jobJsonSchema();
  }
}
