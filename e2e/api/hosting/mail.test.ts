import { expect, test, vi } from 'vitest';
import { instanceMailServer, sendMail } from '../../../api/src/outbound/mail';
import { closedAtEnd } from '../../doubles/double';
import { smtpServer } from '../../doubles/smtp';
import { testBelfry } from '../../harness/belfry';

vi.mock('node:os', async (original) => ({ ...(await original<object>()), hostname: () => '3f2c9a1b7d0e' }));

const smtp = await closedAtEnd(smtpServer());

test.each([
  ['https://belfry.example.com', '', 'belfry.example.com'],
  ['http://localhost:4000', '', 'example.org'],
  ['http://127.0.0.1:4000', '', 'example.org'],
  ['https://belfry.example.com', '?name=chosen.example.com', 'chosen.example.com'],
])('in a container at %s%s, Belfry greets its mail server as %s', async (url, query, name) => {
  const server = instanceMailServer({ url, smtpUrl: smtp.url + query, smtpFrom: 'Belfry <alerts@example.org>' });
  await sendMail(server, { to: 'a@example.com', subject: 'Hi', text: 'Hi' });
  expect(smtp.messages.at(-1)?.client).toBe(name);
});

test('a channel greets its server with the public host too', async () => {
  const belfry = await testBelfry({ settings: { url: 'https://belfry.example.net' } });
  await (await belfry.workspace()).gql(
    'mutation ($workspace: String!, $input: ChannelInput!) { testChannel(workspace: $workspace, input: $input) { sent } }',
    { input: { name: 'mail', type: smtp.type, config: smtp.config } },
  );
  expect(smtp.messages.at(-1)?.client).toBe('belfry.example.net');
});
