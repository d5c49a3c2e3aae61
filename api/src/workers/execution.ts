import { formatDuration } from '../definition/duration';
import type { AttemptResult } from '../engine/types';
import type { Clock } from '../runtime/clock';
import { messageOf } from '../runtime/errors';
import type { Meter } from '../runtime/meter/meter';
import type { Shares } from '../runtime/meter/shares';
import type { ExecutionContext, Stop, UnreadResult } from './executors/executor';
import { Spool } from './executors/spool';
import { failure, limitDepth, type Order } from './orders';
import { TimeLimit } from './time-limit';

/** The time between asking work to stop and killing it. */
const GRACE = 10_000;
/** A result of up to this many bytes is read at once. */
const SMALL_RESULT = 4096;
/** A byte of a result takes about this many by the time that it has been parsed, masked and sent to the database. */
const GROWTH = 16;

const noSlice = () => undefined;
const failureOf = (error: unknown) => failure(messageOf(error));

export interface Surroundings extends Pick<ExecutionContext, 'network' | 'log'> {
  /** The meter's account for the work. */
  account: string;
  /** The result's memory counts as held until what this returns has resolved. */
  finish(result: AttemptResult): unknown;
}

/** What the executions of one runner share. */
export interface Shared {
  clock: Clock;
  meter: Meter;
  /** For messages that have arrived in part. */
  buffers: Shares;
  running: Map<string, Execution>;
}

/** One order, from its start to its result. It is a class because thousands of them are made each second. */
export class Execution implements ExecutionContext {
  readonly network: ExecutionContext['network'];
  readonly log: ExecutionContext['log'];
  readonly retriesLeft: boolean;
  private readonly key: string;
  private readonly limit?: TimeLimit;
  private stopWork?: Stop;
  /** Set once it is asked to stop. This is then reported in place of the executor's result. */
  private stopResult?: AttemptResult;
  private cancelKill?: () => void;
  private spools?: Set<Spool>;

  constructor(
    private readonly shared: Shared,
    { key, timeout, retriesLeft }: Order,
    private readonly surroundings: Surroundings,
  ) {
    this.network = surroundings.network;
    this.log = surroundings.log;
    this.retriesLeft = retriesLeft;
    this.key = key;
    if (timeout === undefined) return;
    this.limit = new TimeLimit(shared.clock, timeout, () =>
      this.stop({ ok: false, reason: `It timed out after ${formatDuration(timeout)}.`, timedOut: true }),
    );
  }

  start<Work>(execute: (work: Work, context: ExecutionContext) => Stop, work: Work) {
    this.shared.running.set(this.key, this);
    try {
      this.stopWork = execute(work, this);
    } catch (error) {
      this.finish(failureOf(error));
    }
  }

  stop(result: AttemptResult, grace = GRACE) {
    if (this.stopResult && grace === GRACE) return;
    const { clock } = this.shared;
    this.stopResult ??= result;
    this.cancelTimers();
    this.cancelKill = clock.at(clock.now() + grace, () => this.stopWork?.(true));
    this.stopWork?.(false);
  }

  slice() {
    return this.leaveOut(this.shared.meter.slice(this.surroundings.account));
  }

  async buffer(bytes: number) {
    const holding = this.shared.buffers.open(this.surroundings.account);
    await this.leaveOut(holding.waitFor(bytes));
    return holding.release;
  }

  spool() {
    this.spools ??= new Set();
    return new Spool(this.spools);
  }

  finish(ending: AttemptResult | UnreadResult) {
    this.shared.running.delete(this.key);
    this.cancelTimers();
    const result = this.stopResult ?? ending;
    if (!('read' in result)) this.report(result);
    else if (result.bytes > SMALL_RESULT) void this.readLarge(result);
    else
      void result.read(noSlice).then(
        (read) => void this.report(read),
        (error) => void this.report(failureOf(error)),
      );
  }

  /** Only work that has ended holds memory for its result, so the far side has no say in how long that is. */
  private async readLarge({ bytes, read }: UnreadResult) {
    const { meter } = this.shared;
    const { account } = this.surroundings;
    const slice = () => meter.slice(account);
    const memory = meter.memory.open(account, 'results');
    await memory.waitFor(bytes * GROWTH);
    try {
      const result = await read(slice).catch(failureOf);
      await slice();
      await this.report(result);
    } finally {
      memory.release();
    }
  }

  private report(result: AttemptResult) {
    for (const spool of this.spools ?? []) spool.close();
    return this.surroundings.finish(limitDepth(result));
  }

  private leaveOut(wait: Promise<void>) {
    return this.limit?.leaveOut(wait) ?? wait;
  }

  private cancelTimers() {
    this.limit?.cancel();
    this.cancelKill?.();
  }
}
