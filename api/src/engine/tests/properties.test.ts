import { deepStrictEqual, equal, ok } from 'node:assert/strict';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isSuspended } from '../draft';
import { MUTATION } from '../fit';
import { walk } from '../graph';
import { apply, definitionOf, onVersion, type Run, restoreRun, taskOf } from '../run';
import { failureCounts, hasEnded, TASK_STATES } from '../states';
import { countOf, taskAt } from '../task-table';
import type { Command, Control, JobVersion, Step } from '../types';
import { ANA, step, versionOf, World } from './world';

const sometimes = <T>(...values: T[]) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: fc.constantFrom(...values) });

const anyTask = (kind: fc.Arbitrary<object | undefined>) =>
  fc.record({
    kind,
    needs: fc.array(fc.nat(), { maxLength: 3 }),
    when: sometimes('failure', 'always'),
    condition: sometimes('ok', 'failed', 'output.missing'),
    allowFailure: sometimes(true),
    block: sometimes('on-success', 'on-failure', undefined),
    retry: sometimes(1, 2),
    timeout: sometimes('20s'),
  });

const anyJob = (kind: fc.Arbitrary<object | undefined>, maxLength: number) =>
  fc.record({
    tasks: fc.array(anyTask(kind), { minLength: 1, maxLength }),
    onFailure: fc.constantFrom('continue', 'stop'),
    timeout: sometimes('1m'),
  });

type Drawn<Arbitrary> = Arbitrary extends fc.Arbitrary<infer Value> ? Value : never;

function jobOf({ tasks, ...job }: Drawn<ReturnType<typeof anyJob>>, version = 1): JobVersion {
  const written = tasks.map(({ kind, needs: picks, condition, when, ...rest }, i) => {
    const needs = i === 0 ? [] : [...new Set(picks.map((pick) => `t${pick % i}`))];
    const after = needs[0] ? { when, if: condition && `tasks.${needs[0]}.${condition}` } : {};
    return [`t${i}`, { needs, ...after, ...(kind && 'gate' in kind ? {} : rest), ...kind }];
  });
  return versionOf(Object.fromEntries(written), job, version);
}

const SIMPLE = [{ gate: {} }, { gate: { timeout: '30s' } }, { wait: '15s' }];
const ALL = [...SIMPLE, { job: 'child' }, { job: 'child', forEach: '[1, 2, 3]', parallelism: 2 }];
const WORK = ['succeed', 'fail', 'start', 'start', 'request', 'request'] as const;
const MOVES = [...WORK, ...WORK, 'time', 'crash', 'control', 'control', 'control', 'latest'] as const;
const anyMove = fc.record({ move: fc.constantFrom(...MOVES), a: fc.noBias(fc.nat()), b: fc.noBias(fc.nat()) });

const pick = <T>(items: T[], n: number): T | undefined => items[n % items.length];
const tasksOf = (run: Run) => Array.from(run.graph.nodes.values(), (node) => taskAt(run, node));
const plain = <T>(value: T): T => JSON.parse(JSON.stringify(value));
const rowsOf = (run: Run) => [...run.tasks.values(), ...(run.retired?.values() ?? [])];
const reloaded = (run: Run) => restoreRun(run.job, plain(run.head), plain(rowsOf(run).reverse()));

/** All that a run holds, its derived index included. */
const contentOf = (run: Run) =>
  JSON.stringify([
    run.job.id,
    run.head,
    run.counts,
    Array.from(run.graph.nodes.values(), (node) => [
      taskAt(run, node),
      run.settledNeeds.get(node) ?? 0,
      run.active.has(node),
    ]),
  ]);

