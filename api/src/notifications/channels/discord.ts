import { z } from 'zod';
import { escapeMarkdown } from '../messages/escape';
import { defineChannel } from './channel';
import { configOf, httpUrl, urlAddress } from './config';
import { call, expectOk, read, refusal } from './http';

const UNKNOWN_WEBHOOK = 10015;
const failure = z.object({ code: z.number().optional(), retry_after: z.number().default(0) });

export const discord = defineChannel({
  config: configOf({ url: httpUrl }),
  address: urlAddress,
  async send(config, { message }, context) {
    const url = new URL(config.url);
    // Without it, Discord answers before it has saved the message.
    url.searchParams.set('wait', 'true');
    const content = message.render({ limit: 2000, escape: escapeMarkdown });
    const reply = await call(context, url, { content, allowed_mentions: { parse: [] } });
    if (!reply.ok) {
      const said = read(reply, failure);
      throw refusal(reply, { gone: said?.code === UNKNOWN_WEBHOOK, holdMs: said && said.retry_after * 1000 });
    }
    expectOk(reply);
    const spent = reply.header('x-ratelimit-remaining') === '0';
    return spent ? { holdMs: Number(reply.header('x-ratelimit-reset-after')) * 1000 } : undefined;
  },
});
