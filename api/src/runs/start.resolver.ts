import { Arg, Mutation, Resolver } from 'type-graphql';
import type { Json } from '../definition/types';
import type { Latest } from '../engine/types';
import { JsonScalar } from '../graphql/scalars';
import { storeDraft } from '../jobs/draft';
import { badInput, limitExceeded } from '../runtime/errors';
import { type Access, InWorkspace, Permit } from '../workspaces/access/access';
import type { RunsApp } from './feature';
import { Run } from './run.type';

const LONGEST_KEY = 256;

export interface ManualStart {
  params?: Json;
  idempotencyKey?: string | null;
}

/** Checks what a caller may give a run, and returns it as part of a `StartRequest`. */
export function callerInput({ params, idempotencyKey }: ManualStart) {
  if (params != null && (typeof params !== 'object' || Array.isArray(params))) {
    throw badInput({ path: 'params', message: 'It must be an object of names and values.' });
  }
  if (idempotencyKey && idempotencyKey.length > LONGEST_KEY)
    throw limitExceeded(`An idempotency key is at most ${LONGEST_KEY} characters.`);
  return { params: params ?? undefined, key: idempotencyKey ? `request:${idempotencyKey.toWellFormed()}` : undefined };
}

@Resolver()
export class StartResolver {
  constructor(private readonly app: Pick<RunsApp, 'clock' | 'jobs' | 'reader' | 'runs'>) {}

  @Permit('operate')
  @Mutation(() => Run, {
    description:
      'The run is committed before the answer. If the job has seen `idempotencyKey`, you get the earlier run.',
  })
  async startRun(
    @InWorkspace() access: Access,
    @Arg('job', () => String) name: string,
    @Arg('params', () => JsonScalar, { nullable: true }) params: Json,
    @Arg('idempotencyKey', () => String, { nullable: true }) idempotencyKey: string | null,
    @Arg('test', () => Boolean, {
      defaultValue: false,
      description: 'It really executes, but notifies nobody and triggers no other job.',
    })
    test: boolean,
    @Arg('date', () => String, { nullable: true, description: "The run's date, as YYYY-MM-DD (default: today)." }) date:
      | string
      | null,
    @Arg('draft', () => String, {
      nullable: true,
      description: 'For a test by an editor: a definition to run without saving it.',
    })
    source: string | null,
  ): Promise<Run> {
    const { jobs, runs } = this.app;
    const { workspace, actor } = access;
    const given = callerInput({ params, idempotencyKey });
    if (source != null && !test)
      throw badInput({ path: 'draft', message: 'Only a test can run a draft. Set "test" to true.' });
    async function start(jobId: string, draft?: Latest) {
      const { run } = await runs.start({
        workspaceId: workspace.id,
        jobId,
        trigger: test ? 'TEST' : 'MANUAL',
        key: given.key,
        params: given.params,
        date,
        startedBy: actor,
        draft,
        audit: { actor, action: 'startRun' },
      });
      return run;
    }
    if (source != null) {
      const { jobId, draft } = await storeDraft(this.app, access, name, source, given.key);
      return start(jobId, draft);
    }
    return jobs.withNamed(workspace.id, name, ({ id }) => start(id));
  }
}
