import { Webhook } from 'standardwebhooks';
import { jsonBytes } from '../messages/fit';
import { defineChannel, type OutgoingMessage } from './channel';
import { configOf, httpUrl, line, urlAddress } from './config';
import { call, refusal } from './http';

const SECRET_HINT = 'Give whsec_ and then 24 to 64 random bytes in base64, as from "openssl rand -base64 32".';

const secret = line(SECRET_HINT, /^(whsec_)?([A-Za-z0-9+/]{4}){8,21}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/);

/** What programs are told of an event. */
export const payloadOf = ({ facts, message, kind, incidentId }: OutgoingMessage) => ({
  type: facts.type.toLowerCase(),
  timestamp: new Date(facts.alarmTime).toISOString(),
  data: {
    workspace: facts.workspace,
    job: facts.job,
    runId: facts.runId ?? null,
    state: facts.state ?? null,
    failedTask: facts.failedTask ?? null,
    message: message.render({ limit: 16_000, size: jsonBytes }),
    url: facts.url,
    kind: kind.toLowerCase(),
    incidentId,
    acknowledgeUrl: facts.acknowledgeUrl ?? null,
  },
});

export const signWebhook = (key: string, id: string, now: number, body: string) =>
  new Webhook(key).sign(id, new Date(now), body);

export const webhook = defineChannel({
  config: configOf({ url: httpUrl, secret: secret.optional() }),
  secrets: ['secret'],
  address: urlAddress,
  scheme: ({ url }) => new URL(url).protocol.slice(0, -1),
  atOnce: 64,
  abilities: { takesEveryMessage: true },
  async send(config, outgoing, context) {
    const body = JSON.stringify(payloadOf(outgoing));
    const headers = {
      'webhook-id': outgoing.id,
      'webhook-timestamp': String(Math.floor(context.now / 1000)),
      ...(config.secret && { 'webhook-signature': signWebhook(config.secret, outgoing.id, context.now, body) }),
    };
    const reply = await call(context, config.url, body, { headers });
    // Standard Webhooks retries every answer but 410.
    const gone = reply.status === 410;
    if (!reply.ok) throw refusal(reply, { permanent: gone, gone });
  },
});
