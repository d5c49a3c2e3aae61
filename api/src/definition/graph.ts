/** Each name, with the names that it needs. Needs that are not keys of the map are ignored. */
export type NeedsByName = ReadonlyMap<string, readonly string[]>;

/** Sorts the names so that needs come first, and lists cycles as `[a, b, a]`. No name is in two of the cycles. */
export function sortGraph(graph: NeedsByName): { order: string[]; cycles: string[][] } {
  const order: string[] = [];
  const cycles: string[][] = [];
  const depths = new Map<string, number>();
  const DONE = -1;
  for (const root of graph.keys()) {
    if (depths.has(root)) continue;
    depths.set(root, 0);
    const trail = [{ name: root, next: 0 }];
    let reportedTo = DONE;
    for (let step = trail.at(-1); step; step = trail.at(-1)) {
      const need = graph.get(step.name)?.[step.next++];
      if (need === undefined) {
        depths.set(step.name, DONE);
        order.push(step.name);
        trail.pop();
        reportedTo = Math.min(reportedTo, trail.length - 1);
        continue;
      }
      const depth = depths.get(need);
      if (depth === undefined && graph.has(need)) {
        depths.set(need, trail.push({ name: need, next: 0 }) - 1);
      } else if (depth !== undefined && depth > reportedTo) {
        cycles.push([...trail.slice(depth).map(({ name }) => name), need]);
        reportedTo = trail.length - 1;
      }
    }
  }
  return { order, cycles };
}

export const describeCycle = (cycle: string[]) =>
  (cycle.length > 20 ? [...cycle.slice(0, 10), '…', ...cycle.slice(-5)] : cycle).join(' → ');

/** Answers whether one of `asked` is among a name's ancestors. It keeps one bit for each, and walks the graph once. */
export function ancestry(graph: NeedsByName, order: string[], asked: Set<string>) {
  const bits = new Map([...asked].map((name, index) => [name, 1n << BigInt(index)]));
  const above = new Map<string, bigint>();
  for (const name of asked.size > 0 ? order : []) {
    const needs = graph.get(name) ?? [];
    above.set(
      name,
      needs.reduce((all, need) => all | (above.get(need) ?? 0n) | (bits.get(need) ?? 0n), 0n),
    );
  }
  return (name: string, ancestor: string) => ((above.get(name) ?? 0n) & (bits.get(ancestor) ?? 0n)) !== 0n;
}
