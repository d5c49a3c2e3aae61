import postgres from 'postgres';
import { expect, test } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { webhookDouble } from '../../doubles/webhook';
import { belfryProcess } from '../../harness/process';
import { recordsOf, saveChannel, saveRuleFor } from '../../harness/records';
import { until } from '../../harness/until';

test('killing the server between deciding and sending, or during a try, loses nothing', async () => {
  const [belfry, hook] = await Promise.all([belfryProcess(), closedAtEnd(webhookDouble())]);
  const sql = postgres(belfry.databaseUrl ?? '');
  const ws = await belfry.workspace();
  await saveChannel(ws, 'hook', hook);
  await saveRuleFor(ws, { channel: 'hook' });
  const fail = async (name: string) => {
    await ws.saveJob({ name, tasks: { load: { shell: 'echo "the disk is full"; exit 1' } } });
    await ws.startRun(name);
  };
  const ours = () => recordsOf(ws, 'destination: "hook"');

  hook.fail('hang');
  await fail('during');
  await hook.untilRequests();
  await sql.begin(async (tx) => {
    // No record can be claimed while its lane is locked.
    await tx`select from lanes for update`;
    await fail('before');
    await until(async () => (await ours()).length === 2);
    await belfry.kill();
  });
  const decided = await sql`select id, status, delivery_attempts from records where destination = 'hook' order by id`;
  expect([...decided]).toMatchObject([
    { status: 'PENDING', delivery_attempts: 1 },
    { status: 'PENDING', delivery_attempts: 0 },
  ]);
  // This process runs on the real clock, so the lease is made older instead.
  await sql`update records set due_at = due_at - interval '15 seconds' where status = 'PENDING'`;
  await sql.end();

  hook.recover();
  await belfry.restart();
  await until(async () => (await recordsOf(ws, 'destination: "hook", statuses: [SENT]')).length === 2);
  expect(hook.messages.map(({ id }) => id).sort()).toEqual(decided.map(({ id }) => id));
  expect(hook.messages[0]?.data.message).toContain('Last log lines:\nthe disk is full');
});
