/** What orders a lane. */
export interface Place {
  rank: number;
  runId: string;
}

/** A task that was ready when last seen. Acting on a stale one changes nothing. */
export interface Hint extends Place {
  task: string;
}

export interface LaneKey {
  workspaceId: string;
  queue: string;
  process: boolean;
}

/** This server's view of the head of one queue's ready tasks, of one sort, in the order in which they should start. */
export interface Lane extends LaneKey {
  hints: Hint[];
  /** Whether the database is believed to hold no ready task beyond `hints`. */
  complete: boolean;
  /** How many tasks at the head to leave to another server, which is taking them as fast as this one could. */
  leave: number;
}

export const MOST_HINTS = 1000;

export const isAhead = (a: Place, b: Place) => a.rank < b.rank || (a.rank === b.rank && a.runId < b.runId);

/** A hint past the end of an incomplete lane is left to a later read, since unseen tasks may be ahead of it. */
export function addHint(lane: Lane, hint: Hint) {
  const { hints } = lane;
  const place = hints.findLastIndex((other) => !isAhead(hint, other)) + 1;
  if (place === hints.length && !lane.complete) return;
  hints.splice(place, 0, hint);
  if (hints.length > MOST_HINTS) {
    hints.pop();
    lane.complete = false;
  }
}

/** Whether a task that another server made ready may be ahead of the window, or of its lower priorities. */
export const mayHaveGap = ({ hints }: Lane, head: Place) =>
  hints.some((hint, i) => (i === 0 ? isAhead(head, hint) : hint.rank > head.rank));

/** Has the lane read again when next there is room. */
export function forget(lane: Lane) {
  lane.hints = [];
  lane.complete = false;
}

export const isDrained = (lane: Lane) => lane.hints.length === 0 && lane.complete;
