import { defineChannel, type OutgoingMessage } from './channel';
import { configOf, httpUrl, line } from './config';
import { call, expectOk, refusal } from './http';

const HOLD_AFTER_429 = 30_000;

function eventOf({ kind, failure, facts, message }: OutgoingMessage) {
  if (kind === 'ACKNOWLEDGEMENT') return { event_action: 'acknowledge' };
  if (kind === 'RECOVERY') return { event_action: 'resolve' };
  return {
    event_action: 'trigger',
    payload: {
      summary: message.render({ limit: 1024 }, 'brief').replaceAll('\n', ' '),
      source: `${facts.workspace}/${facts.job}`,
      severity: failure ? 'critical' : 'info',
      timestamp: new Date(facts.alarmTime).toISOString(),
      custom_details: { message: message.render({ limit: 16_000 }) },
    },
    links: [{ href: facts.url, text: 'Open in Belfry' }],
  };
}

export const pagerDuty = defineChannel({
  config: configOf({
    url: httpUrl.default('https://events.pagerduty.com/v2/enqueue'),
    routingKey: line('Give the integration key, which has 32 characters.', /^\S{32}$/),
  }),
  secrets: ['routingKey'],
  address: ({ url, routingKey }) => `${url} ${routingKey}`,
  rates: [{ count: 120, perMs: 60_000 }],
  atOnce: 8,
  abilities: { takesEveryMessage: true, keepsAlertsOpen: true },
  async send({ url, routingKey }, outgoing, context) {
    const key = { routing_key: routingKey, dedup_key: outgoing.incidentId ?? outgoing.id };
    const reply = await call(context, url, { ...key, ...eventOf(outgoing) });
    if (reply.status === 429) throw refusal(reply, { holdMs: HOLD_AFTER_429 });
    return expectOk(reply);
  },
});
