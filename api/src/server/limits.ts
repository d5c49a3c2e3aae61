import { type DocumentNode, type FieldNode, Kind, type SelectionSetNode } from 'graphql';
import { answerTooLarge, limitExceeded } from '../runtime/errors';

export const LARGEST_REQUEST = 8 * 1024 * 1024;
export const MOST_TOKENS = 50_000;
const MOST_LINES = 50_000;
const DEEPEST = 20;
const MOST_SELECTIONS = 1000;
const MOST_REPEATS = 50;
const HIGHEST_COST = 1_000_000;
export const LARGEST_RESPONSE = 64 * 1024 * 1024;
/** How many bytes of a log cost as much as one value. */
const BYTES_PER_VALUE = 64;
const SLOWEST_BYTES_PER_MS = 100;
/** In characters. Validation compares the arguments of every two repeats of a field. */
const MOST_COMPARED = 100_000;

export const requestTooLarge = () => limitExceeded('A request is at most 8 MB.');

/** It runs before parsing, which counts no comment as a token, and looks through every line for the place of each error. */
export function checkQueryLines(query: string): void {
  let lines = 0;
  for (const _ of query.matchAll(/\r\n?|\n/g))
    if (++lines > MOST_LINES)
      throw limitExceeded(`A query has at most ${MOST_LINES} lines. Put long text in variables.`);
}

const lengthOfArguments = (node: FieldNode) =>
  (node.arguments ?? []).reduce((sum, { loc }) => sum + (loc ? loc.end - loc.start : 0), 0);

/**
 * Refuses a query that is too deep or too wide. It runs before validation and planning, whose time grows with the
 * square of the repeated fields and can double with each fragment.
 */
export function checkQuerySize({ definitions }: DocumentNode): void {
  const fragments = new Map(
    definitions.flatMap((node) => (node.kind === Kind.FRAGMENT_DEFINITION ? [[node.name.value, node]] : [])),
  );
  const walked = new Set<SelectionSetNode>();
  const repeats = new Map<string, number>();
  const lengths = new Map<string, number>();
  let selections = 0;
  let compared = 0;

  function walk(set: SelectionSetNode, path: string, depth: number, within: string[]) {
    if (depth > DEEPEST) throw limitExceeded(`A query's depth is at most ${DEEPEST}.`);
    walked.add(set);
    for (const node of set.selections) {
      if (++selections > MOST_SELECTIONS) throw limitExceeded(`A query selects at most ${MOST_SELECTIONS} fields.`);
      const name = node.kind === Kind.FIELD ? (node.alias ?? node.name).value : '...';
      const place = `${path}.${name}`;
      const count = (repeats.get(place) ?? 0) + 1;
      repeats.set(place, count);
      if (count > MOST_REPEATS)
        throw limitExceeded(`A query has "${name}" at most ${MOST_REPEATS} times in one place.`);
      if (node.kind === Kind.FIELD) {
        const written = (lengths.get(place) ?? 0) + lengthOfArguments(node);
        lengths.set(place, written);
        if (count > 1) compared += written;
        if (compared > MOST_COMPARED)
          throw limitExceeded(`A query repeats "${name}" with too long arguments. Put them in variables.`);
      }
      if (node.kind === Kind.INLINE_FRAGMENT) walk(node.selectionSet, path, depth, within);
      else if (node.kind === Kind.FIELD) node.selectionSet && walk(node.selectionSet, place, depth + 1, within);
      else {
        const fragment = fragments.get(node.name.value);
        // Validation explains a cycle or an unknown fragment.
        if (fragment && !within.includes(node.name.value))
          walk(fragment.selectionSet, path, depth, [...within, node.name.value]);
      }
    }
  }

  for (const kind of [Kind.OPERATION_DEFINITION, Kind.FRAGMENT_DEFINITION]) {
    for (const [index, node] of definitions.entries()) {
      if (node.kind === kind && 'selectionSet' in node && !walked.has(node.selectionSet))
        walk(node.selectionSet, `${index}`, 1, []);
    }
  }
}

/** What asking for a page costs. It is capped, so that an oversized page is refused by its resolver, which names the page limit. */
export const costOfPage = ({ first, limit }: Record<string, unknown>) =>
  Math.max(0, Math.min(Number(first ?? 0) + Number(limit ?? 0) / BYTES_PER_VALUE, HIGHEST_COST / 50));

/** These are counted as the query runs. They cannot be told from its text, since a run may have one task or ten thousand. */
export function answerRefusal(cost: number, characters: number) {
  if (cost > HIGHEST_COST)
    return limitExceeded(`A query's cost is at most ${HIGHEST_COST} values. Ask for fewer fields or smaller pages.`);
  if (characters > LARGEST_RESPONSE) return answerTooLarge();
  return undefined;
}

/** How long a client may take to send or read a body of this size, for which memory is held meanwhile. */
export const patienceMs = (bytes: number) => 30_000 + bytes / SLOWEST_BYTES_PER_MS;
