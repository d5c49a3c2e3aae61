import type { Graph, Node } from './graph';
import type { RunMemory, TaskMemory } from './memory';
import { nodeOf, type Run } from './run';
import { isActive } from './states';
import { countOf, type TaskTable, taskAt, writeTask } from './task-table';
import type { Effect, Notice, RunHead, Step, Task } from './types';

/** The changes of a step that is being worked out. Reads fall through to `base`, the run, which is never changed. */
export class StepDraft implements TaskTable {
  readonly graph: Graph;
  readonly tasks = new Map<string, Task>();
  readonly counts: number[];
  readonly settledNeeds = new Map<Node, number>();
  head: RunHead;
  /** Whether the run was paused or held when its QUEUED tasks were last launched. */
  suspended: boolean;
  /** Tasks that may be ready for a decision. */
  readonly toDecide: Node[] = [];
  /** Tasks that start in this step, unless it leaves the run paused or held. */
  readonly toLaunch: Node[] = [];
  readonly earlierAttempts: Step['earlierAttempts'] = [];
  readonly effects: Effect[] = [];
  readonly notices: Notice[] = [];

  constructor(
    readonly base: Run,
    readonly now: number,
  ) {
    this.graph = base.graph;
    this.counts = base.counts.slice();
    this.head = base.head;
    this.suspended = isSuspended(base);
  }

  get job() {
    return this.base.job.definition;
  }

  task(node: Node): Task {
    return taskAt(this, node);
  }

  /** Merges `change` into the task, and `memory` into its memory. The fields are listed because spreading is several times slower. */
  update(node: Node, change: Partial<Task>, memory?: TaskMemory) {
    const before = this.task(node);
    const {
      state = before.state,
      reason = before.reason,
      startedAt = before.startedAt,
      endedAt = before.endedAt,
      output = before.output,
      attempt = before.attempt,
      readyAt = before.readyAt,
    } = change;
    const remembered = memory ? { ...before.memory, ...memory } : (change.memory ?? before.memory);
    const task = { name: node.name, state, reason, startedAt, endedAt, output, attempt, readyAt, memory: remembered };
    writeTask(this, node, task, this.toDecide);
  }

  /** Marks an unchanged task as changed, so that `conclude` updates its timers and it is stored again. */
  touch(node: Node) {
    this.update(node, {});
  }

  updateHead(change: Partial<RunHead>) {
    this.head = { ...this.head, ...change };
  }

  remember(memory: RunMemory) {
    this.updateHead({ memory: { ...this.head.memory, ...memory } });
  }

  /** The active tasks that pass `test`. By name, so that a step does not depend on how its run came into memory. */
  active(test: (task: Task, node: Node) => boolean = () => true): Node[] {
    const nodes = [...this.base.active];
    for (const name of this.tasks.keys()) {
      const node = nodeOf(this, name);
      if (!this.base.active.has(node)) nodes.push(node);
    }
    return nodes
      .filter((node) => isActive(this.task(node)) && test(this.task(node), node))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Visits every task, so its cost grows with the job. */
  where(test: (task: Task, node: Node) => boolean): Node[] {
    return [...this.graph.nodes.values()].filter((node) => test(this.task(node), node));
  }
}

export const isHeld = (run: TaskTable) => countOf(run, 'BLOCKED') > 0;

/** Nothing new may start. */
export const isSuspended = (run: Run | StepDraft) => isHeld(run) || run.head.memory.paused !== undefined;

export function endRun(draft: StepDraft, { state, reason }: Pick<RunHead, 'state' | 'reason'>) {
  const { cancelled, repairs, failure, parentAttempt } = draft.head.memory;
  const memory = { cancelled, repairs, parentAttempt, failure: state === 'SUCCESS' ? undefined : failure };
  draft.updateHead({ state, reason, endedAt: draft.now, wakeAt: null, waitsFor: null, memory });
  draft.notices.push({
    type: 'ended',
    repaired: failure === 'repaired' || (failure !== undefined && repairs !== undefined),
  });
}
