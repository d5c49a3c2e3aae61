import { disarm } from '../messages/escape';
import { utf8Bytes } from '../messages/fit';
import { defineChannel } from './channel';
import { configOf, httpUrl, urlAddress } from './config';
import { call, type ErrorCodes, expectCodeZero } from './http';

const CODES: ErrorCodes = {
  field: 'errcode',
  // A wrong key, a disabled robot, and a text that is too long or empty.
  permanent: [93000, 93004, 40058, 44004],
  holdMs: { 45009: 60_000 },
};

export const weCom = defineChannel({
  config: configOf({ url: httpUrl }),
  address: urlAddress,
  rates: [{ count: 20, perMs: 60_000 }],
  async send({ url }, { message }, context) {
    const content = message.render({ limit: 2048, size: utf8Bytes, escape: disarm });
    return expectCodeZero(await call(context, url, { msgtype: 'text', text: { content } }), CODES);
  },
});
