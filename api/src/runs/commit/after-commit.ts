import type { Run } from '../../engine/run';
import type { Effect } from '../../engine/types';
import { isNotableRun } from '../../events/append';
import { isHeldTestOrBackfill, needsAdmission } from '../admission/admission';
import { assignmentOf } from '../dispatch/assignment';
import type { Claim } from '../dispatch/dispatcher';
import { limitOf } from '../dispatch/queue-rules';
import { WORK_WAITS } from '../topics';
import type { AttemptRef } from '../types';
import type { Answer, Applied } from './apply';
import type { Parts, Workspaces } from './load';
import type { JobRef } from './requests';
import { omitIdleOutputs } from './restore';
import { storable } from './rows';
import type { Touched } from './staging';
import { type StoredRun, snapshotOf } from './stored-run';

/** What a commit can set off outside its round. */
export interface Effects {
  admit(job: JobRef): void;
  stop(workerId: string, attempt: AttemptRef): void;
  runChildActions(workspaceId: string, run: Run, task: string): void;
}

export const RUN_TIMERS = 'run timers';

/** Whether a run has made room for another of its job, or is itself queued and has yet to be considered. */
function callsForAdmission({ stored: { run }, before }: Touched, considered: boolean): boolean {
  const { head } = run;
  if (head.endedAt !== null) return before?.endedAt == null && needsAdmission(run.job.definition, head);
  if (isHeldTestOrBackfill(head) && !(before && isHeldTestOrBackfill(before)))
    return needsAdmission(run.job.definition, head);
  return head.startedAt === null && head.waitsFor === null && !considered;
}

/** Reads the run now, since the next round may have changed it by the time that the answer is given. */
function replyTo(answer: Answer, workspaces: Workspaces): () => void {
  const { request } = answer;
  if ('error' in answer) return () => request.reject(answer.error);
  const { workspaceId } = request;
  const run = Object.assign(snapshotOf(answer.stored, answer.stored.version), { workspaceId });
  return () => {
    const secrets = workspaces.get(workspaceId)?.secrets;
    run.reason &&= secrets ? storable(run.reason, secrets) : null;
    request.resolve({ run, changed: answer.changed });
  };
}

/** Frees the slots of the claims whose task did not start, and notes those that another server started first. */
function releaseUnused({ dispatcher }: Parts, { started, staging }: Applied, claims: Claim[]) {
  function wentElsewhere({ hint }: Claim) {
    const stored = staging.loaded.get(hint.runId);
    const workerId = stored instanceof Error ? null : stored?.run.tasks.get(hint.task)?.attempt?.workerId;
    return workerId != null && !dispatcher.workers.has(workerId);
  }
  const unused = claims.filter((claim) => started.get(claim.hint.runId + claim.hint.task) !== claim);
  unused.forEach(dispatcher.release);
  dispatcher.lostRace(unused.filter(wentElsewhere));
}

/** Other servers find any further queues at their next poll. */
const MOST_OFFERED = 200;

/** Tells other servers of the tasks that this one leaves waiting, and of room in queues with a limit. */
function offerReadyTasks({ app, dispatcher }: Parts, { plan, staging }: Applied) {
  dispatcher.dropDrained();
  let offered = 0;
  for (const queue of staging.changedQueues.values()) {
    const rules = plan.workspaces.get(queue.workspaceId)?.queueRules;
    const limited = rules != null && limitOf(rules, queue.queue) !== null;
    if (limited) dispatcher.slotFreed(queue);
    const requirements = dispatcher.requirementsIn(queue);
    if ((limited || requirements.length > 0) && offered++ < MOST_OFFERED)
      app.signals.sendToOthers(WORK_WAITS, { ...queue, requirements });
  }
}

/** Acts on a round that is durable: caches its runs, starts its effects and answers its requests. */
export function afterCommit(parts: Parts, applied: Applied, claims: Claim[], effects: Effects) {
  const { app, cache } = parts;
  const { plan, staging, answers, admitted, started } = applied;

  /** What fails here must not keep the rest from happening. */
  function guarded(step: () => void) {
    try {
      step();
    } catch (error) {
      const message =
        "A change to a run was stored, but something that should follow it failed. The server's log has the cause.";
      app.supervisor.tellAdmins({ about: 'runs', message, error });
    }
  }

  function carryOut({ workspaceId, run }: StoredRun, effect: Effect) {
    const { task } = effect;
    if (effect.type === 'childAction') return effects.runChildActions(workspaceId, run, task);
    const runId = run.head.id;
    const { attempt } = effect;
    if (effect.type === 'stop') return effects.stop(effect.workerId, { workspaceId, runId, task, attempt });
    started.get(runId + task)?.worker.execute(assignmentOf(workspaceId, run, task, attempt));
  }

  releaseUnused(parts, applied, claims);
  const urgency = new Map<string, boolean | 'routine'>();
  for (const touched of staging.touched.values()) {
    const { stored, before, notices } = touched;
    const { workspaceId, jobId } = stored;
    const { head } = stored.run;
    stored.version++;
    for (const effect of touched.effects) guarded(() => carryOut(stored, effect));
    guarded(() => omitIdleOutputs(stored.run, touched.tasks.values()));
    const { wakeAt } = head;
    if (wakeAt !== null && wakeAt !== before?.wakeAt) guarded(() => app.alarms.wake(RUN_TIMERS, wakeAt));
    if (callsForAdmission(touched, admitted.has(head.id))) effects.admit({ workspaceId, jobId });
    const urgent = urgency.get(workspaceId) === true || notices.some((notice) => notice.type !== 'ended');
    const notable = isNotableRun(head, notices);
    urgency.set(workspaceId, urgent || (notable ? 'routine' : (urgency.get(workspaceId) ?? false)));
  }
  for (const stored of staging.loaded.values()) if (!(stored instanceof Error)) cache.keep(stored);

  const replies = answers.map((answer) => replyTo(answer, plan.workspaces));
  function answerAndAnnounce() {
    replies.forEach(guarded);
    for (const [workspaceId, notable] of urgency) guarded(() => app.events.announce(workspaceId, notable));
  }
  // A task's request goes out in the next turn of the event loop, and should not wait behind the answers.
  if (started.size > 0) setImmediate(answerAndAnnounce);
  else answerAndAnnounce();
  offerReadyTasks(parts, applied);
}
