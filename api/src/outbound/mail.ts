import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { domainToASCII } from 'node:url';
import type { SMTPTransportOptions } from 'nodemailer';
import type { Settings } from '../runtime/settings';
import type { Network } from './network';

export interface Mail {
  to: string | string[];
  subject: string;
  text: string;
  /** The Message-ID. Keep it the same across retries, so that receivers can drop duplicates. */
  messageId?: string;
  /** The Message-ID of the thread, which mail programs group by. */
  references?: string;
  signal?: AbortSignal;
}

export interface MailServer {
  from: string;
  transport: SMTPTransportOptions;
}

const SEND_TIMEOUT = 10_000;

/**
 * The name to give in EHLO: the first with a dot of the public host, the machine's name and the sender's domain.
 * Without one, nodemailer says `[127.0.0.1]`, which relays such as Google's refuse.
 */
function ownName(publicUrl: string | undefined, from: string): string | undefined {
  const names = [
    publicUrl && new URL(publicUrl).hostname,
    hostname(),
    domainToASCII(/@([^@>\s]+)>?\s*$/.exec(from)?.[1] ?? ''),
  ];
  return names.find((name) => name?.includes('.') && !isIP(name));
}

/** The server of BELFRY_SMTP_URL, if there is one. */
export function instanceMailServer({ smtpUrl, smtpFrom, url }: Settings): MailServer | null {
  if (!smtpUrl) return null;
  const from = smtpFrom ?? `Belfry <belfry@${new URL(url).hostname}>`;
  const { port, searchParams } = new URL(smtpUrl);
  const name = searchParams.get('name') ?? ownName(url, from);
  return { from, transport: { url: smtpUrl, name, requireTLS: port === '587' } };
}

/**
 * A workspace's own server. Only the URL's host, port and login are used, since its query could set any nodemailer
 * option.
 */
export function mailServerAt(address: string, from: string, network: Network): MailServer {
  const url = new URL(address);
  const secure = url.protocol === 'smtps:' || url.port === '465';
  const port = Number(url.port) || (secure ? 465 : 587);
  return {
    from,
    transport: {
      name: ownName(network.publicUrl, from),
      host: url.hostname,
      port,
      secure,
      requireTLS: port === 587,
      auth: url.username
        ? { user: decodeURIComponent(url.username), pass: decodeURIComponent(url.password) }
        : undefined,
      getSocket: (_options, opened) =>
        void network.connect(url.hostname, port).then((connection) => opened(null, { connection }), opened),
    },
  };
}

/** Resolves if at least one recipient is accepted. With several recipients, check `rejectedErrors`. */
export async function sendMail({ from, transport }: MailServer, mail: Mail) {
  const { createTransport } = await import('nodemailer');
  return createTransport(transport).sendMail({
    ...mail,
    from,
    inReplyTo: mail.references,
    signal: mail.signal ?? AbortSignal.timeout(SEND_TIMEOUT),
    headers: { 'Auto-Submitted': 'auto-generated', 'X-Auto-Response-Suppress': 'All' },
    disableFileAccess: true,
    disableUrlAccess: true,
  });
}
