import type { runs, tasks } from '@belfry/db';
import type postgres from 'postgres';
import {
  findReadOutputs,
  isOutputIdle,
  LARGEST_IDLE_OUTPUT,
  MOST_KEPT_BYTES,
  omittedBytes,
  omittedOutput,
  sizeOf,
  TOO_MUCH_KEPT,
} from '../../engine/outputs';
import { apply, type Run, restoreRun } from '../../engine/run';
import type { JobVersion, Task } from '../../engine/types';
import type { JobsApp } from '../../jobs/feature';
import { limitExceeded } from '../../runtime/errors';
import { type Budget, NO_ROOM, ROW_BYTES } from './budget';
import { readTasks } from './read-runs';
import { decodeHead, decodeTask } from './rows';
import type { StoredRun } from './stored-run';

const TASKS_IN_A_PIECE = 200;

const everyTask = (run: Run) => [...run.tasks.values(), ...(run.retired?.values() ?? [])];

/** Takes out of memory the large outputs of these tasks that nothing will read. They must have been stored. */
export function omitIdleOutputs(run: Run, stored: Iterable<Task>) {
  for (const task of run.outputBytes > LARGEST_IDLE_OUTPUT ? stored : []) {
    const bytes = sizeOf(task.output);
    if (bytes > LARGEST_IDLE_OUTPUT && isOutputIdle(run.job.definition, run.head, task))
      apply(run, { head: run.head, tasks: [{ ...task, output: omittedOutput(bytes) }] });
  }
}

/** Makes runs from their rows, in pieces that the round's budget is charged for. */
export function createRestorer({ jobs, vault }: JobsApp, sql: postgres.ISql, budget: Budget) {
  function decodeLine(line: string): Task {
    const row: typeof tasks.$inferSelect & { omittedBytes?: number | null } = JSON.parse(line);
    const task = decodeTask(row, vault);
    return row.omittedBytes ? { ...task, output: omittedOutput(row.omittedBytes) } : task;
  }

  async function decode(workspaceId: string, lines: string[], inAPiece: number): Promise<Task[]> {
    const decoded: Task[] = [];
    for (let from = 0; from < lines.length; from += inAPiece) {
      budget.measure(workspaceId, () => decoded.push(...lines.slice(from, from + inAPiece).map(decodeLine)));
      if (budget.mustPause()) await budget.pause();
    }
    return decoded;
  }

  /** The tasks again, with their outputs. If one has changed meanwhile, so has its run's version, which the write checks. */
  async function withOutputs(workspaceId: string, runId: string, omitted: Task[]): Promise<Task[]> {
    const whole: Task[] = [];
    let [names, bytes]: [string[], number] = [[], 0];
    for (const task of omitted) {
      names.push(task.name);
      bytes += omittedBytes(task) ?? 0;
      if (bytes < budget.mostBytes && task !== omitted.at(-1)) continue;
      const lines = (await readTasks(sql, workspaceId, runId, names)).map(({ json }) => json);
      whole.push(...(await decode(workspaceId, lines, 1)));
      [names, bytes] = [[], 0];
    }
    return whole;
  }

  /** Those of the tasks whose outputs are omitted, though a step on this version of the job may read them. */
  async function lacking(workspaceId: string, { definition }: JobVersion, head: Run['head'], among: Task[]) {
    const omitted = among.filter((task) => omittedBytes(task) !== undefined);
    if (omitted.length > 0) await budget.each([definition], () => workspaceId, findReadOutputs);
    return omitted.filter((task) => !isOutputIdle(definition, head, task));
  }

  return {
    /** Brings a copy up to date from the rows that are newer, or builds the run afresh. If it throws, the copy is as it was. */
    async merge(
      copy: StoredRun | undefined,
      runJson: string,
      tasksText: string | null,
      isFirst: boolean,
    ): Promise<StoredRun> {
      const row: typeof runs.$inferSelect = JSON.parse(runJson);
      const { workspaceId, id, jobId, version } = row;
      const known = copy && copy.version >= (row.prunedVersion ?? 0) ? copy : undefined;
      const job = await budget.waitFor(workspaceId, jobs.version(workspaceId, row.definitionId), isFirst);
      const head = decodeHead(row, vault);
      const isSameJob = known?.run.job.id === job.id;
      const newer = await decode(workspaceId, tasksText?.split('\n') ?? [], TASKS_IN_A_PIECE);
      const byName = new Map(known && !isSameJob ? everyTask(known.run).map((task) => [task.name, task]) : []);
      for (const task of newer) byName.set(task.name, task);
      for (const task of await withOutputs(
        workspaceId,
        id,
        await lacking(workspaceId, job, head, [...byName.values()]),
      ))
        byName.set(task.name, task);
      return budget.measure(workspaceId, () => {
        const tasks = [...byName.values()];
        if (!known || !isSameJob) return { workspaceId, jobId, version, run: restoreRun(job, head, tasks) };
        apply(known.run, { head, tasks });
        known.version = version;
        return known;
      });
    },

    /** Reads the outputs that the run would need on another version of its job. A round does so only for its first request. */
    async prepareFor({ workspaceId, run }: StoredRun, job: JobVersion, isFirst: boolean) {
      const omitted = await lacking(workspaceId, job, run.head, everyTask(run));
      const bytes = omitted.reduce((sum, task) => sum + (omittedBytes(task) ?? 0), run.outputBytes);
      if (!budget.allows(workspaceId, ROW_BYTES * job.definition.tasks.length)) throw NO_ROOM;
      if (omitted.length === 0) return;
      if (bytes > MOST_KEPT_BYTES) throw limitExceeded(TOO_MUCH_KEPT);
      if (!budget.allows(workspaceId, bytes) || !isFirst) throw NO_ROOM;
      apply(run, { head: run.head, tasks: await withOutputs(workspaceId, run.head.id, omitted) });
    },
  };
}
