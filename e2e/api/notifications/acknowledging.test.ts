import { describe, expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { CHECK, mutation, rulesWorkspace } from '../../harness/rules';

const belfry = await testBelfry({ frozenAt: '2027-03-27T12:00:00Z' });

describe('the acknowledge link', () => {
  const nobody = belfry.client();
  const look = (token: string) =>
    nobody.gql('query ($token: String!) { linkedIncident(token: $token) { jobName acknowledged } }', { token });
  const press = (token: string) =>
    nobody.gql('mutation ($token: String!) { acknowledgeByLink(token: $token) { acknowledged } }', { token });

  async function alerted(rule?: object) {
    const ws = await rulesWorkspace(belfry);
    await ws.webhook('boss');
    await ws.rule(rule);
    await ws.job('load');
    await ws.fail('load');
    return { ws, token: new URL(ws.hook.messages[0]?.data.acknowledgeUrl ?? '').searchParams.get('token') ?? '' };
  }

  test('opening it changes nothing, its button stops the escalation, and no record shows it', async () => {
    const actions = [
      { name: 'main', channel: 'hook' },
      { name: 'boss', channel: 'boss', escalateAfter: '15m' },
    ];
    const { ws, token } = await alerted({ actions });
    expect(await look(token)).toEqual({ linkedIncident: { jobName: 'load', acknowledged: false } });
    expect((await ws.statuses('load'))[0].ackState).toBe('ACKABLE');
    expect(await press(token)).toEqual({ acknowledgeByLink: { acknowledged: true } });
    await belfry.advance('1h');
    const records = await ws.records();
    expect(records).toMatchObject([
      { status: 'SENT' },
      { status: 'SUPPRESSED' },
      { status: 'ACKED', reason: 'Acknowledged by the link sent to hook.' },
    ]);
    expect(JSON.stringify(records)).not.toContain(token);
  });

  test('an altered or expired link gets a clear answer and changes nothing', async () => {
    const { ws, token } = await alerted();
    const swapped = (at: number) => token.slice(0, at) + (token[at] === 'A' ? 'B' : 'A') + token.slice(at + 1);
    for (const altered of ['', 'ünsinn', token.slice(0, -1), `${token}A`, swapped(30), swapped(46), swapped(60)])
      await expect(press(altered)).rejects.toMatchObject({
        code: 'BAD_USER_INPUT',
        message: expect.stringContaining('not valid'),
      });
    await belfry.jumpTo(belfry.clock.now() + 73 * 3_600_000);
    for (const use of [look, press]) await expect(use(token)).rejects.toThrow(/expired/);
    expect((await ws.statuses('load'))[0].ackState).toBe('ACKABLE');
  });
});

test('incidents can be followed live, and only an operator acknowledges one', async () => {
  const ws = await rulesWorkspace(belfry);
  await ws.rule();
  await ws.job('load', { tasks: CHECK });
  const { eventCursor } = await ws.read('eventCursor');
  const live = await ws.subscribe(
    'subscription ($workspace: String!, $after: String) { incidentChanged(workspace: $workspace, after: $after) { incident { id closedAt } } }',
    { after: eventCursor },
  );
  await ws.fail('load');
  const { id } = (await live.next()).incidentChanged.incident;
  await expect(
    mutation(belfry, await ws.as('VIEWER'), 'acknowledgeIncident', { incident: id }, 'id'),
  ).rejects.toMatchObject({ code: 'FORBIDDEN' });
  expect(await ws.call('acknowledgeIncident', { incident: id }, 'actionStatuses { ackState }')).toEqual({
    actionStatuses: [{ ackState: 'ACKED' }],
  });
  await ws.succeed('load');
  await live.next(({ incidentChanged }) => incidentChanged.incident.closedAt);
  await live.close();
});
