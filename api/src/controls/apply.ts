import { z } from 'zod';
import { approversOf, isAmong, MUTATION } from '../engine/fit';
import type { Run as LiveRun } from '../engine/run';
import { taskAt } from '../engine/task-table';
import type { Control, Latest, Step } from '../engine/types';
import { checked, isId } from '../graphql/input';
import { jobWasDeleted } from '../runs/commit/reopening';
import type { RunsApp } from '../runs/feature';
import { runsById } from '../runs/queries';
import type { Run } from '../runs/run.type';
import { badInput, notFound } from '../runtime/errors';
import type { Access } from '../workspaces/access/access';
import type { ControlArgs, ControlPreview } from './control.type';

const reasonText = z.string().trim().max(2000, 'A reason has at most 2,000 characters.');

/** Operators may use any control, except on a gate that names approvers. Only those may decide it, even if they are viewers. */
export function mayUse(access: Access, run: LiveRun, type: Control['type'], task?: string | null): boolean {
  const definition = task == null ? undefined : run.graph.nodes.get(task)?.definition;
  const approvers = definition ? approversOf(definition, type) : [];
  return approvers.length > 0 ? isAmong(approvers, access.actor) : access.may('operate');
}

/** Refuses a run that is not there, or whose job is gone. Returns the latest version, if that was asked for. */
async function checkRun({ jobs }: RunsApp, access: Access, args: ControlArgs): Promise<Latest | undefined> {
  const run = isId(args.run) ? await access.loader(runsById).load(args.run) : null;
  if (!run) throw notFound('run', args.run);
  if (run.endedAt === null && !args.useLatestVersion) return undefined;
  jobs.forget(run.workspaceId, run.jobId);
  const job = await jobs.byId(run.workspaceId, run.jobId);
  if (!job || job.deleted) throw jobWasDeleted();
  return args.useLatestVersion ? { job: job.latest, scripts: job.scripts } : undefined;
}

async function commandOf(app: RunsApp, access: Access, args: ControlArgs): Promise<Control> {
  const { control: type, task } = args;
  const common = { by: access.actor, reason: checked(reasonText, args.reason ?? '', 'reason') || undefined };
  const latest = await checkRun(app, access, args);
  switch (type) {
    case 'pause':
    case 'resume':
    case 'cancel':
    case 'resumeFromForcedSuccess':
      return { ...common, type };
    case 'retryFailed':
      return { ...common, type, latest };
    case 'rerun':
      return { ...common, type, latest, fromTask: task ?? undefined };
  }
  if (task == null) throw badInput({ path: 'task', message: `${type} acts on a task, so name one.` });
  const onTask = { ...common, task, expectedState: args.expectedState ?? undefined };
  return type === 'forceSuccess'
    ? { ...onTask, type, output: args.output, resume: args.resume ?? false }
    : { ...onTask, type };
}

/** Answers with the run as the control left it. */
export async function applyControl(app: RunsApp, access: Access, args: ControlArgs): Promise<Run> {
  const { workspace, actor } = access;
  const { run, control, task } = args;
  if (!access.may('operate')) {
    const isApprover = await app.runs.inspect(workspace.id, run, (live) => mayUse(access, live, control, task));
    if (!isApprover) access.require('operate');
  }
  await app.workspaces.requireRoomFor(workspace, MUTATION[control]);
  const command = await commandOf(app, access, args);
  const audit = { actor, action: MUTATION[control], target: `run:${run}` as const, part: task ?? undefined };
  return (await app.runs.command(workspace.id, run, command, { ...audit, reason: command.reason })).run;
}

/** The step that `applyControl` would commit, described rather than applied. */
export async function previewControl(app: RunsApp, access: Access, args: ControlArgs): Promise<ControlPreview> {
  const command = await commandOf(app, access, args);
  const describe = (run: LiveRun, wouldDo: Step | null): ControlPreview => {
    const { head, tasks, job = run.job } = wouldDo?.changes ?? { head: run.head, tasks: [] };
    const changed = new Map(tasks.map((task) => [task.name, task]));
    return {
      runState: head.state,
      tasks: job.definition.tasks.flatMap(({ name }) => {
        const node = run.graph.nodes.get(name);
        const before = node && taskAt(run, node);
        const after = changed.get(name);
        const to = after?.state ?? before?.state ?? 'PENDING';
        const offered = after?.readyAt != null && before?.readyAt == null;
        const starts = offered || (after?.attempt?.number ?? 0) > (before?.attempt?.number ?? 0);
        return starts || to !== before?.state ? { name, from: before?.state ?? null, to, starts } : [];
      }),
    };
  };
  return app.runs.inspect(access.workspace.id, args.run, describe, command);
}
