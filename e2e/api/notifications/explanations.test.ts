import { describe, expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { addMember } from '../../harness/people';
import { rulesWorkspace } from '../../harness/rules';

const belfry = await testBelfry({ frozenAt: '2027-03-27T12:00:00Z' });

describe('why was I (not) told?', () => {
  const EXPLANATION = 'explanation { summary rules { name note records { status reason } } }';

  test('a run and its incident list every rule that covers the job, or say that none does', async () => {
    const ws = await rulesWorkspace(belfry);
    for (const name of ['load', 'other']) await ws.job(name);
    const unnoticed = await ws.fail('load');
    expect((await ws.run(unnoticed, EXPLANATION)).explanation).toEqual({
      summary: 'Nobody was told: no rule covers this job.',
      rules: [],
    });
    await belfry.advance('1m');
    for (const rule of [
      { name: 'off', enabled: false },
      { name: 'cheer', type: 'SUCCESS' },
      { name: 'elsewhere', job: 'other' },
      {},
    ])
      await ws.rule(rule);
    const expected = {
      summary: 'Told hook.',
      rules: [
        { name: 'alerts', note: null, records: [{ status: 'SENT', reason: null }] },
        { name: 'off', note: 'The rule is switched off.', records: [] },
        { name: 'cheer', note: expect.stringContaining('when a run succeeds'), records: [] },
      ],
    };
    expect((await ws.run(await ws.fail('load'), EXPLANATION)).explanation).toEqual(expected);
    expect(await ws.incidents(EXPLANATION)).toEqual([{ explanation: expected }]);
    expect((await ws.run(unnoticed, EXPLANATION)).explanation.rules[0].note).toBe('The rule did not exist yet.');
  });

  test('who would be told is what a failure then records', async () => {
    const ws = await rulesWorkspace(belfry);
    const ana = await addMember(belfry, ws, 'EDITOR');
    await ws.job('load', { owner: ana.email });
    await ws.rule({
      actions: [
        { name: 'main', channel: 'hook' },
        { name: 'owner', owner: { protocols: ['INBOX', 'SMS'] } },
      ],
    });
    for (const statuses of [
      ['PENDING', 'PENDING', 'SUPPRESSED'],
      ['GROUPED', 'GROUPED', 'SUPPRESSED'],
    ]) {
      const { whoWouldBeTold } = (await ws.read('job(name: "load") { whoWouldBeTold { destination status reason } }'))
        .job;
      expect(whoWouldBeTold.map(({ status }: { status: string }) => status)).toEqual(statuses);
      const records = await ws.records(`run: "${await ws.fail('load')}"`);
      expect(records).toMatchObject(
        whoWouldBeTold.map((one: { status: string }) => ({ ...one, status: one.status.replace('PENDING', 'SENT') })),
      );
    }
  });

  test('rules that reach nobody are listed with the reason', async () => {
    const ws = await rulesWorkspace(belfry);
    await addMember(belfry, ws, 'ADMIN');
    await ws.webhook('cheers', 'SUCCESS');
    await ws.rule();
    await ws.rule({ name: 'filtered', actions: [{ name: 'main', channel: 'cheers' }] });
    await ws.rule({ name: 'numberless', actions: [{ name: 'main', owner: { protocols: ['SMS'] } }] });
    expect((await ws.read('rulesThatReachNobody { name reachesNobody }')).rulesThatReachNobody).toEqual([
      { name: 'filtered', reachesNobody: 'cheers: The channel takes only successes.' },
      { name: 'numberless', reachesNobody: expect.stringContaining('no confirmed number') },
    ]);
  });
});
