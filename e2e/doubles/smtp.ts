import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { arrivals } from './double';

export interface ReceivedMail {
  /** The recipients that the server accepted. */
  to: string[];
  from: string;
  /** The name that the client gave in EHLO. */
  client: string;
  subject: string;
  text: string;
  messageId: string;
  headers: Map<string, unknown>;
}

const LOGIN = { user: 'belfry@example.com', pass: 'smtp pass/7c1e' };

/** A real SMTP server on loopback, which asks for a login. With `tls` it offers STARTTLS, or speaks TLS from the start. */
export async function smtpServer(tls?: { pem: string; implicit: boolean }) {
  const logins: { secure: boolean }[] = [];
  const mails = arrivals<ReceivedMail>();
  const refusals = new Map<string, number>();
  const refusal = (responseCode: number, message: string) => Object.assign(new Error(message), { responseCode });
  const server = new SMTPServer({
    ...(tls
      ? { secure: tls.implicit, key: readFileSync(tls.pem), cert: readFileSync(tls.pem) }
      : { disabledCommands: ['STARTTLS'] }),
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 100,
    onAuth({ username, password }, { secure }, done) {
      logins.push({ secure });
      if (username === LOGIN.user && password === LOGIN.pass) done(null, { user: username });
      else done(refusal(535, 'Authentication failed'));
    },
    onRcptTo({ address }, _session, done) {
      const code = refusals.get(address);
      done(code ? refusal(code, code < 500 ? 'Try again later' : 'No such mailbox') : undefined);
    },
    onData(stream, { envelope, hostNameAppearsAs: client }, done) {
      const to = envelope.rcptTo.map(({ address }) => address);
      const from = envelope.mailFrom ? envelope.mailFrom.address : '';
      simpleParser(stream).then(({ subject = '', text = '', messageId = '', headers }) => {
        mails.add({ to, from, client, subject, text, messageId, headers });
        done();
      }, done);
    },
  });
  // A client that is killed resets its connection.
  server.on('error', () => {});
  const listener = server.listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address() as AddressInfo;
  const url = `${tls?.implicit ? 'smtps' : 'smtp'}://${encodeURIComponent(LOGIN.user)}:${encodeURIComponent(LOGIN.pass)}@127.0.0.1:${port}`;
  return {
    url,
    type: 'EMAIL',
    config: { url, from: 'belfry@example.com', to: ['oncall@example.com'] },
    logins,
    messages: mails.items,
    untilMessages: mails.until,
    /** The reply code for each address that it should refuse. */
    refusals,
    close: () => new Promise<void>((resolve) => server.close(resolve)),
  };
}
