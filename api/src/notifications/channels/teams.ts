import { disarm } from '../messages/escape';
import { jsonBytes } from '../messages/fit';
import { defineChannel } from './channel';
import { configOf, httpUrl, urlAddress } from './config';
import { call, expectOk, isTemporary, refusal } from './http';

/** Half of the 28 KB that Teams takes, less the card itself, since it may count the text in UTF-16. */
const TEXT_BYTES = 12_000;
/** A connector answers 200 even when Teams has refused the message, and says so only in its body. */
const FAILED_BEHIND = /delivery failed|returned HTTP error/i;

export const teams = defineChannel({
  config: configOf({ url: httpUrl }),
  address: urlAddress,
  rates: [{ count: 25, perMs: 300_000 }],
  async send({ url }, { message, facts }, context) {
    // Unlike a TextBlock, a TextRun renders no markdown.
    const run = { type: 'TextRun', text: message.render({ limit: TEXT_BYTES, size: jsonBytes, escape: disarm }) };
    const button = (title: string, url?: string | null) => (url ? [{ type: 'Action.OpenUrl', title, url }] : []);
    const content = {
      type: 'AdaptiveCard',
      version: '1.2',
      body: [{ type: 'RichTextBlock', inlines: [run] }],
      actions: [...button('Open', facts.url), ...button('Acknowledge', facts.acknowledgeUrl)],
    };
    const attachments = [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }];
    const reply = await call(context, url, { type: 'message', attachments });
    if (reply.ok && FAILED_BEHIND.test(reply.text)) {
      const status = /HTTP error (\d{3})/i.exec(reply.text)?.[1];
      throw refusal(reply, { permanent: status !== undefined && !isTemporary(Number(status)) });
    }
    return expectOk(reply);
  },
});
