import { type ChannelType, channelType } from '@belfry/db';
import type { Abilities, ChannelDriver } from './channel';
import { dingTalk } from './dingtalk';
import { discord } from './discord';
import { email } from './email';
import { feishu } from './feishu';
import { pagerDuty } from './pagerduty';
import { searchIndex } from './search-index';
import { slack } from './slack';
import { teams } from './teams';
import { telegram } from './telegram';
import { phone, sms } from './twilio';
import { webhook } from './webhook';
import { weCom } from './wecom';

export const CHANNELS: Record<ChannelType, ChannelDriver> = {
  WEBHOOK: webhook,
  EMAIL: email,
  SLACK: slack,
  TEAMS: teams,
  DISCORD: discord,
  TELEGRAM: telegram,
  WECOM: weCom,
  DINGTALK: dingTalk,
  FEISHU: feishu,
  PAGERDUTY: pagerDuty,
  SMS: sms,
  PHONE: phone,
  INDEX: searchIndex,
};

/** The inbox is not a channel, but has abilities like one. */
const INBOX: Abilities = { takesEveryMessage: true };

export const can = (medium: ChannelType | 'INBOX' | null | undefined, ability: keyof Abilities): boolean =>
  (medium === 'INBOX' ? INBOX : medium ? CHANNELS[medium].abilities : undefined)?.[ability] ?? false;

/** For queries. */
export const typesThat = (ability: keyof Abilities) => channelType.enumValues.filter((type) => can(type, ability));
