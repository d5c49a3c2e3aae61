import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { eventually, INSTANT, runsOf, slotsOf, switchJob, timeline } from '../../harness/schedules';

const { belfry, freshDay } = await timeline();

async function heartbeat(time, more) {
  const { ws, at } = await freshDay(time);
  await ws.saveJob({ name: 'backup', schedule: '0 * * * *', heartbeat: { grace: '5m' }, ...more });
  const { pingUrl } = (await ws.read('job(name: "backup") { pingUrl }')).job;
  async function ping(suffix = '', init) {
    const response = await fetch(pingUrl + suffix, init);
    return `${response.status} ${await response.text()}`;
  }
  const logs = async () => (await runsOf(ws, 'backup', 'tasks { log { text } }')).map((run) => run.tasks[0].log.text);
  return { ws, at, pingUrl, ping, logs, slots: () => slotsOf(ws, 'backup') };
}
const post = (body) => ({ method: 'POST', body });

describe('a heartbeat job', () => {
  test('has a run for each ping, and a failed one for a slot whose grace passes without any', async () => {
    const { ws, at, ping, slots } = await heartbeat('10:30');
    await belfry.moveTo(at('11:04'));
    expect(await ping()).toBe('200 OK');
    await belfry.moveTo(at('12:04:59'));
    expect(await slots()).toEqual(['11:00 SUCCESS']);
    await belfry.moveTo(at('12:05'));
    await ping('', { method: 'HEAD' });
    expect(await slots()).toEqual(['11:00 SUCCESS', '12:00 FAILED', '12:00 SUCCESS']);
    expect(await runsOf(ws, 'backup')).toMatchObject([
      { trigger: 'PING' },
      { reason: expect.stringContaining('No ping came within 5m') },
      {},
    ]);
  });

  test('cannot be pinged with what the database holds', async () => {
    const { ws, pingUrl } = await heartbeat('10:30');
    const [job] = await belfry.app.database.sql`select * from jobs where workspace_id = ${ws.id}`;
    expect(JSON.stringify(job)).not.toContain(pingUrl.split('/').at(-1));
    expect((await fetch(`${belfry.url}/ping/${job.ping_key}`)).status).toBe(404);
  });

  test('opens an incident when it is missed, which a late ping closes', async () => {
    const { ws, at, ping } = await heartbeat('10:30');
    const incidents = async () => (await ws.read('incidents { nodes { type openedAt closedAt } }')).incidents.nodes;
    await belfry.moveTo(at('11:20'));
    await eventually(incidents).toEqual([{ type: 'ABNORMAL', openedAt: at('11:05'), closedAt: null }]);
    await ping();
    await eventually(incidents).toMatchObject([{ closedAt: at('11:20') }]);
  });

  test('counts a ping from a clock that is a little ahead, and one that comes after the next slot', async () => {
    const early = await heartbeat('10:59:58');
    await early.ping();
    await belfry.moveTo(early.at('11:30'));
    expect(await early.slots()).toEqual(['11:00 SUCCESS']);
    const slow = await heartbeat('10:00:30', { schedule: '* * * * *' });
    await belfry.moveTo(slow.at('10:03:30'));
    await slow.ping();
    await belfry.moveTo(slow.at('10:09'));
    expect(await slow.slots()).toEqual(['10:03 SUCCESS', '10:04 FAILED']);
  });

  test('times a run from its start, keeps the bodies as its log, and fails one that overruns', async () => {
    const { ws, at, ping, slots, logs } = await heartbeat('10:59');
    await belfry.moveTo(at('11:03'));
    await ping('/start', post('Starting'));
    await ping('/log', post('Halfway'));
    await belfry.moveTo(at('11:07'));
    expect(await slots()).toEqual(['11:00 RUNNING']);
    await ping('/0', post('Done ✓\n'));
    await ping('/log', post('Tidied'));
    expect(await logs()).toEqual(['Starting\nHalfway\nDone ✓\nTidied\n']);
    expect(await runsOf(ws, 'backup', 'startedAt endedAt')).toEqual([{ startedAt: at('11:03'), endedAt: at('11:07') }]);
    await belfry.moveTo(at('12:00'));
    await ping('/start');
    await belfry.moveTo(at('12:30'));
    expect(await slots()).toEqual(['11:00 SUCCESS', '12:00 FAILED']);
  });

  test('fails on /fail and on an exit status, and loses none of many pings at once', async () => {
    const { ws, ping } = await heartbeat('10:01');
    await ping('/start');
    await Promise.all(['/fail', '/3', '', '', '/255'].map((suffix) => ping(suffix)));
    const all = await runsOf(ws, 'backup');
    expect(all.map((run) => run.state).sort()).toEqual(['FAILED', 'FAILED', 'FAILED', 'SUCCESS', 'SUCCESS']);
    expect(all.map((run) => run.reason).join()).toContain('status 255');
  });

  test('pairs starts and finishes by rid, in either case, and otherwise ends the latest start and cancels those before', async () => {
    const { ping, slots } = await heartbeat('10:01');
    const [first, second] = [randomUUID(), randomUUID()];
    for (const suffix of [`/start?rid=${first}`, `/start?rid=${second}`, `/fail?rid=${first.toUpperCase()}`])
      await ping(suffix);
    expect(await slots()).toEqual(['10:00 FAILED', '10:00 RUNNING']);
    for (const suffix of [`?rid=${second}`, '/start', '/start', '']) await ping(suffix);
    expect((await slots()).slice(1)).toEqual(['10:00 SUCCESS', '10:00 CANCELLED', '10:00 SUCCESS']);
  });

  test('that only ever starts alerts once the first grace is over', async () => {
    const { ws, at, ping } = await heartbeat('10:00:30', { schedule: '* * * * *' });
    for (let minute = 1; minute <= 6; minute++) {
      await belfry.moveTo(at(`10:0${minute}`));
      await ping('/start');
    }
    const incidents = async () => (await ws.read('incidents { nodes { openedAt closedAt } }')).incidents.nodes;
    await eventually(incidents).toEqual([{ openedAt: at('10:06'), closedAt: null }]);
    await ping();
    await belfry.moveTo(at('10:11:30'));
    expect(await incidents()).toEqual([{ openedAt: at('10:06'), closedAt: at('10:06') }]);
  });

  test('cuts a long body, whatever its bytes, and says where', async () => {
    const { pingUrl, ws } = await heartbeat('10:01');
    const response = await fetch(pingUrl, post(Buffer.concat([Buffer.from([0, 255]), Buffer.alloc(500_000, 'x')])));
    expect([response.status, response.headers.get('ping-body-limit')]).toEqual([200, '100000']);
    const [run] = await runsOf(ws, 'backup', 'tasks { log(offset: 0, limit: 200000) { text } }');
    expect(run.tasks[0].log.text.match(/x/g)).toHaveLength(99_998);
  });

  test('answers a bad ping clearly, and changes nothing', async () => {
    const { ws, ping, slots } = await heartbeat('10:01');
    const answers = await Promise.all(['/256', '?rid=7', '/stop', '0'].map((suffix) => ping(suffix)));
    expect(answers.map((answer) => answer.slice(0, 3))).toEqual(['400', '400', '404', '404']);
    await ws.gql('mutation ($workspace: String!) { resetPingUrl(workspace: $workspace, job: "backup") { id } }');
    expect(await ping()).toBe('404 not found');
    expect(await slots()).toEqual([]);
  });

  test('misses nothing while paused, and is resumed by a ping', async () => {
    const { ws, at, ping, slots } = await heartbeat('10:30');
    await switchJob(ws, 'pauseJob', 'backup');
    await belfry.moveTo(at('12:30'));
    await ping();
    await belfry.moveTo(at('13:30'));
    expect(await slots()).toEqual(['12:00 SUCCESS', '13:00 FAILED']);
  });

  test('keeps its URL over a save, shows it only to editors, and starts the jobs after it', async () => {
    const { ws, pingUrl, ping } = await heartbeat('10:01');
    await ws.saveJob({ name: 'backup', schedule: '@daily', heartbeat: { grace: '1h' } });
    await ws.saveJob({ name: 'verify', after: 'backup', tasks: INSTANT });
    expect((await ws.read('job(name: "backup") { pingUrl }')).job.pingUrl).toBe(pingUrl);
    await expect((await ws.as('OPERATOR')).read('job(name: "backup") { pingUrl }')).rejects.toMatchObject({
      code: 'FORBIDDEN',
    });
    await ping();
    await eventually(() => slotsOf(ws, 'verify')).toEqual(['00:00 SUCCESS']);
  });
});
