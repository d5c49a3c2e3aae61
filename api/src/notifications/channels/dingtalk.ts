import { createHmac } from 'node:crypto';
import { disarm } from '../messages/escape';
import { jsonBytes } from '../messages/fit';
import { defineChannel } from './channel';
import { configOf, httpUrl, line, urlAddress } from './config';
import { call, type ErrorCodes, expectCodeZero } from './http';

const CODES: ErrorCodes = {
  field: 'errcode',
  // The signature, the token, the robot, the group, the content and the size.
  permanent: [310000, 300005, 400101, 400102, 400013, 430101, 430102, 430103, 430104, 460101],
  // After the first two, the robot is blocked for ten minutes.
  holdMs: { 410100: 600_000, 130101: 600_000, 660026: 60_000 },
};

export const signDingTalk = (secret: string, now: number) =>
  createHmac('sha256', secret).update(`${now}\n${secret}`).digest('base64');

export const dingTalk = defineChannel({
  config: configOf({
    url: httpUrl,
    secret: line("Give the robot's signing secret, which starts with SEC.").optional(),
  }),
  secrets: ['secret'],
  address: urlAddress,
  rates: [{ count: 20, perMs: 60_000 }],
  async send(config, { id, message }, context) {
    const url = new URL(config.url);
    if (config.secret) {
      url.searchParams.set('timestamp', String(context.now));
      url.searchParams.set('sign', signDingTalk(config.secret, context.now));
    }
    const content = message.render({ limit: 19_000, size: jsonBytes, escape: disarm });
    return expectCodeZero(await call(context, url, { msgtype: 'text', text: { content }, msgUuid: id }), CODES);
  },
});
