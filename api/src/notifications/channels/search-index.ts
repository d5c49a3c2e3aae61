import type { z } from 'zod';
import { defineChannel } from './channel';
import { configOf, httpUrl, line } from './config';
import { call, expectOk } from './http';
import { payloadOf } from './webhook';

const config = configOf({
  url: httpUrl,
  index: line('Give an index name in lower case, such as belfry-alerts.', /^[a-z0-9][a-z0-9._+-]{0,254}$/).optional(),
  apiKey: line('Give the encoded API key.', /^[!-~]+$/).optional(),
});

/** Without `index`, a URL that has a path is the index's own. */
function indexUrl({ url, index }: z.infer<typeof config>, rest = '') {
  const address = new URL(url);
  const path = address.pathname.replace(/\/$/, '');
  address.pathname = (index ? `${path}/${encodeURIComponent(index)}` : path || '/belfry') + rest;
  return address.href;
}

/** Elasticsearch or OpenSearch. Putting a document under the record's id makes a second try harmless. */
export const searchIndex = defineChannel({
  config,
  secrets: ['apiKey'],
  address: indexUrl,
  atOnce: 16,
  abilities: { takesEveryMessage: true, archivesFailures: true },
  async send(config, outgoing, context) {
    const { type, timestamp, data } = payloadOf(outgoing);
    const headers = config.apiKey ? { authorization: `ApiKey ${config.apiKey}` } : undefined;
    const document = { '@timestamp': timestamp, type, ...data };
    return expectOk(
      await call(context, indexUrl(config, `/_doc/${outgoing.id}`), document, { method: 'PUT', headers }),
    );
  },
});
