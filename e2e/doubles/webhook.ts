import { createHmac, randomBytes } from 'node:crypto';
import { type DoubleOptions, jsonOf, startDouble } from './double';

export interface WebhookMessage {
  id: string;
  type: string;
  timestamp: string;
  data: {
    workspace: string;
    job: string;
    runId: string | null;
    state: string | null;
    failedTask: string | null;
    message: string;
    url: string;
    kind: string;
    incidentId: string | null;
    acknowledgeUrl: string | null;
  };
}

/** A Standard Webhooks receiver. It checks a signature's age only if it is given the server's clock. */
export async function webhookDouble({ key = randomBytes(24), ...options }: DoubleOptions & { key?: Buffer } = {}) {
  const double = await startDouble<WebhookMessage>((request, accept) => {
    const { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signatures } = request.headers;
    const expected = createHmac('sha256', key).update(`${id}.${timestamp}.${request.body}`).digest('base64');
    if (!String(signatures).split(' ').includes(`v1,${expected}`)) return { status: 401, body: 'bad signature' };
    if (options.now && Math.abs(Number(timestamp) - request.at / 1000) > 300) return { status: 401, body: 'too old' };
    if (Buffer.byteLength(request.body) > 20_000) return { status: 413 };
    const body = jsonOf(request);
    if (request.method !== 'POST' || String(id).includes('.') || !body.type || !body.data) return { status: 400 };
    accept({ id, ...body });
    return { status: 204 };
  }, options);
  const config = { url: `${double.origin}/hooks/url-token-4f9a1c`, secret: `whsec_${key.toString('base64')}` };
  return { ...double, type: 'WEBHOOK', config };
}
