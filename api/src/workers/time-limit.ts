import type { Clock } from '../runtime/clock';

/** Calls `over` once a task has had `length` of its own time, unless it is cancelled. */
export class TimeLimit {
  private waits = 0;
  private countedAt = 0;
  /** The waiting by which the timer has yet to be put off. */
  private waited = 0;
  cancel: () => void;

  constructor(
    private readonly clock: Clock,
    length: number,
    private readonly over: () => void,
  ) {
    this.cancel = this.arm(length);
  }

  /** The time until `wait` resolves is not the task's own. */
  async leaveOut(wait: Promise<void>) {
    this.count();
    this.waits++;
    await wait;
    this.count();
    this.waits--;
  }

  private count() {
    const now = this.clock.now();
    if (this.waits > 0) this.waited += now - this.countedAt;
    this.countedAt = now;
  }

  private arm(left: number): () => void {
    this.waited = 0;
    return this.clock.at(this.clock.now() + left, () => {
      this.count();
      if (this.waited > 0) this.cancel = this.arm(this.waited);
      else this.over();
    });
  }
}
