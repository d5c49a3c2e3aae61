import type { ChannelType, ContactProtocol, RecordKind, records, SendOn } from '@belfry/db';
import type { Facts } from '../messages/facts';
import type { Template } from '../messages/template';

/** One place that a message can go: a channel, or a member by one protocol. Plain data, which may be stored. */
export interface Destination {
  /** For people to read: a channel, or a member by some protocol. */
  name: string;
  /** Equal for all destinations that lead to the same place. */
  address: string;
  /** For a channel with a list of recipients, the address of each. */
  mailboxes?: string[] | null;
  medium: ChannelType | 'INBOX';
  /** ALL for a member. */
  sendOn: SendOn;
  /** For a member, the channel that carries the message, if one does. */
  channelId: string | null;
  scheme: string | null;
  userId: string | null;
  recipient: string | null;
  /** Why nothing can be sent there, as a sentence. */
  unreachable: string | null;
}

export interface Person {
  userId: string;
  /** In lower case. */
  email: string;
  /** Whether they are an admin of the workspace. */
  admin: boolean;
  reach: Record<ContactProtocol, Destination>;
}

/** What a decision needs to know of one workspace. */
export interface Destinations {
  defaultThrottle: number;
  /** By name. */
  channels: Map<string, Destination>;
  /** By name. */
  topics: Map<string, Destination[]>;
  /** By address, in lower case. */
  members: Map<string, Person>;
  /** The instance's administrators, whether or not they are members. */
  administrators: Person[];
}

export type RecordRow = typeof records.$inferSelect;

export interface NewRecord
  extends Pick<RecordRow, 'createdAt' | 'type' | 'outcome' | 'status' | 'ruleName' | 'actionName' | 'jobName'>,
    Partial<Pick<RecordRow, 'id' | 'reason' | 'manual' | 'ruleId' | 'jobId' | 'runId' | 'incidentId'>> {
  /**
   * Default: ALERT. At a channel that `keepsAlertsOpen`, ACKNOWLEDGEMENT and RECOVERY apply to the alert with the key
   * `incidentId`.
   */
  kind?: RecordKind;
  /** Only a name, such as a topic's, if nothing is sent and no single destination is meant. */
  destination: Destination | string;
  /** Those of the destination's `mailboxes` to send to, if not all. */
  only?: string[];
  /** Needed for PENDING and SIMULATED. They are masked and shortened on the way in. */
  facts?: Facts;
  template?: Template | null;
}

/** Withdraws the reminders of an incident that have not been delivered. */
export interface Drop {
  incidentId: string;
  /** Default: those of every action. */
  actionNames?: string[];
  status: 'ACKED' | 'SUPPRESSED';
  reason: string;
}

/** A record that a service has accepted, or that was given up or withdrawn. */
export interface Delivered
  extends Pick<
    RecordRow,
    'id' | 'kind' | 'createdAt' | 'manual' | 'ruleId' | 'actionName' | 'jobId' | 'incidentId' | 'address' | 'reason'
  > {
  /** WITHDRAWN: its rule stopped sending it. */
  status: 'SENT' | 'FAILED' | 'WITHDRAWN';
  /** It failed, but not for all of its recipients. */
  partly?: boolean;
  at: number;
}
