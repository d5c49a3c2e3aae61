import { z } from 'zod';
import { escapeXml } from '../messages/escape';
import { defineChannel, type SendContext } from './channel';
import { configOf, httpUrl, line, phoneNumber, recipientAddress } from './config';
import { basicAuth, call, expectOk, read, refusal } from './http';

const QUEUE_FULL = 21611;
const MESSAGING_SERVICE = /^MG\w{32}$/;
const SENDER_HINT = 'Give a Twilio number, such as +14155550100, or the SID of a messaging service.';

const account = {
  url: httpUrl.default('https://api.twilio.com'),
  accountSid: line("Give the account's SID, which starts with AC.", /^AC\w+$/),
  authToken: line("Give the account's auth token."),
  to: phoneNumber,
};

async function create(
  { url, accountSid, authToken }: { url: string; accountSid: string; authToken: string },
  resource: string,
  fields: Record<string, string>,
  context: SendContext,
): Promise<undefined> {
  const address = new URL(`/2010-04-01/Accounts/${accountSid}/${resource}.json`, url);
  const headers = { authorization: basicAuth(accountSid, authToken) };
  const reply = await call(context, address, new URLSearchParams(fields), { headers });
  const full = read(reply, z.object({ code: z.number() }))?.code === QUEUE_FULL;
  if (full) throw refusal(reply, { permanent: false });
  return expectOk(reply);
}

export const sms = defineChannel({
  config: configOf({ ...account, from: z.union([phoneNumber, line(SENDER_HINT, MESSAGING_SERVICE)], SENDER_HINT) }),
  secrets: ['authToken'],
  address: ({ to }) => recipientAddress('SMS', [to]),
  send(config, { message, recipients }, context) {
    const sender = MESSAGING_SERVICE.test(config.from) ? 'MessagingServiceSid' : 'From';
    const Body = message.render({ limit: 1600 }, 'brief');
    return create(config, 'Messages', { To: recipients?.[0] ?? config.to, [sender]: config.from, Body }, context);
  },
});

const twiml = (text: string) => `<Response><Say loop="2">${escapeXml(text)}</Say></Response>`;

export const phone = defineChannel({
  config: configOf({ ...account, from: phoneNumber }),
  secrets: ['authToken'],
  address: ({ to }) => recipientAddress('PHONE', [to]),
  send(config, { message, recipients }, context) {
    const text = message.render({ limit: 4000 - twiml('').length, size: (text) => escapeXml(text).length }, 'spoken');
    return create(
      config,
      'Calls',
      { To: recipients?.[0] ?? config.to, From: config.from, Twiml: twiml(text) },
      context,
    );
  },
});