function checkState(run: Run) {
  const { state, endedAt, startedAt, memory, wakeAt } = run.head;
  const tasks = tasksOf(run);
  const some = (wanted: string) => tasks.some((task) => task.state === wanted);
  deepStrictEqual(
    run.counts,
    TASK_STATES.map((each) => tasks.filter((task) => task.state === each).length),
  );
  equal(endedAt !== null, tasks.every(hasEnded), 'a run has ended exactly when all its tasks have');
  if (endedAt === null) {
    const going = memory.paused ? 'PAUSED' : startedAt === null ? 'QUEUED' : 'RUNNING';
    equal(state, memory.cancelled ? 'CANCELLING' : some('BLOCKED') ? 'BLOCKED' : going);
  } else {
    const failed = [...run.graph.nodes.values()].some((node) => failureCounts(taskAt(run, node), node.definition));
    ok(state !== 'SUCCESS' || !failed, 'a run that succeeded has no failure');
    ok(state !== 'FAILED' || failed || /timed out|Resume/.test(run.head.reason ?? ''), 'a run that failed has a cause');
    equal(wakeAt, null);
  }
  ok(!memory.cancelled || !some('BLOCKED'), 'a cancelled run waits for no person');
  for (const task of tasks) {
    equal(task.attempt?.state === 'RUNNING', task.state === 'RUNNING', 'only a RUNNING task holds a slot');
    equal(task.readyAt !== null, task.state === 'QUEUED' && !isSuspended(run), 'a task is on offer when it may start');
    equal(task.memory.hold !== undefined, task.state === 'BLOCKED');
    ok(task.reason || ['PENDING', 'QUEUED', 'RUNNING', 'SUCCESS'].includes(task.state), 'it says why');
  }
}

/** Checks one step against the run that it was made from. */
function checkStep(world: World, run: Run, command: Command, result: Step, started: Set<string>) {
  const before = contentOf(run);
  const copy = reloaded(run);
  equal(contentOf(copy), before, 'a reloaded run equals the one in memory');
  deepStrictEqual(plain(step(copy, command, world.now)), plain(result), 'a preview equals what happens');
  equal(contentOf(copy), before, 'a preview changes nothing');

  const undo = apply(copy, result.changes);
  checkState(copy);
  const earlier = result.changes.job ? onVersion(run, result.changes.job) : run;
  for (const { name, attempt } of result.changes.tasks) {
    const was = taskOf(earlier, name);
    if (!attempt || attempt.number === was.attempt?.number) continue;
    const key = `${run.head.id} ${name} ${attempt.number}`;
    const replaced = result.earlierAttempts.find(({ task }) => task === name);
    equal(replaced?.number, was.attempt?.number, 'earlier attempts are kept');
    ok(!started.has(key) && replaced?.state !== 'RUNNING', 'no attempt starts twice, or beside another');
    started.add(key);
    const { paused, cancelled, aborted } = copy.head.memory;
    ok(!paused && !aborted, 'nothing starts in a run that is paused, or was cancelled twice');
    ok(!cancelled || definitionOf(copy, name).when === 'always', 'only cleanup starts in a cancelled run');
    const stillHeld = tasksOf(earlier).some(
      (task) => task.state === 'BLOCKED' && !result.changes.tasks.some((t) => t.name === task.name),
    );
    ok(!stillHeld, 'nothing starts in a held run');
    if (was.memory.failures) continue;
    for (const ancestor of walk(copy.graph.nodes.get(name)?.needs ?? [], ({ needs }) => needs)) {
      ok(hasEnded(taskAt(copy, ancestor)), 'no task starts before its needs');
    }
  }
  apply(copy, undo);
  equal(contentOf(copy), before, 'a step can be rolled back');
}

const everyTask = (world: World) => [...world.runs].flatMap(([id, run]) => tasksOf(run).map((task) => ({ id, task })));

