import { messageOf } from './errors';

/** Acts on each in turn. One refusal stops none of the others; all are reported together at the end. */
export async function forEach<Item>(items: readonly Item[], act: (item: Item) => Promise<unknown>) {
  const refusals: string[] = [];
  for (const item of items) await act(item).catch((error) => refusals.push(messageOf(error)));
  if (refusals.length === 0) return;
  const reasons = [...new Set(refusals)].slice(0, 3).join('\n');
  if (items.length === 1) throw new Error(reasons);
  throw new Error(`${items.length - refusals.length} of ${items.length} are done. The rest were refused:\n${reasons}`);
}
