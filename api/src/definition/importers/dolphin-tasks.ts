import { type Branch, conditionBranches, joined, switchBranches } from './dolphin-branches';
import type { ExportedTask, TaskParams, Workflow } from './dolphin-export';
import { type DolphinNode, flowKeysOf, nodesOf, resultOf } from './dolphin-graph';
import { variablesOf } from './dolphin-variables';
import { WORK } from './dolphin-work';
import { credentialNotes, type ImportVerdict, mustBeValid, shellQuoted, Unconvertible, verdictOn } from './report';

export interface ExportContext {
  /** The names of the export's workflows, by code. */
  jobNames: Map<string, string>;
  globals: Map<string, string>;
  zone: string;
  isScheduled: boolean;
}

/** A task that succeeds at once. Skipping it instead would skip its dependents too. */
const PASS = { wait: '0s' };
/** In place of a task's code. From 3.2 on, -1 stands for all of a workflow's tasks. */
const WHOLE_WORKFLOW = ['', '0', '-1'];
const PRIORITIES = new Map([
  ['HIGHEST', 2],
  ['HIGH', 1],
  ['LOW', -1],
  ['LOWEST', -2],
]);

function limitsOf(task: ExportedTask, notes: string[]) {
  const { timeout, timeoutFlag, timeoutNotifyStrategy, failRetryTimes, failRetryInterval } = task;
  const isTimed = timeoutFlag === 'OPEN' && timeout > 0;
  const fails = timeoutNotifyStrategy.includes('FAILED');
  if (isTimed && !fails)
    notes.push(`Its timeout of ${timeout}m only warned. An UNCOMPLETED rule does that for a whole run.`);
  return {
    ...(isTimed && fails && { timeout: `${timeout}m` }),
    retry: failRetryTimes > 0 ? { times: failRetryTimes, delay: `${failRetryInterval}m`, backoff: 1 } : undefined,
  };
}

/** Where a task runs. One without a worker group or an environment of its own takes the schedule's. */
function placeOf(task: ExportedTask, schedule: Workflow['schedule'], notes: string[]) {
  const environment = task.environmentCode || schedule?.environmentCode;
  if (task.taskParams?.resourceList.length) notes.push("To do: put its resource files on the worker's machine.");
  if (environment) notes.push(`To do: set the variables of environment ${environment} under "env".`);
  if (task.taskGroupId) notes.push(`To do: a queue with a limit does what task group ${task.taskGroupId} did.`);
  if (task.cpuQuota || task.memoryMax) notes.push('Its processor time and memory are no longer limited.');
  return {
    queue: task.workerGroup || schedule?.workerGroup || undefined,
    priority: PRIORITIES.get(task.taskPriority),
  };
}

