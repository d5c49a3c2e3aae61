import type { RecordStatus } from '@belfry/db';
import type { RunOrder } from '../../runs/health';
import type { Destination } from '../delivery/types';
import type { Cause, RunFacts, Wait } from './types';

/** What one rule remembers of one job, or of one of its backfills or holds. Plain JSON. */
export interface Track {
  ruleId: string;
  subject: string;
  wakeAt: number | null;
  incident: Incident | null;
  /** By route. */
  actions: Record<string, ActionState>;
  /** The failed runs in a row, while they are too few to open an incident. */
  streak: string[];
  /** The latest of those. Only a success at or after it ends the streak. */
  streakOrder?: RunOrder;
  /** When its latest incidents opened. */
  openings: number[];
  /** The runs that it has called late, or the wait that it has called long, so as to say it once. */
  reported: string[];
  wait: Wait | null;
  /** Set from a slot that `overlap` skipped or replaced until a run gets to its end. */
  passedOver: Wait | null;
}

export interface Incident {
  id: string;
  openedAt: number;
  /** What escalation counts from: the opening, or the failure that began a new round of messages. */
  roundAt: number;
  lastFailureAt: number;
  failureCount: number;
  flapping: boolean;
  /** Flapping, and no longer failing. */
  recovered: boolean;
  /** The latest failure. */
  cause: Cause;
  /** The furthest of the runs that failed. */
  order: RunOrder | null;
  /** By route. */
  progress: Record<string, Progress>;
  told: readonly Told[];
}

export interface Progress {
  /** How often the count has started again. */
  readonly round: number;
  readonly sent: number;
  readonly lastAt: number | null;
  /** What the message that is due was last recorded as waiting for. */
  readonly heldBy: RecordStatus | null;
  /** How many messages in a row have reached nobody, and when the next may go without a new failure. */
  readonly lost: number;
  readonly retryAt: number | null;
  /**
   * Where the last message was grouped under a root cause: by name, since a channel's address can be edited.
   * `uncovered`: the last look found no cause.
   */
  readonly owed: { names: readonly string[]; lookAt: number; uncovered: boolean } | null;
}

/** A destination at which an incident was announced. */
export interface Told {
  readonly route: string;
  readonly action: string;
  readonly destination: Destination;
  readonly recordId: string;
  /** The incidents whose messages carried the news: this one, or that of a rule which it was grouped under. */
  readonly through: readonly string[];
  readonly status: 'PENDING' | 'SENT' | 'FAILED';
}

export type AckState = 'AWAITS_SUCCESSFUL_EXECUTION' | 'ACKABLE' | 'ACKED';

export interface Execution {
  at: number;
  successful: boolean;
  reason: string | null;
}

export interface Send {
  readonly at: number;
  readonly incidentId: string | null;
  /** The round of its incident in which it counts towards the maximum, if it does. */
  readonly round: number | null;
  readonly reminder: boolean;
  readonly records: readonly string[];
  readonly failed: readonly string[];
}

export interface ActionState {
  /** Whether a message of the open incident has been delivered. */
  readonly ackable: boolean;
  readonly ack: { at: number; until: number | null; by: string } | null;
  /** When the latest message that has been delivered was decided. */
  readonly deliveredAt: number | null;
  /** The latest few. */
  readonly sends: readonly Send[];
  readonly lastExecution: Execution | null;
  readonly lastSuccessfulExecution: Execution | null;
  readonly lastThrottle: { at: number; reason: string } | null;
}

export const REGULAR = '';
export const holdSubject = (runId: string, task: string) => `hold:${runId}:${task}`;
export const isHold = (subject: string) => subject.startsWith('hold:');
export const isBackfill = (subject: string) => subject.startsWith('backfill:');
export const subjectOf = (run: RunFacts) => (run.trigger === 'BACKFILL' ? `backfill:${run.backfillId ?? ''}` : REGULAR);

export const newTrack = (ruleId: string, subject: string): Track => ({
  ruleId,
  subject,
  wakeAt: null,
  incident: null,
  actions: {},
  streak: [],
  openings: [],
  reported: [],
  wait: null,
  passedOver: null,
});

const IDLE: ActionState = {
  ackable: false,
  ack: null,
  deliveredAt: null,
  sends: [],
  lastExecution: null,
  lastSuccessfulExecution: null,
  lastThrottle: null,
};
const NOT_STARTED: Progress = { round: 0, sent: 0, lastAt: null, heldBy: null, lost: 0, retryAt: null, owed: null };

export const stateOf = (track: Track | undefined, route: string) => track?.actions[route] ?? IDLE;
export const progressOf = (incident: Incident, route: string) => incident.progress[route] ?? NOT_STARTED;

export function setState(track: Track, route: string, change: Partial<ActionState>) {
  track.actions[route] = { ...stateOf(track, route), ...change };
}

export function setProgress(incident: Incident, route: string, change: Partial<Progress>) {
  incident.progress[route] = { ...progressOf(incident, route), ...change };
}

export const isLost = ({ records, failed }: Send) => failed.length === records.length;

/** The acknowledgement that is in force. */
export const ackOf = ({ ack }: ActionState, now: number) =>
  ack && (ack.until === null || now < ack.until) ? ack : null;

export function ackStateOf(state: ActionState, now: number): AckState {
  if (ackOf(state, now)) return 'ACKED';
  return state.ackable ? 'ACKABLE' : 'AWAITS_SUCCESSFUL_EXECUTION';
}

/** Whether a successful run could change it. */
export const isUnsettled = ({ incident, streak, reported, wait, passedOver }: Track) =>
  incident !== null || streak.length > 0 || reported.length > 0 || wait !== null || passedOver !== null;

/** The track that stands for a rule and job: the regular one, unless only another has an open incident. */
export function leadingTrack(tracks: readonly Track[], ruleId: string): Track | undefined {
  const own = tracks.filter((track) => track.ruleId === ruleId);
  const regular = own.find((track) => track.subject === REGULAR);
  return regular?.incident ? regular : (own.findLast((track) => track.incident) ?? regular);
}
