import type { Run } from '../../engine/run';
import type { RunsApp } from '../feature';
import { reportStuckRun } from '../report';
import { type ChildActionRequest, childActionRequestOf, childActionRunner } from './actions';

/** Returns the function that carries out the child actions that a `job` task asks for, one at a time for each task. */
export function childActionManager(app: RunsApp) {
  const { runs, lifecycle } = app;
  const runAction = childActionRunner(app);
  const underWay = new Map<string, Promise<void>>();
  const askedMeanwhile = new Set<string>();
  let stopped = false;

  async function runUntilDone(key: string, first: ChildActionRequest) {
    const { workspaceId, runId, task } = first;
    let request: ChildActionRequest | null = first;
    try {
      while (!stopped) {
        if (request) {
          const { generation } = request.children;
          await runs.command(workspaceId, runId, {
            type: 'childActionDone',
            task,
            generation,
            ...(await runAction(request)),
          });
        }
        if (!askedMeanwhile.delete(key)) break;
        request = await runs.inspect(workspaceId, runId, (run) => childActionRequestOf(workspaceId, run, task));
      }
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
