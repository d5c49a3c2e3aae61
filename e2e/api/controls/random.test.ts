import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { taskOf } from '../../../api/src/engine/run';
import { testBelfry } from '../../harness/belfry';
import { atEnd } from '../../harness/cleanup';
import { preview, use } from '../../harness/controls';
import { until } from '../../harness/until';

const belfry = await testBelfry({ frozenAt: '2027-06-01T12:00Z' });

/** Every call waits here, by `run/task`, until the test answers it or its task hangs up. */
const waiting = new Map<string, ServerResponse>();
const calls: string[] = [];
const server = createServer(({ url = '' }, response) => {
  const key = url.slice(1);
  calls.push(key);
  waiting.set(key, response);
  response.on('close', () => waiting.get(key) === response && waiting.delete(key));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
atEnd(() => server.close().closeAllConnections());
const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

const sometimes = (...values: unknown[]) => fc.constantFrom(undefined, undefined, undefined, ...values);
const anyTask = fc.record({
  gate: fc.constantFrom(false, false, false, false, false, true),
  needs: fc.array(fc.nat(), { maxLength: 2 }),
  when: sometimes('always', 'failure'),
  block: sometimes('on-success', 'on-failure'),
  retry: sometimes(1),
});
const anyStory = fc.record({
  tasks: fc.array(anyTask, { minLength: 4, maxLength: 6 }),
  onFailure: fc.constantFrom('continue', 'stop'),
  moves: fc.array(fc.nat(), { minLength: 20, maxLength: 20 }),
});

interface Task {
  name: string;
  state: string;
  reason: string | null;
  needs: string[];
  attemptCount: number;
  controls: string[];
}
const FIELDS = 'state version controls tasks { name state reason needs attemptCount controls }';
const UNENDED = ['PENDING', 'QUEUED', 'RUNNING', 'RETRY_WAIT', 'BLOCKED'];
const mutationOf = (control: string) => control.toLowerCase().replace(/_(.)/g, (_, letter) => letter.toUpperCase());

test.each(fc.sample(fc.noBias(anyStory), { seed: Number(process.env.SEED ?? 1), numRuns: 4 }))(
  'random story %# keeps its promises through the API, with restarts',
  async ({ tasks, onFailure, moves }) => {
    const ws = await belfry.workspace();
    const written = tasks.map(({ gate, needs, when, ...rest }, i) => [
      `t${i}`,
      {
        ...(i > 0 && needs.length > 0 && { needs: [...new Set(needs.map((n) => `t${n % i}`))], when }),
        ...(gate ? { gate: {} } : { http: { url: `${origin}/\${{ run.id }}/t${i}` }, ...rest }),
      },
    ]);
    await ws.saveJob({ name: 'job', onFailure, tasks: Object.fromEntries(written) });
    const id = await ws.startRun('job');

    /** The run once nothing more happens by itself. */
    const atRest = (): Promise<{ state: string; version: number; controls: string[]; tasks: Task[] }> =>
      until(async () => {
        const { version } = await ws.run(id, 'version');
        const run = await ws.run(id, FIELDS);
        const busy = ({ name, state, reason }: Task) =>
          state === 'RUNNING'
            ? reason !== null || !waiting.has(`${id}/${name}`)
            : state === 'QUEUED' && run.state === 'RUNNING';
        return !run.tasks.some(busy) && (await ws.run(id, 'version')).version === version && run;
      });
    const inMemory = () =>
      belfry.app.runs.inspect(ws.id, id, (run) => {
        const all = [...run.graph.nodes.keys()].map((name) => taskOf(run, name));
        return JSON.parse(JSON.stringify([run.head, run.counts, all]));
      });
    function answer(name: string, statusCode: number) {
      waiting.get(`${id}/${name}`)?.writeHead(statusCode).end();
      waiting.delete(`${id}/${name}`);
    }

    async function control(type: string, args: object) {
      const foretold = await preview(ws, type, id, args);
      const before = await ws.run(id);
      const { eventCursor } = await ws.read('eventCursor');
      const { state, version } = await use(ws, mutationOf(type), id, args);
      const live = await ws.subscribe(`subscription ($workspace: String!) {
        runStatus(workspace: $workspace, run: "${id}", after: "${eventCursor}") { run { version } changedTasks { name state attemptCount } } }`);
      const { changedTasks } = (await live.next((event) => event.runStatus.run.version === version)).runStatus;
      await live.close();
      const happened = before.tasks.flatMap((was: Task) => {
        const now = changedTasks.find(({ name }: Task) => name === was.name) ?? was;
        const starts = now.attemptCount > was.attemptCount;
        const change = { name: was.name, from: was.state, to: starts ? 'QUEUED' : now.state, starts };
        return starts || now.state !== was.state ? change : [];
      });
      expect({ runState: state, tasks: happened }).toEqual(foretold);
    }

    let run = await atRest();
    for (const move of moves) {
      const running = run.tasks.filter(({ state }) => state === 'RUNNING');
      const controls = [
        ...run.controls.map((type) => [type, {}] as const),
        ...run.tasks.flatMap(({ name, controls }) =>
          controls.map(
            (type) => [type, { task: name, ...(type === 'FORCE_SUCCESS' && { resume: move % 7 > 2 }) }] as const,
          ),
        ),
      ];
      const choice = Math.floor(move / 10);
      if (move % 10 < 5 && running.length > 0) {
        answer(running[choice % running.length].name, choice % 3 ? 200 : 500);
      } else if (move % 10 === 0) {
        const before = await inMemory();
        await belfry.restart();
        expect(await inMemory()).toEqual(before);
      } else if (move % 10 === 5) {
        await belfry.advance('10s');
      } else {
        await control(...controls[choice % controls.length]);
      }

      const before = run;
      run = await atRest();
      const stateOf = (name: string) => run.tasks.find((task) => task.name === name)?.state ?? '';
      for (const [i, { state, needs, attemptCount }] of run.tasks.entries()) {
        if (attemptCount === before.tasks[i].attemptCount || state !== 'RUNNING') continue;
        expect(tasks[i].when === 'always' ? ['RUNNING', 'CANCELLING'] : ['RUNNING']).toContain(run.state);
        if (attemptCount === 1) expect(needs.filter((need) => UNENDED.includes(stateOf(need)))).toEqual([]);
      }
      const states = run.tasks.map(({ state }) => state);
      expect(run.state === 'BLOCKED').toBe(states.includes('BLOCKED'));
      expect(['SUCCESS', 'FAILED', 'CANCELLED'].includes(run.state)).toBe(
        !states.some((state) => UNENDED.includes(state)),
      );
    }

    for (let tries = 0; !['SUCCESS', 'FAILED', 'CANCELLED'].includes(run.state); tries++) {
      expect(tries).toBeLessThan(40);
      const blocked = run.tasks.find(({ state }) => state === 'BLOCKED');
      if (blocked) await control(blocked.controls[0], { task: blocked.name });
      else if (run.state === 'PAUSED') await control('RESUME_RUN', {});
      else for (const { name } of run.tasks) answer(name, 200);
      await belfry.advance('10s');
      run = await atRest();
    }
    for (const { name, attemptCount } of run.tasks) {
      expect(calls.filter((call) => call === `${id}/${name}`)).toHaveLength(attemptCount);
    }
  },
);
