import { describe, expect, test } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { pagerDutyDouble } from '../../doubles/pagerduty';
import { testBelfry } from '../../harness/belfry';
import { nextDay, retire, rulesWorkspace } from '../../harness/rules';

const belfry = await testBelfry({ frozenAt: '2027-03-27T12:00:00Z' });

const today = (time: string) => `${new Date(belfry.clock.now()).toISOString().slice(0, 10)}T${time}:00Z`;

describe('silences', () => {
  test('paged at 02:00, silenced at 02:05, fixed at 02:30: one resolve, and what is still open notifies at the end', async () => {
    const at = await nextDay(belfry);
    const ws = await rulesWorkspace(belfry);
    const pager = await ws.channel('pager', await closedAtEnd(pagerDutyDouble()), 'FAILURE');
    await ws.rule({ actions: [{ name: 'page', channel: 'pager' }] });
    for (const name of ['load', 'other']) await ws.job(name, { tags: ['etl'] });
    await ws.fail('load');
    await at('02:05');
    const { id } = await ws.call('createSilence', { tags: ['etl'], until: today('09:00'), comment: 'On it.' }, 'id');
    await ws.fail('other');
    await at('02:30');
    await ws.succeed('load');
    expect(pager.messages.map((event) => event.event_action)).toEqual(['trigger', 'resolve']);
    expect([...pager.alerts.values()]).toEqual(['resolved']);
    await at('03:00');
    await ws.call('endSilence', { id }, 'id');
    expect(await ws.story('jobName')).toEqual([
      '02:00 SENT load',
      '02:05 SILENCED other',
      '02:30 SENT load',
      '03:00 SENT other',
    ]);
    await expect(ws.call('endSilence', { id }, 'id')).rejects.toMatchObject({ code: 'CONFLICT' });
  });

  test('a maintenance window holds scheduled runs, and catches up what it said it would', async () => {
    const at = await nextDay(belfry, '01:30');
    const ws = await rulesWorkspace(belfry);
    await ws.rule({ type: 'BUSY' });
    for (const missed of ['all', 'latest']) await ws.job(missed, { schedule: '0 * * * *', missed });
    const window = await ws.call(
      'createSilence',
      { until: today('04:30'), comment: 'Upgrade.', hold: true },
      'catchUp { jobName slots caughtUp }',
    );
    expect(window.catchUp).toEqual([
      { jobName: 'all', slots: 3, caughtUp: 3 },
      { jobName: 'latest', slots: 3, caughtUp: 1 },
    ]);
    const succeeded = async (job: string) =>
      (await ws.read(`runs(job: "${job}", states: [SUCCESS]) { nodes { id } }`)).runs.nodes.length;
    await at('04:29');
    expect(await succeeded('all')).toBe(0);
    await at('04:45');
    expect([await succeeded('all'), await succeeded('latest'), await ws.records()]).toEqual([3, 1, []]);
    await retire(ws, 'all', 'latest');
  });

  test('a bad silence is refused at its field', async () => {
    const ws = await rulesWorkspace(belfry);
    const good = { until: new Date(belfry.clock.now() + 60_000).toISOString(), comment: 'Why.' };
    for (const [path, bad] of Object.entries({
      until: { until: '2020-01-01T00:00:00Z' },
      comment: { comment: ' ' },
      'jobs.0': { jobs: ['nope'] },
    }))
      await expect(ws.call('createSilence', { ...good, ...bad }, 'id')).rejects.toMatchObject({ issues: [{ path }] });
  });
});
