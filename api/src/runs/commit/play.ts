import type postgres from 'postgres';
import type { CurrentJob } from '../../jobs/feature';
import type { Vault } from '../../workspaces/feature';
import { decideTurns } from '../admission/turns';
import { byKey, type RunRef } from './cache';
import { giveTurn, performRequest, startTasks } from './perform';
import { noteEndedRuns } from './reopening';
import type { JobRef, Request, Start } from './requests';
import { isUnready, type Parts, type Round, type Work } from './round';
import { holdJobs, planStarts, type StartPlan } from './starts';
import { writeIfUnchanged } from './statement';
import { addWrites } from './writes';

/** Another server changed a run that this round only read. */
export class Stale extends Error {}

async function readWorkspaces({ app, queueRules }: Parts, round: Round, workspaceIds: Set<string>) {
  await Promise.all(
    [...workspaceIds].map(async (workspaceId) => {
      try {
        const rules = await queueRules(workspaceId);
        const secrets = await app.workspaces.secretsIfReady(workspaceId);
        if (secrets) round.workspaces.set(workspaceId, { queueRules: rules, secrets });
      } catch (error) {
        round.absent.set(workspaceId, error);
      }
    }),
  );
}

function runsNamedBy(request: Request, plans: Map<Start, StartPlan>): RunRef[] {
  if (request.kind !== 'start') return [request];
  const plan = plans.get(request);
  const runId = plan?.kind === 'existing' ? plan.runId : request.start.parent?.runId;
  return runId ? [{ workspaceId: request.workspaceId, runId }] : [];
}

async function write(sql: postgres.ISql, round: Round, vault: Vault) {
  const { batch, workspaces, writes } = round;
  for (const touched of batch.touched.values()) {
    const workspace = workspaces.get(touched.stored.workspaceId);
    if (workspace) addWrites(writes, touched, workspace.secrets, vault, batch.now);
  }
  for (const [{ run }, { workspaceId, id: jobId, revision }] of batch.ended) {
    if (batch.touched.has(run.head.id)) writes.jobs.push({ workspaceId, jobId, revision });
  }
  if (writes.runs.length + writes.audit.length === 0) return;
  writes.jobs.sort(byKey((job) => job.jobId));
  writes.keys.sort(byKey((row) => row.jobId + row.key));
  writes.runs.sort(byKey((row) => row.id));
  round.sent = true;
  await writeIfUnchanged(sql, round.id, writes);
}

/**
 * Loads what the work needs, applies it in memory and writes the result. That is one statement, guarded by versions.
 * With `lock`, or when a limited queue or a job's turns must be decided, it is a transaction that takes its locks first.
 */
export async function playRound(parts: Parts, round: Round, work: Work, lock: boolean): Promise<void> {
  const { app, connection, cache, dispatcher } = parts;
  const { workspaces, loaded, batch } = round;
  const waiting = work.dispatch ? dispatcher.workspacesWaiting() : [];
  await readWorkspaces(
    parts,
    round,
    new Set([...[...work.requests, ...work.turns].map((item) => item.workspaceId), ...waiting]),
  );

  const requests = work.requests.filter((request) => workspaces.has(request.workspaceId));
  const starts = requests.filter((request) => request.kind === 'start');
  let plans = new Map<Start, StartPlan>();
  const contested = new Map<string, CurrentJob>();
  const contenders: Start[] = [];
  async function planAll(sql: postgres.ISql) {
    plans = await planStarts(sql, app.jobs, starts);
    for (const [request, plan] of plans) {
      if (plan.kind !== 'new' || plan.first) continue;
      contested.set(plan.job.id, plan.job);
      contenders.push(request);
    }
  }
  if (!lock) await planAll(connection);
  const turns = work.turns.filter((turn) => workspaces.has(turn.workspaceId));
  for (const turn of work.turns) if (isUnready(round, turn.workspaceId)) round.postponed.turns.push(turn);
  for (const job of await Promise.all(turns.map((turn) => app.jobs.byId(turn.workspaceId, turn.jobId)))) {
    if (job && !contested.has(job.id)) contested.set(job.id, job);
  }
  if (work.dispatch) round.claims = await dispatcher.claimBacklog(connection, workspaces);
  const limited = work.dispatch ? dispatcher.limitedLanes(workspaces) : [];
  const locking = lock || limited.length > 0 || contested.size > 0;

  function askAgain(job: JobRef) {
    app.jobs.forget(job.workspaceId, job.jobId);
    round.postponed.turns.push(job);
  }

  async function play(sql: postgres.ISql) {
    if (limited.length > 0) round.claims.push(...(await dispatcher.claimLimited(sql, workspaces, limited)));
    if (lock) {
      await holdJobs(sql, app.jobs, [...starts.map(({ start }) => start), ...turns]);
      await planAll(sql);
    }
    const decisions =
      contested.size > 0 ? await decideTurns(sql, [...contested.values()], contenders, batch.now, askAgain) : [];
    const created = new Set(contenders.map((request) => request.runId));
    await cache.load(
      sql,
      [
        ...requests.flatMap((request) => runsNamedBy(request, plans)),
        ...decisions.filter(({ runId }) => !created.has(runId)),
        ...round.claims.map(({ lane, hint }) => ({ workspaceId: lane.workspaceId, runId: hint.runId })),
      ],
      loaded,
    );
    if (locking) await cache.lock(sql, loaded);
    await noteEndedRuns(app.jobs, loaded, batch.ended);

    for (const request of work.requests) {
      performRequest(parts, round, request, request.kind === 'start' ? plans.get(request) : undefined);
    }
    for (const decision of decisions) giveTurn(parts, round, decision);
    startTasks(parts, round, round.claims);
    if (work.dispatch) {
      const successors = dispatcher.claimWithin(workspaces, (runId) => batch.touched.has(runId));
      round.claims.push(...successors);
      startTasks(parts, round, successors);
    }

    const onlyRead = locking
      ? []
      : [...batch.consulted].filter(({ run, version }) => version > 0 && !batch.touched.has(run.head.id));
    if (onlyRead.length > 0 && !(await cache.areCurrent(sql, onlyRead))) throw new Stale();

    await write(sql, round, app.vault);
  }

  await (locking ? connection.begin(play) : play(connection));
}
