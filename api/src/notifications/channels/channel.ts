import type { RecordKind } from '@belfry/db';
import type { z } from 'zod';
import type { Network } from '../../outbound/network';
import type { Facts } from '../messages/facts';
import type { Message } from '../messages/render';

/** What `send` is given to deliver. */
export interface OutgoingMessage {
  /** The same on every try. */
  id: string;
  kind: RecordKind;
  failure: boolean;
  incidentId: string | null;
  facts: Facts;
  message: Message;
  /** Addresses or a number to use instead of the channel's own. */
  recipients: string[] | null;
}

/** What one try is given. */
export interface SendContext {
  now: number;
  network: Network;
  signal: AbortSignal;
}

/** At most `count` requests in any `perMs`. */
export interface Rate {
  count: number;
  perMs: number;
}

/** How a try failed. Any other error is taken for a fault of the network, and is tried again. */
export class Undelivered extends Error {
  constructor(
    message: string,
    readonly advice: {
      permanent?: boolean;
      /** The service says that this URL will never work again. */
      gone?: boolean;
      /** Send nothing to this address for so long. */
      holdMs?: number;
      /** Some recipients got it, and only these others are worth another try. */
      remaining?: string[];
    } = {},
  ) {
    super(message);
  }
}

/** What a service may add when it accepts a message. */
export interface Receipt {
  holdMs?: number;
  /** Something that people should know, such as a recipient that was refused. */
  note?: string;
}

/** What sets a type of channel apart. Code outside this folder asks `can`, and never names a type. */
export interface Abilities {
  /** Takes any number of messages, as a program does. Other channels get a digest during a storm. */
  takesEveryMessage?: boolean;
  /** Is an archive, so actions send it every failure and no reminders, unless they set `everyFailure` themselves. */
  archivesFailures?: boolean;
  /**
   * Keeps an alert open under the key `incidentId`. It is sent an ACKNOWLEDGEMENT when someone acknowledges, and always a
   * RECOVERY at the end. Both use the config that opened the alert.
   */
  keepsAlertsOpen?: boolean;
}

interface ChannelDefinition<Config> {
  config: z.ZodType<Config>;
  /** The settings to mask in errors, besides `url`. */
  secrets?: string[];
  /** Identifies where its messages arrive. Channels with the same address share a rate, and hear of an event once. */
  address(config: Config): string;
  /** For a channel that has a list of them. */
  recipients?(config: Config): string[];
  /** A second key, after its type's, by which it picks its text from a rule's JSON message. */
  scheme?(config: Config): string;
  rates?: Rate[];
  /** How many tries one server may have under way to one address. Default: 1, which keeps a chat in order. */
  atOnce?: number;
  abilities?: Abilities;
  /** Resolves once the service has accepted the message. */
  send(config: Config, outgoing: OutgoingMessage, context: SendContext): Promise<Receipt | undefined>;
}

export type ChannelDriver = ChannelDefinition<unknown>;

/** Its functions are only ever called with what its own `config` has parsed. */
export const defineChannel = <Config>(
  definition: ChannelDefinition<NoInfer<Config>> & { config: z.ZodType<Config> },
): ChannelDriver => definition;