/** The tasks of a workflow, a verdict on each, and the jobs that its DEPENDENT tasks wait for. */
export function convertTasks(workflow: Workflow, { jobNames, globals, zone, isScheduled }: ExportContext) {
  const nodes = nodesOf(workflow);
  const after = new Set<string>();

  function found<T>(map: Map<string, T>, code: string, kind: string): T {
    const value = map.get(code);
    if (value === undefined) throw new Unconvertible(`It names the ${kind} ${code}, which is not in the export.`);
    return value;
  }

  function branch(from: DolphinNode, branches: Branch[]) {
    const ways = new Map<DolphinNode, string[]>();
    for (const { to, when } of branches) {
      for (const node of to.filter((code) => code && code !== '0').map((code) => found(nodes, code, 'task'))) {
        ways.set(node, [...(ways.get(node) ?? []), when]);
      }
    }
    for (const [node, whens] of ways) {
      node.needs.add(from);
      node.chosenBy.set(from, joined(whens, 'OR'));
    }
    for (const node of nodes.values()) {
      if (node.needs.has(from) && !ways.has(node))
        from.notes.push(`${node.name} follows it on no branch, and now always runs. 2.x did not start it.`);
    }
    return PASS;
  }

  function conditions(node: DolphinNode, params: TaskParams) {
    const asks: DolphinNode[] = [];
    const branches = conditionBranches(params, (code, result) => {
      const asked = found(nodes, code, 'task');
      asks.push(asked);
      // A task that is switched off has no result, neither success nor failure.
      return asked.exported.flag === 'NO' ? 'false' : resultOf(asked, result);
    });
    branch(node, branches);
    node.asks = asks;
    return PASS;
  }

  function dependent(node: DolphinNode, { dependence }: TaskParams) {
    const groups = dependence.dependTaskList;
    const items = groups.flatMap((group) => group.dependItemList);
    const needsAll = (relation: string, count: number) => relation !== 'OR' || count < 2;
    const fits =
      isScheduled &&
      node.needs.size === 0 &&
      needsAll(dependence.relation, groups.length) &&
      groups.every((group) => needsAll(group.relation, group.dependItemList.length)) &&
      items.every(
        ({ depTaskCode, dateValue }) =>
          WHOLE_WORKFLOW.includes(depTaskCode) && ['today', 'currentHour'].includes(dateValue),
      );
    if (!fits)
      throw new Unconvertible(
        'Only a first task of a scheduled workflow that waits for whole workflows of the same day or hour can become "after".',
      );
    const names = items.map(({ definitionCode }) => found(jobNames, definitionCode, 'workflow'));
    for (const name of names) after.add(name);
    node.notes.push(`The whole job now waits for the latest slot of ${names.join(', ')}, by "after".`);
    return PASS;
  }

  function kindOf(node: DolphinNode): Record<string, unknown> {
    const { notes } = node;
    const { taskType, taskParams: params, flag } = node.exported;
    if (flag === 'NO') {
      if (taskType === 'CONDITIONS' || taskType === 'SWITCH')
        throw new Unconvertible('It was switched off, so nothing chooses among its branches.');
      notes.push('It was switched off, so it does nothing and succeeds.');
      return PASS;
    }
    if (!params) throw new Unconvertible('Its taskParams cannot be read.');
    if (params.localParams.some(({ direct }) => direct === 'OUT')) {
      throw new Unconvertible('It passes OUT params on. Give them back as its output instead.');
    }
    for (const { prop, value } of params.localParams) {
      if (globals.has(prop) && value !== globals.get(prop) && value !== `\${${prop}}`)
        notes.push(`Its own ${prop} is used. Some 2.x versions preferred the global one.`);
    }
    const locals = new Map(params.localParams.map(({ prop, value }) => [prop, value]));
    const variables = variablesOf(globals, locals, zone);
    if (taskType === 'CONDITIONS') return conditions(node, params);
    if (taskType === 'SWITCH') return branch(node, switchBranches(params, variables));
    if (taskType === 'DEPENDENT') return dependent(node, params);
    if (taskType === 'SUB_PROCESS' || taskType === 'SUB_WORKFLOW') {
      if (globals.size + params.localParams.length > 0)
        notes.push('To do: list under "params" the values that the child should get.');
      const group = node.exported.workerGroup || workflow.schedule?.workerGroup;
      if (group) notes.push(`To do: give "queue: ${group}" to those of the child's tasks that have none.`);
      return {
        job: found(jobNames, params.processDefinitionCode || params.workflowDefinitionCode, 'workflow'),
        ...limitsOf(node.exported, notes),
      };
    }
    const work = WORK.get(taskType)?.(params, variables, notes);
    if (!work) throw new Unconvertible(`Belfry has no task like ${taskType}.`);
    notes.push(...credentialNotes(locals));
    const task = { ...work, ...limitsOf(node.exported, notes), ...placeOf(node.exported, workflow.schedule, notes) };
    // Check the task alone, so that a fault in it refuses only this task and not the workflow.
    const read = Object.fromEntries([...variables.params].map((name) => [name, '']));
    mustBeValid(JSON.stringify({ name: 'alone', params: read, tasks: { [node.name]: task } }));
    return task;
  }

  // Branches change other tasks, so every kind is worked out before any task is put together.
  const kinds = [...nodes.values()].map((node) => {
    try {
      return { node, kind: kindOf(node) };
    } catch (error) {
      if (!(error instanceof Unconvertible)) throw error;
      node.refusal = `${error.message} It fails until you replace it.`;
      const message = `This ${node.exported.taskType} task was not imported. ${error.message}`;
      return { node, kind: { shell: `echo ${shellQuoted(message)} >&2\nexit 1` } };
    }
  });

  const wired = flowKeysOf([...nodes.values()]);
  const tasks = new Map<string, object>();
  const verdicts: ImportVerdict[] = [];
  for (const { node, kind } of kinds) {
    const { name, exported, notes, refusal } = node;
    const { allowFailure, ...start } = wired(node);
    const delay = exported.delayTime > 0 && exported.flag !== 'NO' ? `${name} (delay)` : undefined;
    if (delay) tasks.set(delay, { ...start, wait: `${exported.delayTime}m` });
    tasks.set(name, { ...(delay ? { needs: [delay] } : start), ...kind, allowFailure });
    const verdict = verdictOn(notes, `It is a task of the kind ${Object.keys(kind)[0]}.`);
    verdicts.push({ place: name, ...(refusal ? { status: 'refused', reason: refusal } : verdict) });
  }
  return { tasks, verdicts, after: [...after] };
}
