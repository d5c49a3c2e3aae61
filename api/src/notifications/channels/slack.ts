import { z } from 'zod';
import { escapeSlack } from '../messages/escape';
import { defineChannel } from './channel';
import { configOf, httpUrl, urlAddress } from './config';
import { call, expectOk, read, refusal } from './http';

/** What the Web API answers, with status 200, if one of its URLs is given in place of a webhook's. */
const webApiError = z.object({ ok: z.literal(false) });

export const slack = defineChannel({
  config: configOf({ url: httpUrl }),
  address: urlAddress,
  rates: [{ count: 1, perMs: 1000 }],
  async send({ url }, { message }, context) {
    const text = message.render({ limit: 4000, escape: escapeSlack, escapesLinks: true });
    const reply = await call(context, url, { text, mrkdwn: false });
    if (read(reply, webApiError)) throw refusal(reply);
    return expectOk(reply);
  },
});
