import { ancestry, sortGraph } from '../graph';
import { joined } from './dolphin-branches';
import type { ExportedTask, Workflow } from './dolphin-export';
import { fieldOf } from './dolphin-variables';
import { Unconvertible } from './report';

export interface DolphinNode {
  name: string;
  exported: ExportedTask;
  needs: Set<DolphinNode>;
  /** The CONDITIONS and SWITCH tasks that branch to it, each with the expression under which it does. */
  chosenBy: Map<DolphinNode, string>;
  /** Only on a CONDITIONS task: the tasks whose results it reads. */
  asks?: DolphinNode[];
  notes: string[];
  refusal?: string;
}

/** A workflow's tasks, by code. */
export function nodesOf({ taskDefinitionList, processTaskRelationList }: Workflow): Map<string, DolphinNode> {
  const taken = new Set<string>();
  const nodes = new Map<string, DolphinNode>();
  for (const exported of taskDefinitionList) {
    const wanted = exported.name.trim();
    const name = wanted && !taken.has(wanted) ? wanted : `${wanted} ${exported.code}`.trim();
    taken.add(name);
    nodes.set(exported.code, { name, exported, needs: new Set(), chosenBy: new Map(), notes: [] });
  }
  for (const { preTaskCode, postTaskCode } of processTaskRelationList) {
    if (preTaskCode === '0') continue;
    const [before, after] = [nodes.get(preTaskCode), nodes.get(postTaskCode)];
    if (!before || !after)
      throw new Unconvertible(
        `An edge names the task ${before ? postTaskCode : preTaskCode}, which is not in the export.`,
      );
    after.needs.add(before);
  }
  return nodes;
}

export const resultOf = ({ name }: DolphinNode, result: 'ok' | 'failed' | 'skipped') =>
  `${fieldOf('tasks', name)}.${result}`;

const namesOf = (nodes: Iterable<DolphinNode>) => [...nodes].map(({ name }) => name);

function ancestryOf(nodes: DolphinNode[]) {
  const graph = new Map(nodes.map(({ name, needs }) => [name, namesOf(needs)]));
  const follows = ancestry(graph, sortGraph(graph).order, new Set(graph.keys()));
  return (node: DolphinNode, earlier: DolphinNode) => follows(node.name, earlier.name);
}

/**
 * A task just before a CONDITIONS task may fail without failing the run, as the CONDITIONS task handles that.
 * Maps each such task to its other dependents, which must still be skipped if it fails.
 */
function tasksAllowedToFail(nodes: DolphinNode[]): Map<DolphinNode, DolphinNode[]> {
  const before = nodes.flatMap(({ asks, needs }) => (asks ? [...needs] : []));
  const mayFail = new Map(before.map((node): [DolphinNode, DolphinNode[]] => [node, []]));
  for (const node of nodes) if (!node.asks) for (const need of node.needs) mayFail.get(need)?.push(node);
  for (const [node, stopped] of mayFail) {
    if (node.refusal) {
      // The placeholder for a refused task must fail the run, and not send it down the failure branch.
      node.refusal += ' Its replacement needs "allowFailure", as a CONDITIONS task follows.';
      mayFail.delete(node);
    } else if (stopped.length > 0) {
      node.notes.push(`Its failure no longer fails the run, and skips ${namesOf(stopped).join(', ')}.`);
    }
  }
  return mayFail;
}

/** Returns the function that gives a task's `needs`, `if` and `allowFailure`. Call it once all branches are known. */
export function flowKeysOf(nodes: DolphinNode[]) {
  const follows = ancestryOf(nodes);
  const mayFail = tasksAllowedToFail(nodes);
  const stops = [...mayFail].flatMap(([failing, stopped]) => stopped.map((first) => ({ failing, first })));

  /** Belfry starts a task if any one of its needs ran, so a task that joins branches must check which of them did. */
  function conditionOf(node: DolphinNode): string | undefined {
    const { needs, chosenBy } = node;
    const isJoin = needs.size > 1;
    const chosen = [...chosenBy].map(([by, when]) => (isJoin ? joined([resultOf(by, 'ok'), when], 'AND') : when));
    // The chosen branch of a SWITCH runs to its end, even where it leads into the first task of another branch.
    const switches = [...chosenBy.keys()].filter(({ asks }) => !asks);
    const reached = [...needs]
      .filter((need) => !chosenBy.has(need) && switches.some((by) => follows(need, by)))
      .map((need) => `!${resultOf(need, 'skipped')}`);
    const notStopped = stops
      .filter(({ first }) => first === node || (isJoin && follows(node, first)))
      .map(({ failing }) => `!${resultOf(failing, 'failed')}`);
    const terms = [...(chosen.length > 0 ? [joined([...chosen, ...reached], 'OR')] : []), ...new Set(notStopped)];
    return terms.length > 0 ? joined(terms, 'AND') : undefined;
  }

  return (node: DolphinNode) => {
    const needs = new Set([...node.needs, ...(node.asks ?? []).filter((asked) => !follows(node, asked))]);
    return {
      needs: needs.size > 0 ? namesOf(needs) : undefined,
      if: conditionOf(node),
      allowFailure: mayFail.has(node) || undefined,
    };
  };
}
