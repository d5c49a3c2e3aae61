import type { RunsApp } from '../feature';
import { reportStuckRun } from '../report';
import { type Errand, errandOf, errandRunner } from './errands';

/** Does what `job` tasks owe their children, one errand at a time for each task. */
export function tendChildren(app: RunsApp) {
  const { runs, lifecycle } = app;
  const runErrand = errandRunner(app);
  const underWay = new Map<string, Promise<void>>();
  const askedMeanwhile = new Set<string>();
  let stopped = false;

  async function tend(key: string, first: Errand) {
    const { workspaceId, runId, task } = first;
    let errand: Errand | null = first;
    try {
      while (!stopped) {
        if (errand) {
          const { generation } = errand.children;
          await runs.command(workspaceId, runId, { type: 'tended', task, generation, ...(await runErrand(errand)) });
        }
        if (!askedMeanwhile.delete(key)) break;
        errand = await runs.inspect(workspaceId, runId, (run) => errandOf(workspaceId, run, task));
      }
    } catch (error) {
      // The task's timer asks again.
      reportStuckRun(app, { workspaceId, runId }, error);
    }
    askedMeanwhile.delete(key);
    underWay.delete(key);
  }

  runs.onTendChildren((workspaceId, run, task) => {
    const key = `${run.head.id}:${task}`;
    if (underWay.has(key)) return void askedMeanwhile.add(key);
    const errand = stopped ? null : errandOf(workspaceId, run, task);
    if (errand) underWay.set(key, tend(key, errand));
  });

  async function idle() {
    for (const tending of underWay.values()) await tending;
  }
  lifecycle.onSettle(idle);
  lifecycle.onStop(() => {
    stopped = true;
    return idle();
  });
}
