import type { Run } from '../../engine/run';
import { createShares } from '../../runtime/meter/shares';
import type { RunsApp } from '../feature';
import { reportStuckRun } from '../report';
import { type ChildActionRequest, childActionRequestOf, childActionRunner } from './actions';

/** At one time, for all workspaces. One run may have 10,000 `job` tasks. */
const MOST_ACTIONS = 64;

/** Returns the function that carries out the child actions that a `job` task asks for, one at a time for each task. */
export function childActionManager(app: RunsApp) {
  const { runs, lifecycle } = app;
  const runAction = childActionRunner(app);
  const shares = createShares(MOST_ACTIONS, app.meter);
  const underWay = new Map<string, Promise<void>>();
  const askedMeanwhile = new Set<string>();
  let stopped = false;

  async function runUntilDone(key: string, first: ChildActionRequest) {
    const { workspaceId, runId, task } = first;
    async function runLatest() {
      const request = askedMeanwhile.delete(key)
        ? await runs.inspect(workspaceId, runId, (run) => childActionRequestOf(workspaceId, run, task))
        : first;
      if (!request) return;
      const { generation } = request.children;
      await runs.command(workspaceId, runId, {
        type: 'childActionDone',
        task,
        generation,
        ...(await runAction(request)),
      });
    }
    try {
      do await shares.hold(workspaceId, 1, async () => stopped || runLatest());
      while (!stopped && askedMeanwhile.has(key));
    } catch (error) {
      // The task's timer asks again.
      reportStuckRun(app, { workspaceId, runId }, error);
    }
    askedMeanwhile.delete(key);
    underWay.delete(key);
  }

  async function idle() {
    for (const running of underWay.values()) await running;
  }
  lifecycle.onSettle(idle);
  lifecycle.onStop(() => {
    stopped = true;
    return idle();
  });

  return (workspaceId: string, run: Run, task: string) => {
    const key = `${run.head.id}:${task}`;
    if (underWay.has(key)) return void askedMeanwhile.add(key);
    const request = stopped ? null : childActionRequestOf(workspaceId, run, task);
    if (request) underWay.set(key, runUntilDone(key, request));
  };
}
