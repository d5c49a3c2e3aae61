import type { RecordStatus } from '@belfry/db';
import type { RunOrder } from '../../runs/health';
import type { Destination } from '../delivery/types';
import type { Cause, RunFacts, Wait } from './cause';

/** What one rule remembers of one job between decisions. It is stored as JSON: see `ALERT_STATE` before renaming a field. */
export interface AlertState {
  ruleId: string;
  /** `REGULAR` for the job's ordinary runs. Each backfill and each hold has a subject, and so a state, of its own. */
  subject: string;
  /** When to decide again even if nothing happens. */
  wakeAt: number | null;
  incident: Incident | null;
  /** By route key. Unlike the incident's `progress`, these outlive the incident. */
  routes: Record<string, RouteState>;
  /** The ids of the runs that have failed in a row, for `afterFailures`. */
  streak: string[];
  /** The latest of those. Only a success at or after it ends the streak. */
  streakOrder?: RunOrder;
  /** When its latest incidents opened, for noticing flapping. */
  openings: number[];
  /** The late runs and long waits that have fired the rule, so that each fires it only once. */
  reported: string[];
  /** For BUSY: the job's longest current wait. */
  wait: Wait | null;
  /** For BUSY: since when the job's slots have been skipped or replaced. Cleared when a run finishes. */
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
  /** The job has succeeded again, but is flapping, so the incident stays open for now. */
  recovered: boolean;
  /** The failure that was seen last. */
  cause: Cause;
  /** The latest of the runs that failed. Only a success at or after it closes the incident. */
  order: RunOrder | null;
  /** By route key. */
  progress: Record<string, RouteProgress>;
  announcements: readonly Announcement[];
}

/** How far one route has got with the messages of one incident. */
export interface RouteProgress {
  /** How often `sent` has been reset, by a failure `repeatAfter` after the maximum was reached. */
  readonly round: number;
  /** The messages of this round, including those still being delivered. */
  readonly sent: number;
  readonly lastAt: number | null;
  /** Why the message that is due has not been sent. Remembered so that each reason is recorded only once. */
  readonly heldBy: RecordStatus | null;
  /** How many messages in a row have reached nobody. */
  readonly lost: number;
  /** After a lost message, when to send another if the job does not fail again first. */
  readonly retryAt: number | null;
  readonly inhibition: Inhibition | null;
}

/** The route's last message skipped some destinations, because they had been told of an upstream job's incident. */
interface Inhibition {
  /** Of those destinations. Not their addresses, which change when a channel is edited. */
  readonly names: readonly string[];
  /** When to check whether that incident is still open. */
  readonly checkAt: number;
  /** Whether the last check found one of them no longer inhibited. */
  readonly wasClear: boolean;
}

/** One destination that a route has sent the incident to. It is also the one to tell when the incident ends. */
export interface Announcement {
  readonly route: string;
  readonly action: string;
  readonly destination: Destination;
  readonly recordId: string;
  /** The incidents whose messages went there: this one, or that of another rule if this one's was GROUPED under it. */
  readonly incidentIds: readonly string[];
  readonly status: 'PENDING' | 'SENT' | 'FAILED';
}

export type AckState = 'AWAITS_SUCCESSFUL_EXECUTION' | 'ACKABLE' | 'ACKED';

/** How a delivery ended, as the API shows it. */
export interface Execution {
  at: number;
  successful: boolean;
  reason: string | null;
}

/** One message of a route, with a record for each destination. */
export interface Send {
  readonly at: number;
  readonly incidentId: string | null;
  /** The round whose maximum it counts towards. Null if it counts towards none. */
  readonly round: number | null;
  readonly reminder: boolean;
  readonly records: readonly string[];
  /** Those of `records` that reached nobody. */
  readonly failed: readonly string[];
}

/** What throttles and acknowledgements need to know of one route. */
export interface RouteState {
  /** Whether a message of the open incident has been delivered. */
  readonly ackable: boolean;
  readonly ack: { at: number; until: number | null; by: string } | null;
  /** When the latest delivered message was created. A throttle counts from then. */
  readonly deliveredAt: number | null;
  /** The latest few. */
  readonly sends: readonly Send[];
  // No decision reads these three. The API shows them.
  readonly lastExecution: Execution | null;
  readonly lastSuccessfulExecution: Execution | null;
  readonly lastThrottle: { at: number; reason: string } | null;
}

export const REGULAR = '';
export const holdSubject = (runId: string, task: string) => `hold:${runId}:${task}`;
export const isHold = (subject: string) => subject.startsWith('hold:');
export const isBackfill = (subject: string) => subject.startsWith('backfill:');
export const subjectOf = (run: RunFacts) => (run.trigger === 'BACKFILL' ? `backfill:${run.backfillId ?? ''}` : REGULAR);

export const newAlertState = (ruleId: string, subject: string): AlertState => ({
  ruleId,
  subject,
  wakeAt: null,
  incident: null,
  routes: {},
  streak: [],
  openings: [],
  reported: [],
  wait: null,
  passedOver: null,
});

const IDLE: RouteState = {
  ackable: false,
  ack: null,
  deliveredAt: null,
  sends: [],
  lastExecution: null,
  lastSuccessfulExecution: null,
  lastThrottle: null,
};
const NOT_STARTED: RouteProgress = {
  round: 0,
  sent: 0,
  lastAt: null,
  heldBy: null,
  lost: 0,
  retryAt: null,
  inhibition: null,
};

export const routeStateOf = (alertState: AlertState | undefined, route: string) => alertState?.routes[route] ?? IDLE;
export const progressOf = (incident: Incident, route: string) => incident.progress[route] ?? NOT_STARTED;

export function setRouteState(alertState: AlertState, route: string, change: Partial<RouteState>) {
  alertState.routes[route] = { ...routeStateOf(alertState, route), ...change };
}

export function setProgress(incident: Incident, route: string, change: Partial<RouteProgress>) {
  incident.progress[route] = { ...progressOf(incident, route), ...change };
}

export const isLost = ({ records, failed }: Send) => failed.length === records.length;

/** The acknowledgement that is in force. */
export const ackOf = ({ ack }: RouteState, now: number) =>
  ack && (ack.until === null || now < ack.until) ? ack : null;

export function ackStateOf(state: RouteState, now: number): AckState {
  if (ackOf(state, now)) return 'ACKED';
  return state.ackable ? 'ACKABLE' : 'AWAITS_SUCCESSFUL_EXECUTION';
}

/** Whether a successful run could change it. If none of a job's states is unsettled, its successes need no decision. */
export const isUnsettled = ({ incident, streak, reported, wait, passedOver }: AlertState) =>
  incident !== null || streak.length > 0 || reported.length > 0 || wait !== null || passedOver !== null;

/**
 * The state that the API shows for a rule and job: the regular one, unless only a backfill or hold has an open
 * incident.
 */
export function mainAlertState(alertStates: readonly AlertState[], ruleId: string): AlertState | undefined {
  const own = alertStates.filter((alertState) => alertState.ruleId === ruleId);
  const regular = own.find((alertState) => alertState.subject === REGULAR);
  return regular?.incident ? regular : (own.findLast((alertState) => alertState.incident) ?? regular);
}
