import { channelType, contactProtocol, notificationType, sendOn } from '@belfry/db';
import { z } from 'zod';
import { formatDuration } from '../../definition/duration';
import { choice, duration, flag, json, listOf, name, section, text } from '../../definition/fields';

const whole = z.int32('Write a whole number, without quotes.');

const channel = section({
  name,
  type: choice(channelType.enumValues),
  sendOn: choice(sendOn.enumValues).default('ALL'),
  /** Left out, the stored settings stay. */
  config: json.optional(),
});

const topic = section({ name, channels: listOf(name) });

const action = section({
  name,
  channel: name.optional(),
  topic: name.optional(),
  owner: section({ protocols: listOf(choice(contactProtocol.enumValues)), cc: listOf(text).optional() }).optional(),
  throttle: duration.optional(),
  everyFailure: flag.optional(),
  escalateAfter: duration.optional(),
});

/**
 * As NotificationRuleInput, except that `scope` defaults from `job`. The values are checked by the server's
 * `checkRule`.
 */
const rule = section({
  name,
  type: choice(notificationType.enumValues),
  job: name.optional(),
  scope: choice(['ONE_JOB', 'ALL_JOBS']).optional(),
  enabled: flag.optional(),
  maxNotifications: whole.default(1),
  minIntervalMinutes: whole.optional(),
  throttle: duration.optional(),
  repeatAfter: duration.optional(),
  afterFailures: whole.optional(),
  dueBy: text.optional(),
  longerThan: duration.optional(),
  waitingFor: duration.optional(),
  warnEarly: flag.default(false),
  ignoreTimeouts: flag.default(false),
  ignoreOwn: flag.default(false),
  sendResolved: flag.default(false),
  message: section({ format: choice(['TEXT', 'JSON']).default('TEXT'), content: text }).optional(),
  actions: listOf(action),
});

export const RULE_FIELDS = `name type job { name } enabled maxNotifications minIntervalMinutes throttle repeatAfter
  afterFailures dueBy longerThan waitingFor warnEarly ignoreTimeouts ignoreOwn sendResolved message { format content }
  actions { name channel topic owner { protocols cc } throttle everyFailure escalateAfter }`;

/** A file of channels, topics and rules. `secrets` lists the names of the secrets that must be set. */
export const notificationsFile = section({
  channels: listOf(channel).optional(),
  topics: listOf(topic).optional(),
  rules: listOf(rule, 20_000).optional(),
  secrets: listOf(name).optional(),
});

export type Channel = z.infer<typeof channel>;
export type Topic = z.infer<typeof topic>;
export type Rule = z.infer<typeof rule>;

const DURATIONS = ['throttle', 'repeatAfter', 'longerThan', 'waitingFor', 'escalateAfter'];
const DEFAULTS: Record<string, unknown> = {
  maxNotifications: 1,
  warnEarly: false,
  ignoreTimeouts: false,
  ignoreOwn: false,
  sendResolved: false,
  sendOn: 'ALL',
  format: 'TEXT',
};

/** The form used in files and sent to the API: durations have their units, and nulls and defaults are left out. */
export const toFileForm = (item: object): Record<string, unknown> =>
  JSON.parse(
    JSON.stringify(item, (key, value) => {
      if (value === null || value === DEFAULTS[key] || (key === 'cc' && value?.length === 0)) return undefined;
      return DURATIONS.includes(key) && typeof value === 'number' ? formatDuration(value) : value;
    }),
  );

export const parseRule = (value: unknown): Rule => rule.parse(value);
