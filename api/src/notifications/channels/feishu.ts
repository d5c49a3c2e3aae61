import { createHmac } from 'node:crypto';
import { disarm } from '../messages/escape';
import { jsonBytes } from '../messages/fit';
import { defineChannel } from './channel';
import { configOf, httpUrl, line, urlAddress } from './config';
import { call, type ErrorCodes, expectCodeZero, refusal } from './http';

const CODES: ErrorCodes = {
  field: 'code',
  // The token, the signature, the sender's address, the keyword and the body.
  permanent: [19001, 19021, 19022, 19024, 9499],
  holdMs: { 11232: 1000 },
};

/** The secret is part of the key, and the signed text is empty. */
export const signFeishu = (secret: string, seconds: string) =>
  createHmac('sha256', `${seconds}\n${secret}`).digest('base64');

export const feishu = defineChannel({
  config: configOf({ url: httpUrl, secret: line("Give the bot's signing secret.").optional() }),
  secrets: ['secret'],
  address: urlAddress,
  rates: [
    { count: 5, perMs: 1000 },
    { count: 100, perMs: 60_000 },
  ],
  async send({ url, secret }, { message }, context) {
    const timestamp = String(Math.floor(context.now / 1000));
    const signature = secret && { timestamp, sign: signFeishu(secret, timestamp) };
    const text = message.render({ limit: 19_000, size: jsonBytes, escape: disarm });
    const reply = await call(context, url, { ...signature, msg_type: 'text', content: { text } });
    // It has the code 9499, as a bad body does.
    if (/too many request/i.test(reply.text)) throw refusal(reply, { permanent: false, holdMs: 1000 });
    return expectCodeZero(reply, CODES);
  },
});
