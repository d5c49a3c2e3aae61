import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { instanceMailServer, type MailServer, mailServerAt, sendMail } from '../../../api/src/outbound/mail';
import { closedAtEnd } from '../../doubles/double';
import { smtpServer } from '../../doubles/smtp';
import { selfSigned } from '../../harness/certificate';
import { belfryProcess } from '../../harness/process';

const [known, unknown] = [selfSigned(), selfSigned()];
const belfry = await belfryProcess({ env: { NODE_EXTRA_CA_CERTS: known } });

async function sendTo(tls: Parameters<typeof smtpServer>[0]) {
  const [ws, smtp] = await Promise.all([belfry.workspace(), closedAtEnd(smtpServer(tls))]);
  const { testChannel } = await ws.gql(
    'mutation ($workspace: String!, $input: ChannelInput!) { testChannel(workspace: $workspace, input: $input) { sent reason } }',
    { input: { name: 'mail', type: smtp.type, config: smtp.config } },
  );
  return { ...testChannel, logins: smtp.logins, mails: smtp.messages.length };
}

test.each([
  ['STARTTLS', false],
  ['TLS from the start', true],
])('with %s, the login and the mail go encrypted, and only to a server that can be verified', async (_, implicit) => {
  expect(await sendTo({ pem: known, implicit })).toMatchObject({ sent: true, logins: [{ secure: true }], mails: 1 });
  expect(await sendTo({ pem: unknown, implicit })).toMatchObject({
    reason: expect.stringContaining('self-signed'),
    logins: [],
    mails: 0,
  });
});

test("on port 587, neither a channel's server nor the instance's gets the login without STARTTLS", async () => {
  const smtp = await closedAtEnd(smtpServer());
  const smtpUrl = smtp.url.replace(/\d+$/, '587');
  // Every connection leads to the double, whatever port it asks for.
  async function toDouble() {
    const socket = connect(Number(new URL(smtp.url).port), '127.0.0.1');
    await once(socket, 'connect');
    return socket;
  }
  const ofChannel = mailServerAt(smtpUrl, 'belfry@example.com', { connect: toDouble });
  const own = instanceMailServer({ smtpUrl, url: belfry.url }) as MailServer;
  const ofInstance = { ...own, transport: { ...own.transport, getSocket: ofChannel.transport.getSocket } };
  for (const server of [ofChannel, ofInstance])
    await expect(sendMail(server, { to: 'a@example.com', subject: 'Hi', text: 'Hi' })).rejects.toThrow('STARTTLS');
  expect(smtp.logins).toEqual([]);
});
