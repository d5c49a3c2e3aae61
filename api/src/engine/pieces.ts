import type { Graph, Node } from './graph';

const FEW_TASKS = 100;

/** A step of a small run yields only around expressions, so most steps never do. */
export const isWorthAPiece = ({ graph }: { graph: Graph }, node?: Node) =>
  graph.nodes.size > FEW_TASKS || (node !== undefined && hasExpression(node));

const hasExpression = ({ definition }: Node) =>
  definition.if !== undefined ||
  definition.expect !== undefined ||
  definition.kind === 'gate' ||
  definition.kind === 'job';
