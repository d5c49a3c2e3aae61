import type { ChannelType } from '@belfry/db';
import { v7 } from 'uuid';
import type { OutboundApp } from '../../outbound/feature';
import { instanceMailServer } from '../../outbound/mail';
import { networkErrorText, RefusedAddress } from '../../outbound/network';
import type { Runtime } from '../../runtime/runtime';
import type { WorkspaceFacts } from '../../workspaces/access/access';
import { createMask } from '../../workspaces/secrets/masking';
import { CHANNELS } from '../channels/catalogue';
import { type OutgoingMessage, type Receipt, type SendContext, Undelivered } from '../channels/channel';
import { sendEmail } from '../channels/email';
import { clip, fit } from '../messages/fit';
import { printable, whole } from '../messages/render';
import { TRY_TIMEOUT } from './retry';

/** A channel's type and parsed config, or with no config, the instance's mail server. */
export interface Transport {
  type: ChannelType;
  config?: unknown;
}

export type TryResult = ({ sent: true } & Receipt) | ({ sent: false; note: string } & Undelivered['advice']);

const LONGEST_NOTE = 300;
const SHORTEST_SECRET = 8;

/** A service can quote the path or key that it was sent, and an error the URL. */
function secretsOf(type: ChannelType, config: object): string[] {
  const keys = ['url', ...(CHANNELS[type].secrets ?? [])];
  const values = Object.entries(config).flatMap(([key, value]) => (keys.includes(key) ? String(value) : []));
  const pieces = values.flatMap((value) => {
    const url = URL.parse(value);
    return url ? [url.pathname, ...url.pathname.split(/[/:]/), ...url.searchParams.values()] : [];
  });
  return [...values, ...pieces.filter((piece) => piece.length >= SHORTEST_SECRET)];
}

/** One try at one message. It never throws, and its note is safe to store and to log. */
export async function attempt(
  app: Pick<OutboundApp, 'clock' | 'outbound' | 'settings'>,
  workspace: Pick<WorkspaceFacts, 'trusted'>,
  transport: Transport,
  outgoing: OutgoingMessage,
): Promise<TryResult> {
  const timeout = new AbortController();
  const now = app.clock.now();
  const cancel = app.clock.at(now + TRY_TIMEOUT, () => timeout.abort());
  const context: SendContext = { now, signal: timeout.signal, network: app.outbound(workspace.trusted) };
  const safe = async (text: string) => {
    const { mask } = await createMask([
      ...secretsOf(transport.type, transport.config ?? { url: app.settings.smtpUrl }),
      outgoing.facts.acknowledgeUrl ?? '',
    ]);
    return clip(printable(mask(text)).replace(/\s+/g, ' '), LONGEST_NOTE);
  };

  function send() {
    if (transport.config) return CHANNELS[transport.type].send(transport.config, outgoing, context);
    const server = instanceMailServer(app.settings);
    if (!server) throw new Undelivered('The instance has no mail server.', { permanent: true });
    return sendEmail(server, outgoing.recipients ?? [], outgoing, context);
  }

  try {
    const receipt = await send();
    return { ...receipt, sent: true, note: receipt?.note && (await safe(receipt.note)) };
  } catch (error) {
    if (timeout.signal.aborted)
      return { sent: false, note: `There was no answer within ${TRY_TIMEOUT / 1000} seconds.` };
    const advice = error instanceof Undelivered ? error.advice : { permanent: error instanceof RefusedAddress };
    return { ...advice, sent: false, note: await safe(networkErrorText(error)) };
  } finally {
    cancel();
  }
}

/** A message that no rule sent, such as a test or a confirmation code. */
export function notice(
  app: Pick<Runtime, 'clock' | 'settings'>,
  workspace: WorkspaceFacts,
  subject: string,
  text: string,
): OutgoingMessage {
  const url = `${app.settings.url}/channels?w=${workspace.slug}`;
  return {
    id: v7(),
    kind: 'ALERT',
    failure: false,
    incidentId: null,
    recipients: null,
    facts: {
      workspace: workspace.slug,
      job: 'test',
      type: 'SUCCESS',
      happened: subject,
      url,
      alarmTime: app.clock.now(),
    },
    message: { subject, render: (format) => fit([whole(text)], format) },
  };
}