function play(world: World, { move, a, b }: Drawn<typeof anyMove>, latest: JobVersion) {
  const tasks = everyTask(world);
  if (move === 'start') {
    const ready = pick(
      tasks.filter(({ task }) => task.readyAt !== null),
      a,
    );
    if (ready) world.send(ready.id, { type: 'start', task: ready.task.name, workerId: 'w' });
  } else if (move === 'succeed' || move === 'fail') {
    // Any attempt that ever started may report, however late or often.
    const running = tasks.filter(({ task }) => task.attempt?.workerId && (task.state === 'RUNNING' || b % 8 === 0));
    const one = pick(running, a);
    const result = move === 'succeed' ? ({ ok: true, output: {} } as const) : ({ ok: false, reason: 'No.' } as const);
    if (one)
      world.send(one.id, { type: 'report', task: one.task.name, attempt: one.task.attempt?.number ?? 0, result });
  } else if (move === 'request') {
    const request = world.actions.shift();
    if (request) world.runAction(...request, b % 5 === 0);
  } else if (move === 'time') {
    world.jumpTo(world.now + (a % 40_000));
  } else if (move === 'crash') {
    world.actions = [];
    for (const [id, run] of world.runs) world.runs.set(id, reloaded(run));
  } else if (move === 'latest') {
    world.attempt('main', { type: a % 2 ? 'rerun' : 'retryFailed', latest: { job: latest, scripts: {} } });
  } else {
    const types = Object.keys(MUTATION).filter((type) => type !== 'cancel' || a % 3 === 0);
    // Most controls do not fit, so try one after another.
    for (let i = 0; i < 12; i++) {
      const { id = '', task } = pick(tasks, a + i) ?? {};
      const type = pick(types, b + 7 * i) ?? '';
      const target = /Task$|^force/.test(type) ? { task: task?.name } : { fromTask: b % 2 ? task?.name : undefined };
      if (world.attempt(id, { type, by: ANA, resume: a % 2 === 0, ...target } as Control)) break;
    }
  }
}

/** People answer and workers work, and nothing else is done for the runs. */
function playToTheEnd(world: World) {
  for (let pass = 0; pass < 500; pass++) {
    if ([...world.runs.values()].every(({ head }) => head.endedAt !== null)) return;
    for (const [id, run] of world.runs) if (run.head.memory.paused) world.attempt(id, { type: 'resume' });
    world.send('main', { type: 'begin' });
    for (const { id, task } of everyTask(world)) {
      const { name, state, attempt, memory } = task;
      if (state === 'BLOCKED')
        world.attempt(id, { type: memory.hold === 'failure' ? 'rejectTask' : 'approveTask', task: name });
      if (state === 'QUEUED') world.send(id, { type: 'start', task: name, workerId: 'w' });
      if (state === 'RUNNING')
        world.send(id, { type: 'report', task: name, attempt: attempt?.number ?? 0, result: { ok: true, output: {} } });
    }
    world.runActions();
    world.jumpTo(world.now + 5000);
  }
  throw new Error('A run that waits for nobody did not end.');
}

function checkChildren(world: World) {
  for (const { id, task } of everyTask(world)) {
    const { children } = task.memory;
    if (!children) continue;
    const runs = Array.from({ length: children.total }, (_, i) =>
      world.runs.get(`${id}/${task.name}.${children.generation}.${i}`),
    );
    const states = runs.map((run) => run?.head.state);
    equal(
      children.forced ?? 0,
      runs.filter((run) => run?.head.state === 'SUCCESS' && countOf(run, 'FORCED_SUCCESS')).length,
    );
    const count = (...wanted: string[]) => states.filter((state) => state && wanted.includes(state)).length;
    deepStrictEqual(
      [children.going, children.held, children.succeeded, children.failed],
      [count('RUNNING', 'PAUSED', 'CANCELLING'), count('BLOCKED'), count('SUCCESS'), count('FAILED', 'CANCELLED')],
    );
  }
}

