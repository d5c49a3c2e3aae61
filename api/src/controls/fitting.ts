import DataLoader from 'dataloader';
import { runControls, taskControls } from '../engine/fit';
import type { Run } from '../engine/run';
import type { Control } from '../engine/types';
import type { RunsApp } from '../runs/feature';
import { runsById } from '../runs/queries';
import type { Access } from '../workspaces/access/access';
import { mayUse } from './use';

/** A run, or one of its tasks. */
interface Subject {
  runId: string;
  task?: string;
}

interface Fitting {
  all: Control['type'][];
  /** Those that the caller may use. */
  allowed: Control['type'][];
}

function fittingOf(access: Access, run: Run, task: string | undefined): Fitting {
  const node = task === undefined ? undefined : run.graph.nodes.get(task);
  const all = task === undefined ? runControls(run) : node ? taskControls(run, node) : [];
  return { all, allowed: all.filter((type) => mayUse(access, run, type, task)) };
}

const loaders = new WeakMap<Access, DataLoader<Subject, Fitting>>();

/** The controls that fit now. Each run is looked at once, however many of its tasks a request asks about. */
export function fittingControls({ runs, jobs }: RunsApp, access: Access, subject: Subject) {
  async function load(subjects: readonly Subject[]) {
    const byRun = new Map(subjects.map(({ runId }): [string, Subject[]] => [runId, []]));
    for (const one of subjects) byRun.get(one.runId)?.push(one);
    const found = new Map<Subject, Fitting>();
    await Promise.all(
      Array.from(byRun, async ([runId, ofRun]) => {
        const row = await access.loader(runsById).load(runId);
        const job = row && (await jobs.byId(row.workspaceId, row.jobId));
        if (!job || job.deleted) return;
        await runs.inspect(job.workspaceId, runId, (run) => {
          for (const one of ofRun) found.set(one, fittingOf(access, run, one.task));
        });
      }),
    );
    return subjects.map((one) => found.get(one) ?? { all: [], allowed: [] });
  }
  const loader = loaders.get(access) ?? new DataLoader(load, { cache: false });
  loaders.set(access, loader);
  return loader.load(subject);
}
