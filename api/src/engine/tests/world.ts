import type { Actor } from '@belfry/db';
import { parseDuration } from '../../definition/duration';
import { parseDefinition } from '../../definition/parse';
import type { Json } from '../../definition/types';
import { Refusal } from '../../runtime/errors';
import { outputOf, pendingChildAction } from '../child-actions';
import { apply, newHead, nodeOf, type Run, restoreRun, taskOf } from '../run';
import { step as stepInPieces } from '../step';
import { taskAt } from '../task-table';
import type {
  AttemptResult,
  ChildActionResult,
  Command,
  Control,
  Effect,
  JobVersion,
  Notice,
  RunInput,
  Step,
} from '../types';

export const ANA: Actor = { kind: 'member', id: '1', name: 'ana@example.com' };
export const BO: Actor = { kind: 'member', id: '2', name: 'bo@example.com' };

const KINDS = ['shell', 'gate', 'job', 'wait'];

/** A task that names no kind is a shell task. */
export function versionOf(tasks: Record<string, object>, job: object = {}, version = 1): JobVersion {
  const written = Object.entries(tasks).map(([name, task]) => [
    name,
    KINDS.some((kind) => kind in task) ? task : { shell: 'true', ...task },
  ]);
  const source = JSON.stringify({ name: 'main', ...job, tasks: Object.fromEntries(written) });
  return { id: `version-${version}`, version, definition: parseDefinition(source) };
}

export function step(run: Run, command: Command, now: number): Step | null {
  const pieces = stepInPieces(run, command, now);
  for (let piece = pieces.next(); ; piece = pieces.next()) if (piece.done) return piece.value;
}

/** Runs, their children and a clock, all in memory: what the commit loop and `runs/children/actions.ts` do, in small. */
export class World {
  now = 0;
  readonly runs = new Map<string, Run>();
  readonly notices: (Notice & { run: string })[] = [];
  readonly effects: (Effect & { run: string })[] = [];
  /** Child actions that were asked for and are not done yet, as a run's id and a task. */
  actions: [string, string][] = [];
  /** Sees each step before it is applied. */
  onStep?: (run: Run, command: Command, result: Step) => void;

  constructor(readonly jobs: Record<string, JobVersion> = {}) {}

  create(id: string, job: JobVersion, parentRunId: string | null = null, parent?: RunInput['parent']): Run {
    const input = {
      params: job.definition.params,
      date: '2027-01-02',
      previousDate: '2027-01-01',
      scripts: {},
      parent,
    };
    const origin = {
      trigger: 'MANUAL',
      scheduledFor: null,
      countsUntil: null,
      backfillId: null,
      startedBy: null,
    } as const;
    const run = restoreRun(job, newHead({ ...origin, id, parentRunId, createdAt: this.now, input }), []);
    this.runs.set(id, run);
    return run;
  }

  run(id: string): Run {
    const run = this.runs.get(id);
    if (!run) throw new Error(`There is no run ${id}.`);
    return run;
  }

  send(id: string, command: Command): Step | null {
    const run = this.run(id);
    const result = step(run, command, this.now);
    if (!result) return null;
    this.onStep?.(run, command, result);
    apply(run, result.changes);
    for (const notice of result.notices) this.notices.push({ ...notice, run: id });
    for (const effect of result.effects) {
      if (effect.type === 'childAction') this.actions.push([id, effect.task]);
      else this.effects.push({ ...effect, run: id });
    }
    if (result.toParent && run.head.parentRunId) this.send(run.head.parentRunId, result.toParent);
    return result;
  }

  /** Returns false if the control does not fit. */
  attempt(id: string, command: Command): boolean {
    try {
      this.send(id, command);
      return true;
    } catch (error) {
      if (error instanceof Refusal) return false;
      throw error;
    }
  }

  /** With `crash`, the work is done but the parent never hears that it was. */
  runAction(id: string, task: string, crash = false) {
    const run = this.run(id);
    const node = run.graph.nodes.get(task);
    const action = node && pendingChildAction(run, node);
    if (!action || node.definition.kind !== 'job') return;
    const { attempt, memory } = taskOf(run, task);
    const { generation = 0, total = 0, next = 0 } = memory.children ?? {};
    const number = attempt?.number ?? 0;
    const idOf = (index: number) => `${id}/${task}.${generation}.${index}`;
    const ids = () => Array.from({ length: total }, (_, index) => idOf(index));
    let done: ChildActionResult;
    if (action.action === 'control') {
      for (const child of ids()) if (this.runs.has(child)) this.attempt(child, { type: action.type });
      done = { action: 'control', request: action.request };
    } else if (action.action === 'collect') {
      const outputs = ids().map((child) => outputOf(this.run(child)));
      done = { action: 'collect', attempt: number, output: node.definition.forEach ? outputs : (outputs[0] ?? null) };
    } else {
      const job = this.jobs[node.definition.job] ?? run.job;
      const depth = (run.head.input.parent?.depth ?? 0) + 1;
      const end = Math.min(total, next + action.room);
      for (let index = next; index < end; index++) {
        if (!this.runs.has(idOf(index))) this.create(idOf(index), job, id, { task, generation, index, depth });
        this.send(idOf(index), { type: 'startChild', attempt: number });
      }
      done = { action: 'start', attempt: number, next: end };
    }
    if (!crash) this.send(id, { type: 'childActionDone', task, generation, ...done });
  }

