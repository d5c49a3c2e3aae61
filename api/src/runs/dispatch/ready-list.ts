import type { Requirements } from './requirements';

/** Ready tasks start in this order: by rank, and then oldest run first. */
export interface QueuePosition {
  rank: number;
  runId: string;
}

/** A task that was ready when last seen. Acting on a stale one changes nothing. */
export interface Hint extends QueuePosition {
  task: string;
}

export interface ReadyListKey {
  workspaceId: string;
  queue: string;
  requires: Requirements;
}

/** This server's view of the head of one queue's ready tasks that have the same requirements, in the order in which they should start. */
export interface ReadyList extends ReadyListKey {
  hints: Hint[];
  /** Whether the database is believed to hold no ready task beyond `hints`. */
  complete: boolean;
  /** How many tasks at the head to leave to another server, which is taking them as fast as this one could. */
  skip: number;
}

export const MOST_HINTS = 1000;

export const isAhead = (a: QueuePosition, b: QueuePosition) =>
  a.rank < b.rank || (a.rank === b.rank && a.runId < b.runId);

/** A hint past the end of an incomplete list is left to a later read, since unseen tasks may be ahead of it. */
export function addHint(list: ReadyList, hint: Hint) {
  const { hints } = list;
  const place = hints.findLastIndex((other) => !isAhead(hint, other)) + 1;
  if (place === hints.length && !list.complete) return;
  hints.splice(place, 0, hint);
  if (hints.length > MOST_HINTS) {
    hints.pop();
    list.complete = false;
  }
}

/** Whether a task that another server made ready may belong before the list's first hint, or before one of a lower priority. */
export const mayHaveGap = ({ hints }: ReadyList, head: QueuePosition) =>
  hints.some((hint, i) => (i === 0 ? isAhead(head, hint) : hint.rank > head.rank));

/** Empties the list, so that it is read from the database when a worker next has room. */
export function invalidate(list: ReadyList) {
  list.hints = [];
  list.complete = false;
}

export const isDrained = (list: ReadyList) => list.hints.length === 0 && list.complete;
