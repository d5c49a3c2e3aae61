import type DataLoader from 'dataloader';
import { runControls, taskControls } from '../engine/fit';
import type { Run } from '../engine/run';
import type { Control } from '../engine/types';
import { slicedLoader } from '../graphql/loaders';
import type { RunsApp } from '../runs/feature';
import { runsById } from '../runs/queries';
import type { Access } from '../workspaces/access/access';
import { mayUse } from './apply';

/** A run, or one of its tasks. */
interface ControlTarget {
  runId: string;
  task?: string;
}

interface AvailableControls {
  all: Control['type'][];
  /** Those that the caller may use. */
  allowed: Control['type'][];
}

function availableOf(access: Access, run: Run, task: string | undefined): AvailableControls {
  const node = task === undefined ? undefined : run.graph.nodes.get(task);
  const all = task === undefined ? runControls(run) : node ? taskControls(run, node) : [];
  return { all, allowed: all.filter((type) => mayUse(access, run, type, task)) };
}

const loaders = new WeakMap<Access, DataLoader<ControlTarget, AvailableControls>>();

/** The controls that fit now. Each run is looked at once, however many of its tasks a request asks about. */
export function availableControls(
  { runs, jobs, meter }: Pick<RunsApp, 'jobs' | 'meter' | 'runs'>,
  access: Access,
  target: ControlTarget,
) {
  async function load(targets: readonly ControlTarget[]) {
    const byRun = new Map(targets.map(({ runId }): [string, ControlTarget[]] => [runId, []]));
    for (const one of targets) byRun.get(one.runId)?.push(one);
    const found = new Map<ControlTarget, AvailableControls>();
    await Promise.all(
      Array.from(byRun, async ([runId, ofRun]) => {
        const row = await access.loader(runsById).load(runId);
        const job = row && (await jobs.byId(row.workspaceId, row.jobId));
        if (!job || job.deleted) return;
        await runs.inspect(job.workspaceId, runId, (run) => {
          for (const one of ofRun) found.set(one, availableOf(access, run, one.task));
        });
      }),
    );
    return targets.map((one) => found.get(one) ?? { all: [], allowed: [] });
  }
  const loader = loaders.get(access) ?? slicedLoader(meter, access.account, load);
  loaders.set(access, loader);
  return loader.load(target);
}
