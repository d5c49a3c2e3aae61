import type { Actor, incidentEntries, notificationRules, RecordKind, RecordStatus, silences } from '@belfry/db';
import type { Notice } from '../../engine/types';
import type { EventData } from '../../events/types';
import type { RunOrder } from '../../runs/health';
import type { Delivered, Destination, Destinations, Drop } from '../delivery/types';
import type { AlertState, Incident } from './alert-state';
import type { Cause, Fault, RunFacts, Wait } from './cause';

export type Rule = Omit<
  typeof notificationRules.$inferSelect,
  'workspaceId' | 'checkedAt' | 'checkAt' | 'version' | 'createdAt' | 'updatedAt'
>;
/** What says when a run is late or has waited too long. */
export type RuleLimits = Pick<
  Rule,
  'id' | 'jobId' | 'type' | 'enabled' | 'dueBy' | 'warnEarly' | 'longerThan' | 'waitingFor'
>;
export type Silence = Pick<typeof silences.$inferSelect, 'jobs' | 'tags' | 'startsAt' | 'endsAt' | 'hold' | 'comment'>;
export type ExecutionMode = 'EXECUTE' | 'FORCE_EXECUTE' | 'SIMULATE' | 'FORCE_SIMULATE' | 'SKIP';

export interface JobFacts {
  id: string;
  name: string;
  tags: string[];
  owner: string | null;
  executor: Actor;
  updatedBy: Actor;
  schedule: string | null;
  continuous: boolean;
}

/** Everything that a decision about one job may read, apart from the job's own alert states. */
export interface DecisionContext {
  now: number;
  job: JobFacts;
  /** The rules that cover the job, including those that are switched off. */
  rules: readonly Rule[];
  /** The silences that cover the job, including recent and future ones. */
  silences: readonly Silence[];
  destinations: Destinations;
  /** The jobs that this one waits for, directly or not. */
  upstream(): { name: string; alertStates: readonly AlertState[] }[];
  /** Each id must sort after the last, since records are delivered in the order of their ids. */
  newId(): string;
}

export interface RunOccurrence {
  type: 'run';
  run: RunFacts;
  notices: Notice[];
  /** The run is a child whose failure will fail its parent. */
  failsParent?: boolean;
  /** The run ended because its job's `overlap` skipped or replaced it. */
  passedOver?: boolean;
  /** For a backfill's run that was repaired: whether that leaves none of the backfill's runs failed. */
  mendsBackfill?: boolean;
  /** Where the failure of a `job` task began, if its notice does not say. */
  origin?: Fault & { job: string; error: string | null };
}

export interface LateOccurrence {
  type: 'late';
  /** The rules whose limit it has passed. */
  ruleIds: string[];
  why: 'deadline' | 'forecast' | 'duration';
  run: RunFacts | null;
  order: RunOrder;
  detail: string;
}

export interface JobOccurrence<O extends Occurrence = Occurrence> {
  jobId: string;
  occurrence: O;
}

export interface Acknowledgement {
  type: 'acknowledged';
  ruleId: string;
  /** Null for every open incident of the rule and job. */
  subject: string | null;
  /** Null for all but the `everyFailure` ones. */
  actions: string[] | null;
  duration: number | null;
  by: string;
}

export interface Trial {
  type: 'manual';
  ruleId: string;
  /** By action. */
  modes: Map<string, ExecutionMode>;
  run: RunFacts | null;
  fault: (Fault & { error: string | null }) | null;
  by: string;
}

export type Occurrence =
  | RunOccurrence
  | LateOccurrence
  | Acknowledgement
  | Trial
  | ({ type: 'job' } & Pick<EventData['job'], 'change' | 'script' | 'owner' | 'by'>)
  /** The job's longest wait, as just seen. */
  | { type: 'waiting'; wait: Wait | null }
  /** A continuous job's run has lasted a minute. */
  | { type: 'stayedUp'; run: RunFacts }
  /** Some of the job's alert states have reached their `wakeAt`. */
  | { type: 'due' }
  | { type: 'closed'; ruleId: string; subject: string; by: string; reason: string | null }
  /** The rule no longer applies to the job, or, with no rule, the job is gone. */
  | { type: 'retired'; ruleId: string | null; reason: string }
  | { type: 'delivered'; record: Delivered };

/** What an occurrence means to one rule. */
export type Match =
  | { type: 'fire'; subject: string; cause: Cause; order?: RunOrder }
  | { type: 'exclude'; cause: Cause; reason: string }
  /** With `run`, only an incident about that run or an earlier one recovers, unless `mends` says whether it does. */
  | { type: 'recover'; subject: string; happened: string; run?: RunFacts; mends?: boolean };

/** A destination, or the name of one that does not exist. */
export type RouteTarget = Destination | { name: string; unreachable: string; address?: undefined };

export interface Verdict {
  status: RecordStatus;
  reason: string | null;
}

/** What becomes one record. */
export interface Decision extends Verdict {
  id: string;
  kind: RecordKind;
  rule: Rule;
  action: string;
  target: RouteTarget;
  /** Set if another message about the event reaches some of the channel's recipients: the mailboxes that are left. */
  only?: string[];
  cause: Cause;
  incident: Pick<Incident, 'id' | 'failureCount' | 'flapping'> | null;
  manual: boolean;
}

/** A line in an incident's timeline. */
export interface TimelineEntry extends Pick<typeof incidentEntries.$inferSelect, 'kind' | 'text' | 'runId' | 'by'> {
  rule: Rule;
  subject: string;
  incident: Incident;
}

export interface DecisionResult {
  /** All of the job's alert states. One that did not change is the same object as before. */
  alertStates: readonly AlertState[];
  decisions: Decision[];
  entries: TimelineEntry[];
  drops: Drop[];
}
