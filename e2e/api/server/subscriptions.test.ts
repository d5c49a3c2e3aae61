import { expect, test, vi } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import type { Client } from '../../harness/client';
import { until } from '../../harness/until';

const belfry = await testBelfry();
const JOB = { name: 'idle', tasks: { rest: { wait: '1h' } } };

const follow = (client: Pick<Client, 'subscribe'>, after: string, fields = 'id job { name }') =>
  client.subscribe(
    `subscription ($workspace: String!, $after: String) { runStatus(workspace: $workspace, after: $after) { run { ${fields} } } }`,
    { after },
  );
const untilOpen = (count: number) =>
  until(async () => (await belfry.app.metrics.getSingleMetricAsString('belfry_subscriptions')).endsWith(` ${count}`));

async function prepared(options?: { trusted: boolean }) {
  const tenant = await belfry.workspace(options);
  await tenant.saveJob(JOB);
  return { tenant, cursor: (await tenant.read('eventCursor')).eventCursor };
}

test('subscribers who ask the same share one execution, whatever their cursors', async () => {
  const { tenant, cursor } = await prepared();
  const subscribers = await Promise.all([cursor, cursor, '0', null].map((after) => follow(tenant, after)));
  await untilOpen(4);
  const reads = vi.spyOn(belfry.app.database, 'inWorkspace');
  const texts = vi.spyOn(JSON, 'stringify');
  const id = await tenant.startRun('idle');
  for (const subscriber of subscribers) {
    expect(await subscriber.next()).toEqual({ runStatus: { run: { id, job: { name: 'idle' } } } });
  }
  expect(texts.mock.calls.filter(([value]) => value === 'idle')).toHaveLength(1);
  expect(reads.mock.calls.length).toBeLessThanOrEqual(1);
  vi.restoreAllMocks();
  await Promise.all(subscribers.map(({ close }) => close()));
  await untilOpen(0);
});

test('those who differ in a field, a variable or their rights are each told their own', async () => {
  const { tenant, cursor } = await prepared();
  const query = `subscription ($workspace: String!, $after: String, $whole: Boolean!) {
    runStatus(workspace: $workspace, after: $after) { run { id state @include(if: $whole) } } }`;
  const brief = await tenant.subscribe(query, { after: cursor, whole: false });
  const whole = await tenant.subscribe(query, { after: cursor, whole: true });
  const editor = await follow(tenant, cursor, 'job { pingUrl }');
  const viewer = await follow(await tenant.as('VIEWER'), cursor, 'job { pingUrl }');
  await untilOpen(4);
  const id = await tenant.startRun('idle');
  expect((await brief.next()).runStatus.run).toEqual({ id });
  expect((await whole.next()).runStatus.run).toEqual({ id, state: 'RUNNING' });
  expect((await editor.next()).runStatus.run).toEqual({ job: { pingUrl: null } });
  await expect(viewer.next()).rejects.toMatchObject({ code: 'FORBIDDEN' });
  await Promise.all([brief, whole, editor].map(({ close }) => close()));
});

test('a burst of events arrives whole and in order, and each sees what is true by then', async () => {
  const { tenant, cursor } = await prepared();
  const subscriber = await follow(tenant, cursor, 'id job { paused }');
  const ids = [];
  for (let count = 0; count < 150; count++) ids.push(await tenant.startRun('idle'));
  const late = await follow(tenant, cursor, 'id job { version }');
  for (const { events, next } of [subscriber, late]) {
    await next(({ runStatus }) => runStatus.run.id === ids.at(-1));
    expect(events.map(({ runStatus }) => runStatus.run.id)).toEqual(ids);
  }
  await tenant.saveJob({ ...JOB, description: 'changed' });
  await tenant.startRun('idle');
  expect((await late.next()).runStatus.run.job).toEqual({ version: 2 });
  await Promise.all([subscriber.close(), late.close()]);
});

test("subscriptions past a workspace's quota are refused until one ends", async () => {
  const { tenant, cursor } = await prepared({ trusted: false });
  await belfry.admin.gql(`mutation { setQuotas(workspace: "${tenant.slug}", quotas: { subscriptions: 2 }) { id } }`);
  const [first, second] = [await follow(tenant, cursor), await follow(tenant, cursor)];
  await untilOpen(2);
  expect(await (await follow(tenant, cursor)).ended).toMatchObject({
    code: 'LIMIT_EXCEEDED',
    message: expect.stringContaining('2 subscriptions'),
  });
  await first.close();
  await untilOpen(1);
  const third = await follow(tenant, cursor);
  const id = await tenant.startRun('idle');
  expect((await third.next()).runStatus.run.id).toBe(id);
  await Promise.all([second.close(), third.close()]);
});

test('a bad token or cursor ends a subscription with its code', async () => {
  const { tenant } = await prepared();
  expect(await (await follow(tenant, 'yesterday')).ended).toMatchObject({
    code: 'BAD_USER_INPUT',
    issues: [{ path: 'after' }],
  });
  const query = `subscription { runStatus(workspace: "${tenant.slug}") { cursor } }`;
  expect(await (await belfry.client('wrong').subscribe(query)).ended).toMatchObject({ code: 'UNAUTHENTICATED' });
});

test('a socket closes when its token is revoked or expires, and when the server stops', async () => {
  const { tenant } = await prepared();
  const open = async (more = '') => {
    const { createToken } = await tenant.gql(
      `mutation ($workspace: String!, $name: String!) { createToken(workspace: $workspace, name: $name, role: VIEWER ${more}) { id secret } }`,
      { name: crypto.randomUUID() },
    );
    const query = `subscription { runStatus(workspace: "${tenant.slug}") { cursor } }`;
    return { id: createToken.id, ...(await belfry.client(createToken.secret).subscribe(query)) };
  };
  const [revoked, expiring, lasting] = [await open(), await open('expiresIn: "5m"'), await open()];
  await untilOpen(3);
  await tenant.gql(`mutation ($workspace: String!) { revokeToken(workspace: $workspace, id: "${revoked.id}") }`);
  expect(await revoked.ended).toMatchObject({ code: 4403 });
  await belfry.jumpTo(belfry.clock.now() + 6 * 60_000);
  expect(await expiring.ended).toMatchObject({ code: 4403 });
  await belfry.stop();
  expect(await lasting.ended).toMatchObject({ code: 1001 });
});
