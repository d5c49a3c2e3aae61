import { randomUUID, timingSafeEqual } from 'node:crypto';
import { type Actor, jobs } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { type ErrorRequestHandler, type Request, type Response, raw } from 'express';
import { Arg, FieldResolver, Mutation, Resolver, Root } from 'type-graphql';
import { decodeText } from '../definition/charsets';
import { parseExactly } from '../definition/numbers';
import { typedParams } from '../definition/params';
import type { Json, JsonObject } from '../definition/types';
import { isId } from '../graphql/input';
import { Job } from '../jobs/job.type';
import { type JobRow, lockJob, thisJob } from '../jobs/queries';
import type { RunsApp } from '../runs/feature';
import { callerInput } from '../runs/start.resolver';
import { badInput, messageOf, Refusal } from '../runtime/errors';
import { type Access, InWorkspace, Permit } from '../workspaces/access/access';
import { statusOf } from '../workspaces/access/http-errors';
import { requestLimiter } from '../workspaces/access/request-rate';

const PATH = '/start/:key/:signature';

/** The URL holds a signature that is not stored, so a copy of the database is not enough to start a run. */
const signatureOf = (app: RunsApp, key: string) => app.vault.sign('start URL', key);

@Resolver(() => Job)
export class StartUrlResolver {
  constructor(private readonly app: RunsApp) {}

  @Permit('edit')
  @FieldResolver(() => String, { nullable: true, description: 'A POST to it starts a run. Editors only.' })
  startUrl(@Root() { startKey }: JobRow) {
    return startKey && `${this.app.settings.url}/start/${startKey}/${signatureOf(this.app, startKey)}`;
  }

  @Permit('edit')
  @Mutation(() => Job, { description: 'Gives the job a secret `startUrl`. An earlier one stops working at once.' })
  createStartUrl(@InWorkspace() access: Access, @Arg('job', () => String) name: string): Promise<Job> {
    return setStartKey(access, 'createStartUrl', name, randomUUID());
  }

  @Permit('edit')
  @Mutation(() => Job)
  revokeStartUrl(@InWorkspace() access: Access, @Arg('job', () => String) name: string): Promise<Job> {
    return setStartKey(access, 'revokeStartUrl', name, null);
  }
}

function setStartKey(access: Access, action: string, name: string, startKey: string | null) {
  return access.change({ action, target: `job:${name}` }, async (tx) => {
    const job = await lockJob(tx, access.workspace.id, name);
    await tx.update(jobs).set({ startKey }).where(thisJob(job));
    return { ...job, startKey };
  });
}

function textOf(request: Request, bytes: Buffer): string {
  const { text, problem } = decodeText(bytes, request.get('content-type'));
  if (problem) throw badInput({ path: 'body', message: problem });
  return text;
}

/** Its escapes are bytes in the request's charset, which URLSearchParams would take for UTF-8 whatever they hold. */
function fieldsOf(request: Request, form: string) {
  const inUtf8 = (escapes: string) =>
    encodeURIComponent(textOf(request, Buffer.from(escapes.replaceAll('%', ''), 'hex')));
  return new URLSearchParams(form.replace(/(?:%[\da-f]{2})+/gi, inUtf8));
}

/** Other names are left alone, since a caller may add its own. */
async function refuseParamsInUrl(request: Request, defaults: () => Promise<JsonObject>) {
  const names = Object.keys(request.query);
  const declared = names.length > 0 ? await defaults() : {};
  const name = names.find((each) => Object.hasOwn(declared, each));
  if (name !== undefined) throw badInput({ path: `params.${name}`, message: 'Send it in the body, not in the URL.' });
}

/** `curl -d` calls JSON a form, so the body's first character decides. */
async function paramsOf(request: Request, defaults: () => Promise<JsonObject>): Promise<Json | undefined> {
  await refuseParamsInUrl(request, defaults);
  const body = request.body ? textOf(request, request.body).trim() : '';
  if (!body) return undefined;
  if (request.is('urlencoded') && !/^[{[]/.test(body)) return typedParams(await defaults(), fieldsOf(request, body));
  try {
    return parseExactly(body);
  } catch (error) {
    const message = request.is('multipart')
      ? 'A multipart form is not read. Send JSON, or a form as `curl -d` does.'
      : `This is not JSON: ${messageOf(error)}`;
    throw badInput({ path: 'body', message });
  }
}

export function serveStartUrls(app: RunsApp) {
  const countRequest = requestLimiter();

  async function targetOf({ key, signature }: { key: string; signature: string }) {
    const [given, wanted] = [Buffer.from(signature), Buffer.from(signatureOf(app, key))];
    const isSigned = isId(key) && given.length === wanted.length && timingSafeEqual(given, wanted);
    const [job] = isSigned
      ? await app.database.db
          .select({ workspaceId: jobs.workspaceId, id: jobs.id })
          .from(jobs)
          .where(eq(jobs.startKey, key))
      : [];
    const workspace = job && (await app.workspaces.byId(job.workspaceId));
    if (!job || !workspace) throw new Refusal('NOT_FOUND', 'This URL starts no job. It may have been revoked.');
    return { jobId: job.id, workspace };
  }

  async function start(request: Request<{ key: string; signature: string }>, response: Response) {
    const { jobId, workspace } = await targetOf(request.params);
    app.suspensions.refuse(workspace.id);
    countRequest(workspace, 'OPERATOR');
    await app.meter.slice(workspace.id);
    const actor: Actor = { kind: 'token', id: request.params.key, name: 'Start URL' };
    const defaults = async () => (await app.jobs.byId(workspace.id, jobId))?.latest.definition.params ?? {};
    const { run, changed } = await app.runs.start({
      ...callerInput({ params: await paramsOf(request, defaults), idempotencyKey: request.get('idempotency-key') }),
      workspaceId: workspace.id,
      jobId,
      trigger: 'MANUAL',
      startedBy: actor,
      audit: { actor, action: 'startRun' },
    });
    const url = `${app.settings.url}/run?w=${workspace.slug}&id=${run.id}`;
    response.status(changed ? 201 : 200).json({ id: run.id, state: run.state, url });
  }

  const refuse: ErrorRequestHandler = (error, _request, response, _next) => {
    const status = error instanceof Refusal ? statusOf(error) : error.expose && error.status;
    if (!status) app.log.warn({ err: error }, 'A start URL could not start its run');
    response.status(status || 503).json({ error: status ? error.message : 'The run was not started. Try again.' });
  };

  app.routes.post(PATH, raw({ type: () => true, limit: '64kb' }), start, refuse);
  // A GET must not start a run, since link previews and mail scanners open URLs.
  app.routes.all(PATH, (_, response) => void response.status(405).set('allow', 'POST').json({ error: 'Use POST.' }));
}
