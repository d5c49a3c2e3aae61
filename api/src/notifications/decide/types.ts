import type { Actor, incidentEntries, notificationRules, RecordKind, RecordStatus, silences } from '@belfry/db';
import type { Notice } from '../../engine/types';
import type { EventData, RunSnapshot } from '../../events/types';
import type { RunOrder } from '../../runs/health';
import type { Delivered, Destination, Destinations, Drop } from '../delivery/types';
import type { Incident, Track } from './track';

export type Rule = Omit<
  typeof notificationRules.$inferSelect,
  'workspaceId' | 'checkedAt' | 'checkAt' | 'version' | 'createdAt' | 'updatedAt'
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

export interface RunFacts
  extends Pick<
    RunSnapshot,
    'id' | 'trigger' | 'state' | 'reason' | 'scheduledFor' | 'countsUntil' | 'backfillId' | 'createdAt'
  > {
  startedBy?: Actor | null;
}

/** Everything that a decision about one job may look at, apart from the job's own tracks. */
export interface Situation {
  now: number;
  job: JobFacts;
  /** Those that cover the job, switched off or not. */
  rules: readonly Rule[];
  /** Those that cover the job, recent and coming ones included. */
  silences: readonly Silence[];
  destinations: Destinations;
  /** The jobs that this one waits for, directly or not. */
  upstream(): { name: string; tracks: readonly Track[] }[];
  /** Ids must rise, since they give the order of delivery. */
  newId(): string;
}

/** The task at fault, which may be in a child run. */
export interface Fault {
  runId: string | null;
  task: string;
  attempt: number | null;
}

export interface Wait {
  since: number;
  run: RunFacts;
  /** The task that waits, if the run itself has begun. */
  task: string | null;
}

export interface RunOccurrence {
  type: 'run';
  run: RunFacts;
  notices: Notice[];
  /** The run is a child whose failure will fail its parent. */
  failsParent?: boolean;
  /** The run ended because its job's `overlap` skipped or replaced it. */
  passedOver?: boolean;
  /** Where the failure of a `job` task began, if its notice does not say. */
  origin?: Fault & { job: string; error: string | null };
}

export interface LateOccurrence {
  type: 'late';
  /** The rules by which it is late. */
  ruleIds: string[];
  why: 'deadline' | 'forecast' | 'duration';
  run: RunFacts | null;
  order: RunOrder;
  detail: string;
}

export interface Item<O extends Occurrence = Occurrence> {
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
  /** Some of the job's tracks have reached their `wakeAt`. */
  | { type: 'due' }
  | { type: 'closed'; ruleId: string; subject: string; by: string; reason: string | null }
  /** The rule no longer applies to the job, or, with no rule, the job is gone. */
  | { type: 'retired'; ruleId: string | null; reason: string }
  | { type: 'delivered'; record: Delivered };

/** What a message is about. */
export interface Cause {
  /** Equal for all rules that speak of the same event. */
  key: string;
  /** Follows the job's name. */
  happened: string;
  run: RunFacts | null;
  fault?: Fault;
  error?: string | null;
  details?: string[];
  approvers?: string[];
  /** The owner to tell, where the event has changed it. */
  owner?: string | null;
}

/** What an occurrence means to one rule. */
export type Signal =
  | { type: 'fire'; subject: string; cause: Cause; order?: RunOrder }
  | { type: 'exclude'; cause: Cause; reason: string }
  /** With `run`, only an incident about that run or an earlier one recovers. */
  | { type: 'recover'; subject: string; happened: string; run?: RunFacts };

/** A destination, or the name of one that does not exist. */
export type Place = Destination | { name: string; unreachable: string; address?: undefined };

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
  place: Place;
  /** Those of its mailboxes that no other message of the event reaches, if that is not all. */
  only?: string[];
  cause: Cause;
  incident: Pick<Incident, 'id' | 'failureCount' | 'flapping'> | null;
  manual: boolean;
}

/** A line in an incident's timeline. */
export interface Entry extends Pick<typeof incidentEntries.$inferSelect, 'kind' | 'text' | 'runId' | 'by'> {
  rule: Rule;
  subject: string;
  incident: Incident;
}

export interface Decided {
  /** All of the job's. One that did not change is the same object as before. */
  tracks: readonly Track[];
  decisions: Decision[];
  entries: Entry[];
  drops: Drop[];
}
