import { graphlib, layout } from '@dagrejs/dagre';

export const NODE = { width: 176, height: 52 };
const MARGIN = 24;
const CORNER = 8;
/** More edges than this at one side of a task make a fan. */
const FAN = 8;
/** Dagre untangles edges well, but its time grows much faster than the graph. */
const MOST_EDGES_TO_UNTANGLE = 150;

export interface Shape {
  name: string;
  needs: readonly string[];
}

export interface Point {
  x: number;
  y: number;
}

/** Everything is worked out as if it flowed along x, and `orient` then puts a point where it is drawn. */
const FLOWS = {
  right: { node: NODE, gap: { x: 48, y: 16 }, orient: (point: Point) => point },
  down: {
    node: { width: NODE.height, height: NODE.width },
    gap: { x: 40, y: 20 },
    orient: ({ x, y }: Point) => ({ x: y, y: x }),
  },
};

export type Direction = keyof typeof FLOWS;
type Flow = (typeof FLOWS)[Direction];

interface Placement {
  /** Each task's top left corner. */
  corners: Map<string, Point>;
  /** Where an edge passes between the tasks of the columns that it crosses. */
  bends(from: string, to: string): Point[];
}

function untangled(tasks: Shape[], { node, gap }: Flow): Placement {
  const graph = new graphlib.Graph()
    .setGraph({ rankdir: 'LR', ranksep: gap.x, nodesep: gap.y, edgesep: gap.y, marginx: MARGIN, marginy: MARGIN })
    .setDefaultEdgeLabel(() => ({}));
  // Dagre keeps nodes in plain objects, where a task called "constructor" would not be safe.
  const id = (name: string) => `task ${name}`;
  for (const { name } of tasks) graph.setNode(id(name), { ...node });
  for (const { name, needs } of tasks) for (const need of needs) graph.setEdge(id(need), id(name));
  layout(graph);
  const cornerOf = ({ x, y }: Point) => ({ x: x - node.width / 2, y: y - node.height / 2 });
  return {
    corners: new Map(tasks.map(({ name }) => [name, cornerOf(graph.node(id(name)))])),
    // Between its two ends, an edge's points alternate: in a gap, in a column, in a gap.
    bends: (from, to) =>
      graph
        .edge(id(from), id(to))
        .points.slice(1, -1)
        .filter((_: Point, i: number) => i % 2 === 1),
  };
}

/** Puts each task one column after its last need. Linear in the size of the graph. */
function inColumns(tasks: Shape[], { node, gap }: Flow): Placement {
  const waiting = new Map(tasks.map(({ name, needs }) => [name, needs.length]));
  const dependents = new Map<string, string[]>(tasks.map(({ name }) => [name, []]));
  for (const { name, needs } of tasks) for (const need of needs) dependents.get(need)?.push(name);

  const corners = new Map<string, Point>();
  let column = tasks.filter(({ needs }) => needs.length === 0).map(({ name }) => name);
  for (let x = MARGIN; column.length > 0; x += node.width + gap.x) {
    const next: string[] = [];
    column.forEach((name, row) => {
      corners.set(name, { x, y: MARGIN + row * (node.height + gap.y) });
      for (const dependent of dependents.get(name) ?? []) {
        const left = (waiting.get(dependent) ?? 0) - 1;
        waiting.set(dependent, left);
        if (left === 0) next.push(dependent);
      }
    });
    column = next;
  }

  // Passing behind the tasks of other columns would look like a need of theirs, so it keeps to the gap between two rows.
  function bends(from: string, to: string) {
    const [source, target] = [corners.get(from), corners.get(to)];
    const step = node.width + gap.x;
    if (!source || !target || target.x - source.x <= step) return [];
    const crossed = new Set([source.x + step, target.x - step]);
    return [...crossed].map((x) => ({ x: x + node.width / 2, y: target.y - gap.y / 2 }));
  }
  return { corners, bends };
}

