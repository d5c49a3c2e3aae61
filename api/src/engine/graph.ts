import type { JobDefinition, TaskDefinition } from '../definition/types';
import type { Task } from './types';

/** A task's place in the graph, shared by every run of one version. */
export interface Node {
  name: string;
  definition: TaskDefinition;
  needs: Node[];
  dependents: Node[];
  untouched: Task;
}

export interface Graph {
  /** In the order written. */
  nodes: Map<string, Node>;
  roots: Node[];
}

export const untouchedTask = (name: string): Task => ({
  name,
  state: 'PENDING',
  reason: null,
  startedAt: null,
  endedAt: null,
  output: null,
  attempt: null,
  readyAt: null,
  memory: {},
});

const graphs = new WeakMap<JobDefinition, Graph>();

export function graphOf(job: JobDefinition): Graph {
  const known = graphs.get(job);
  if (known) return known;
  const nodes = new Map<string, Node>();
  for (const definition of job.tasks) {
    const { name } = definition;
    nodes.set(name, { name, definition, needs: [], dependents: [], untouched: untouchedTask(name) });
  }
  for (const node of nodes.values()) {
    node.needs = [...new Set(node.definition.needs)].flatMap((name) => nodes.get(name) ?? []);
    for (const need of node.needs) need.dependents.push(node);
  }
  const graph = { nodes, roots: [...nodes.values()].filter((node) => node.needs.length === 0) };
  graphs.set(job, graph);
  return graph;
}

/** The nodes in `from` and all that `next` leads to, nearest first and each once. */
export function* walk(from: Iterable<Node>, next: (node: Node) => Iterable<Node>): Generator<Node> {
  const seen = new Set(from);
  for (const node of seen) {
    yield node;
    for (const other of next(node)) seen.add(other);
  }
}

export const withDescendants = (from: Iterable<Node>) => new Set(walk(from, (node) => node.dependents));

/** A `failure` or `always` task. */
export const isHandler = (node: Node) => node.definition.when !== 'success';

export const isConditionalGate = ({ definition }: Node) => definition.kind === 'gate' && definition.if !== undefined;

/** A task that still runs after a cancel. A gate does not, since nobody can answer it then. */
export const isCleanup = ({ definition, needs }: Node) =>
  definition.when === 'always' && needs.length > 0 && definition.kind !== 'gate';
