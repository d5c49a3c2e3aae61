import type { Run } from '../../engine/run';
import type { Effect } from '../../engine/types';
import { isNotableRun } from '../../events/append';
import { stepsAside, takesTurns } from '../admission/admission';
import { assignmentOf } from '../dispatch/assignment';
import type { Claim } from '../dispatch/dispatcher';
import { limitOf } from '../dispatch/queue-rules';
import type { AttemptRef } from '../types';
import type { Touched } from './batch';
import type { JobRef } from './requests';
import type { Answer, Parts, Round } from './round';
import { storable } from './rows';
import { type StoredRun, snapshotOf } from './stored-run';

/** What a commit sets off outside the commit loop. */
export interface Followers {
  passTurn(job: JobRef): void;
  stop(workerId: string, attempt: AttemptRef): void;
  tendChildren(workspaceId: string, run: Run, task: string): void;
}

export const RUN_TIMERS = 'run timers';
export const WORK_WAITS = 'work';

/** Whether a run's change may let a run of its job begin. */
function movesTheLine({ stored: { run }, before }: Touched, decided: boolean): boolean {
  const { head } = run;
  if (head.endedAt !== null) return before?.endedAt == null && takesTurns(run.job.definition, head);
  if (stepsAside(head) && !(before && stepsAside(before))) return takesTurns(run.job.definition, head);
  return head.startedAt === null && head.waitsFor === null && !decided;
}

function give(answer: Answer, { workspaces }: Round) {
  const { request } = answer;
  if ('error' in answer) return request.reject(answer.error);
  const { workspaceId } = request;
  const run = Object.assign(snapshotOf(answer.stored, answer.stored.version), { workspaceId });
  const secrets = workspaces.get(workspaceId)?.secrets;
  run.reason &&= secrets ? storable(run.reason, secrets) : null;
  request.resolve({ run, changed: answer.changed });
}

/** Makes a committed round count: caches its runs, starts its effects and answers its requests. */
export function afterCommit({ app, cache, dispatcher }: Parts, round: Round, followers: Followers) {
  /** The round is durable, so what fails here must not keep the rest from happening. */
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
    if (effect.type === 'tendChildren') return followers.tendChildren(workspaceId, run, task);
    const runId = run.head.id;
    const { attempt } = effect;
    if (effect.type === 'stop') return followers.stop(effect.workerId, { workspaceId, runId, task, attempt });
    round.started.get(runId + task)?.worker.execute(assignmentOf(workspaceId, run, task, attempt));
  }

  function wentElsewhere({ hint }: Claim) {
    const stored = round.loaded.get(hint.runId);
    const workerId = stored instanceof Error ? null : stored?.run.tasks.get(hint.task)?.attempt?.workerId;
    return workerId != null && !dispatcher.workers.has(workerId);
  }

  const unused = round.claims.filter((claim) => round.started.get(claim.hint.runId + claim.hint.task) !== claim);
  unused.forEach(dispatcher.release);
  dispatcher.outrun(unused.filter(wentElsewhere));

  const urgency = new Map<string, boolean | 'routine'>();
  for (const touched of round.batch.touched.values()) {
    const { stored, before, notices } = touched;
    const { workspaceId, jobId } = stored;
    const { head } = stored.run;
    stored.version++;
    for (const effect of touched.effects) guarded(() => carryOut(stored, effect));
    const { wakeAt } = head;
    if (wakeAt !== null && wakeAt !== before?.wakeAt) guarded(() => app.alarms.wake(RUN_TIMERS, wakeAt));
    if (movesTheLine(touched, round.decided.has(head.id))) followers.passTurn({ workspaceId, jobId });
    const urgent = urgency.get(workspaceId) === true || notices.some((notice) => notice.type !== 'ended');
    const notable = isNotableRun(head, notices);
    urgency.set(workspaceId, urgent || (notable ? 'routine' : (urgency.get(workspaceId) ?? false)));
  }
  for (const stored of round.loaded.values()) if (!(stored instanceof Error)) cache.keep(stored);

  function tell() {
    for (const answer of round.answers) guarded(() => give(answer, round));
    for (const [workspaceId, notable] of urgency) guarded(() => app.events.announce(workspaceId, notable));
  }
  // A task's request goes out in the next turn of the event loop, and should not wait behind the answers.
  // That is still before the next round can change a run.
  if (round.started.size > 0) setImmediate(tell);
  else tell();

  dispatcher.tidy(
    (workspaceId) => round.absent.has(workspaceId) || round.workspaces.get(workspaceId)?.queueRules === null,
  );
  for (const queue of round.batch.stirred.values()) {
    const rules = round.workspaces.get(queue.workspaceId)?.queueRules;
    const limited = rules != null && limitOf(rules, queue.queue) !== null;
    if (limited) dispatcher.slotFreed(queue);
    if (limited || dispatcher.hasBacklog(queue)) app.signals.sendToOthers(WORK_WAITS, JSON.stringify(queue));
  }
}