/** A curve for each gap that it crosses. The edges of a wide fan turn corners instead, and so share one trunk. */
function edgeOf(source: Point, bends: Point[], target: Point, { node, gap, orient }: Flow, inFan: boolean) {
  const start = { x: source.x + node.width, y: source.y + node.height / 2 };
  const end = { x: target.x - 1, y: target.y + node.height / 2 };
  const at = (x: number, y: number) => Object.values(orient({ x, y })).join(' ');
  let last = start;
  let path = `M${at(start.x, start.y)}`;
  const pass = (from: number, to: number, y: number) => {
    const middle = inFan ? last.x + gap.x / 2 : (last.x + from) / 2;
    const round = Math.sign(y - last.y) * Math.min(CORNER, Math.abs(y - last.y) / 2);
    path += inFan
      ? `L${at(middle - CORNER, last.y)}Q${at(middle, last.y)} ${at(middle, last.y + round)}L${at(middle, y - round)}Q${at(middle, y)} ${at(middle + CORNER, y)}`
      : `C${at(middle, last.y)} ${at(middle, y)} ${at(from, y)}`;
    path += `L${at(to, y)}`;
    last = { x: to, y };
  };
  for (const { x, y } of bends) pass(x - node.width / 2, x + node.width / 2, y);
  pass(end.x - 6, end.x, end.y);

  const points = [start, end, ...bends].map(orient);
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  return {
    /** Which gap it turns in, and which way. */
    trunk: inFan ? start.x * Math.sign(end.y - start.y) : null,
    path: `${path}m${at(-4, -3.5)}l${at(4, 3.5)}l${at(-4, 3.5)}`,
    box: { left: Math.min(...xs), right: Math.max(...xs), top: Math.min(...ys), bottom: Math.max(...ys) },
  };
}

/** It depends on names and needs alone, never on states. */
export function layOut(written: Shape[], direction: Direction = 'right') {
  // A draft can name tasks that do not exist.
  const names = new Set(written.map(({ name }) => name));
  const tasks = written.map(({ name, needs }) => ({
    name,
    needs: needs.filter((need) => need !== name && names.has(need)),
  }));
  const edgeCount = tasks.reduce((sum, { needs }) => sum + needs.length, 0);
  const flow = FLOWS[direction];
  const placed = (Math.max(edgeCount, tasks.length) <= MOST_EDGES_TO_UNTANGLE ? untangled : inColumns)(tasks, flow);

  const fanOut = new Map<string, number>();
  for (const { needs } of tasks) for (const need of needs) fanOut.set(need, (fanOut.get(need) ?? 0) + 1);
  const edges = tasks.flatMap(({ name: to, needs }) =>
    needs.flatMap((from) => {
      const [source, target] = [placed.corners.get(from), placed.corners.get(to)];
      return source && target
        ? {
            from,
            to,
            ...edgeOf(
              source,
              placed.bends(from, to),
              target,
              flow,
              Math.max(needs.length, fanOut.get(from) ?? 0) > FAN,
            ),
          }
        : [];
    }),
  );
  const corners = new Map([...placed.corners].map(([name, corner]) => [name, flow.orient(corner)]));
  const boxes = [...[...corners.values()].map(boxAt), ...edges.map(({ box }) => box)];
  const reach = (side: 'right' | 'bottom') => boxes.reduce((most, box) => Math.max(most, box[side]), 0) + MARGIN;
  return { corners, edges, width: reach('right'), height: reach('bottom') };
}

export const boxAt = ({ x, y }: Point) => ({ left: x, right: x + NODE.width, top: y, bottom: y + NODE.height });

type Edge = ReturnType<typeof layOut>['edges'][number];

/** Of a fan's edges that leave the frame from one task, the longest stands for all: the rest lie under it. */
export function thinned(edges: Edge[], near: Set<string>): Edge[] {
  const kept = new Map<string | Edge, Edge>();
  const span = ({ box }: Edge) => box.right - box.left + box.bottom - box.top;
  for (const edge of edges) {
    const [from, to] = [edge.from, edge.to].map((name) => (near.has(name) ? name : null));
    const key = edge.trunk !== null && (from === null || to === null) ? JSON.stringify([from, to, edge.trunk]) : edge;
    const rival = kept.get(key);
    if (!rival || span(edge) > span(rival)) kept.set(key, edge);
  }
  return [...kept.values()];
}

const ARROWS: Record<string, Point> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

/** The nearest task that way, counted in tasks and not in pixels. One straight ahead beats one to the side. */
export function neighbour(corners: Map<string, Point>, name: string, key: string): string | undefined {
  const [from, arrow] = [corners.get(name), ARROWS[key]];
  if (!from || !arrow) return undefined;
  let best: { name?: string; distance: number } = { distance: Number.POSITIVE_INFINITY };
  for (const [other, { x, y }] of corners) {
    const [dx, dy] = [(x - from.x) / NODE.width, (y - from.y) / NODE.height];
    const ahead = dx * arrow.x + dy * arrow.y;
    const distance = ahead + 2 * Math.abs(dx * arrow.y + dy * arrow.x);
    if (ahead > 0 && distance < best.distance) best = { name: other, distance };
  }
  return best.name;
}