  runActions() {
    for (const request of this.actions) this.runAction(...request);
    this.actions = [];
  }

  nextWake(): number {
    return Math.min(...Array.from(this.runs.values(), ({ head }) => head.wakeAt ?? Infinity));
  }

  /** Sets the clock, and wakes the runs whose stored `wakeAt` has come. */
  jumpTo(instant: number) {
    this.now = Math.max(this.now, instant);
    for (const [id, { head }] of this.runs) if ((head.wakeAt ?? Infinity) <= this.now) this.send(id, { type: 'wake' });
  }
}

type TaskControl = Extract<Control, { task: string }>;

/** One run, told as a timeline. Child actions are run after each line of it. */
class Timeline {
  constructor(
    readonly world: World,
    readonly id: string,
  ) {}

  get run() {
    return this.world.run(this.id);
  }
  get state() {
    return this.run.head.state;
  }
  /** The run's state and its tasks', as in `RUNNING a:SUCCESS b:QUEUED`. */
  get picture() {
    const tasks = Array.from(this.run.graph.nodes.values(), (node) => `${node.name}:${taskAt(this.run, node).state}`);
    return [this.state, ...tasks].join(' ');
  }
  /** The tasks that a worker may take. */
  get ready() {
    return [...this.run.graph.nodes.keys()].filter((name) => this.task(name).readyAt !== null);
  }
  get notices() {
    return this.world.notices.filter(({ run }) => run === this.id);
  }
  task(name: string) {
    return taskAt(this.run, nodeOf(this.run, name));
  }
  attempts(name: string) {
    return this.task(name).attempt?.number ?? 0;
  }
  child(task: string, index = 0) {
    return new Timeline(this.world, `${this.id}/${task}.${this.task(task).memory.children?.generation}.${index}`);
  }

  send(command: Command) {
    this.world.send(this.id, command);
    this.world.runActions();
    return this;
  }
  use(type: Control['type'], task?: string, more: Partial<TaskControl> | object = {}) {
    return this.send({ type, by: ANA, ...(task && { task }), ...more } as Control);
  }
  start(...tasks: string[]) {
    for (const task of tasks) {
      if (!this.world.send(this.id, { type: 'start', task, workerId: 'w' })) throw new Error(`${task} is not ready.`);
    }
    return this;
  }
  private report(task: string, result: AttemptResult) {
    if (this.task(task).state !== 'RUNNING') this.start(task);
    return this.send({ type: 'report', task, attempt: this.attempts(task), result });
  }
  succeed(task: string, output: Json = null) {
    return this.report(task, { ok: true, output });
  }
  fail(task: string, output?: Json) {
    return this.report(task, { ok: false, reason: 'It broke.', output });
  }
  pass(duration: string) {
    const { world } = this;
    const until = world.now + (parseDuration(duration) ?? Number.NaN);
    do {
      world.jumpTo(Math.min(world.nextWake(), until));
      world.runActions();
    } while (world.now < until);
    return this;
  }
}

/** A run that has not begun. */
export function create(tasks: Record<string, object>, job?: object, children?: Record<string, JobVersion>) {
  const world = new World(children);
  world.create('main', versionOf(tasks, job));
  return new Timeline(world, 'main');
}

export const begin = (...args: Parameters<typeof create>) => create(...args).send({ type: 'begin' });

/** Tasks that each need the one before. */
export const chain = (...names: string[]): Record<string, object> =>
  Object.fromEntries(names.map((name, i) => [name, { needs: names.slice(Math.max(0, i - 1), i) }]));

/** The code and message of the refusal that `act` throws. */
export function refusalOf(act: () => unknown): string {
  try {
    act();
  } catch (error) {
    if (error instanceof Refusal) return `${error.extensions.code}: ${error.message}`;
    throw error;
  }
  return 'It was not refused.';
}