test('random graphs keep every promise through random results, controls and crashes', () => {
  const seen = new Set<string>();
  const property = fc.property(
    anyJob(sometimes(...ALL), 7),
    anyJob(sometimes(...ALL), 7),
    anyJob(sometimes(...SIMPLE), 2),
    fc.array(anyMove, { maxLength: 120, size: 'max' }),
    (main, edited, child, moves) => {
      const world = new World({ child: jobOf(child) });
      const latest = jobOf({ ...edited, tasks: [...main.tasks.slice(0, 3), ...edited.tasks.slice(3)] }, 2);
      const started = new Set<string>();
      world.onStep = (run, command, result) => {
        seen.add(command.type);
        for (const { state } of result.changes.tasks) seen.add(state);
        checkStep(world, run, command, result, started);
      };
      world.create('main', jobOf(main));
      for (const [i, move] of moves.entries()) {
        if (i > 0 || move.a % 4 > 0) world.send('main', { type: 'begin' });
        play(world, move, latest);
        checkChildren(world);
      }
      playToTheEnd(world);
    },
  );
  fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 400) });
  expect([...Object.keys(MUTATION), ...TASK_STATES, 'childMoved', 'wake'].filter((each) => !seen.has(each))).toEqual(
    [],
  );
});

/** Whether a failure of this task's child is bound to become its run's, and to be told of at once. */
function sharesFailures(run: Run, name: string) {
  const { allowFailure, retry, block } = definitionOf(run, name);
  const { state, memory } = taskOf(run, name);
  const blocksBelowTheTop = block === 'on-failure' && run.head.parentRunId !== null;
  return state === 'RUNNING' && !memory.stopping && !allowFailure && retry.times === 0 && !blocksBelowTheTop;
}

test('with nobody repairing, the top of three levels tells of a failure at once, once, and only if it fails', () => {
  const parentOf = (job: string) => anyJob(fc.constantFrom({ job }, { job, forEach: '[1, 2]' }, undefined), 2);
  const unaided = anyMove.filter(({ move }) => move !== 'control' && move !== 'latest');
  const moves = fc.array(unaided, { maxLength: 60, size: 'max' });
  let passedUp = 0;
  const property = fc.property(
    parentOf('middle'),
    parentOf('child'),
    anyJob(sometimes(...SIMPLE), 2),
    moves,
    (main, middle, child, all) => {
      const world = new World({ middle: jobOf(middle), child: jobOf(child) });
      const failuresOf = (id: string) =>
        world.notices.flatMap((one) => (one.run === id && one.type === 'failed' ? one : []));
      const mustHaveFailed = new Set<string>();
      world.onStep = ({ head: { parentRunId, input } }, _command, { notices, changes }) => {
        const blocksOnIt = changes.tasks.some(({ memory }) => memory.hold === 'failure');
        if (!parentRunId || !input.parent || blocksOnIt) return;
        if (notices.some(({ type }) => type === 'failed') && sharesFailures(world.run(parentRunId), input.parent.task))
          mustHaveFailed.add(parentRunId);
      };
      const { job } = world.create('main', jobOf(main));
      world.send('main', { type: 'begin' });
      for (const move of all) {
        play(world, move, job);
        for (const id of mustHaveFailed) ok(failuresOf(id).length > 0, 'at once');
      }
      playToTheEnd(world);

      const told = failuresOf('main').filter(({ afterTimeout }) => !afterTimeout);
      const wasHeld = world.notices.some(({ run, type }) => run === 'main' && type === 'held');
      // A task that may fail still tells of it when it blocks.
      const failed = world.run('main').head.state === 'FAILED';
      ok(failed ? told.length === 1 : told.length <= Number(wasHeld), 'once, if it fails');
      for (const { origin, timedOut } of told) {
        if (!origin) continue;
        ok(
          failuresOf(origin.runId).some((one) => one.task === origin.task && one.timedOut === timedOut),
          'as it began',
        );
        passedUp++;
      }
    },
  );
  fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 400) });
  expect(passedUp).toBeGreaterThan(20);
});
