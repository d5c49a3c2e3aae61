import { sql } from 'drizzle-orm';
import { expect, test } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { smtpServer } from '../../doubles/smtp';
import { testBelfry } from '../../harness/belfry';
import { addMember, setUpAdministrator, troubleToldTo } from '../../harness/people';

const smtp = await closedAtEnd(smtpServer());
const belfry = await testBelfry({ frozenAt: '2027-03-01T02:00:00Z', settings: { smtpUrl: smtp.url } });
const administrator = await setUpAdministrator(belfry);
const tenant = await belfry.workspace();
const [admin, viewer] = await Promise.all([addMember(belfry, tenant, 'ADMIN'), addMember(belfry, tenant, 'VIEWER')]);
const workspaceId = (await belfry.app.workspaces.bySlug(tenant.slug))?.id;
const execute = (statement: string) => belfry.app.database.db.execute(sql.raw(statement));
const toldOf = async (about: string, person: Parameters<typeof troubleToldTo>[0]) =>
  (await troubleToldTo(person)).filter((message) => message.includes(about));
const mailsOf = (about: string) => smtp.messages.filter(({ subject }) => subject.includes(about));

test("the machine's trouble reaches the administrator alone, by inbox and mail, without its error", async () => {
  belfry.app.supervisor.tellAdmins({ about: 'its fan', message: 'It has stopped.', error: new Error('a detail') });
  await belfry.settle();
  const [message, ...others] = await toldOf('its fan', administrator.in('main'));
  expect(message).toMatch(/^Belfry has trouble with its fan \(main\)\nIt has stopped.\nAt 2027-03-01T02:00/);
  expect([others, await toldOf('its fan', admin)]).toEqual([[], []]);
  expect(mailsOf('its fan')).toMatchObject([
    { to: [administrator.email], text: expect.not.stringContaining('a detail') },
  ]);
  expect(belfry.logs.join()).toContain('a detail');
});

test("a workspace's admins hear of one trouble once an hour, from however many servers", async () => {
  const other = await belfry.another();
  const tell = (server: typeof belfry, message: string) =>
    server.app.supervisor.tellAdmins({ about: 'a row', message, workspaceId });
  for (const server of [belfry, other]) tell(server, 'The first.');
  await belfry.settle();
  await other.stop();
  for (const message of ['The second.', 'The third.']) tell(belfry, message);
  await belfry.jumpTo(belfry.clock.now() + 59 * 60_000);
  expect(await toldOf('a row', admin)).toEqual([expect.stringContaining('The first.')]);
  await belfry.jumpTo(belfry.clock.now() + 60_000);
  expect((await toldOf('a row', admin)).slice(1)).toEqual([expect.stringMatching(/The third.\n.*and 1 more/)]);
  expect(mailsOf('a row')).toMatchObject([{ to: [admin.email] }, { to: [admin.email] }]);
  expect(await toldOf('a row', viewer)).toEqual([]);
});

test('trouble that cannot be stored is reported once it can', async () => {
  await execute('alter table records add constraint broken check (false) not valid');
  belfry.app.supervisor.tellAdmins({ about: 'its disk', message: 'It is full.', workspaceId });
  await belfry.settle();
  expect(await toldOf('its disk', admin)).toEqual([]);
  await execute('alter table records drop constraint broken');
  await belfry.settle();
  expect(await toldOf('its disk', admin)).toHaveLength(1);
});
