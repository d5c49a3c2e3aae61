import { Gauge } from 'prom-client';
import { NIL, v7 } from 'uuid';
import { paced } from '../runtime/pace';
import { createAttemptTracker, type TrackerApp } from './attempt-tracker';
import { createOwnLease } from './own-lease';
import { cancelContinuousRuns } from './planned-stop';
import { createRunner } from './runner';
import { createSlots } from './slots';
import { DRAIN_MS, FINAL_REPORT_MS } from './timing';

/** The worker inside every server. */
export function startBuiltInWorker(app: TrackerApp) {
  const { settings, lifecycle, leases, supervisor } = app;
  const id = v7();
  const runner = createRunner(app.clock.machine.monotonic, app.meter);
  const registration = {
    workspaceId: NIL,
    id,
    name: 'built-in',
    tokenId: null,
    queues: [],
    capabilities: runner.capabilities,
    slots: settings.slots,
    leaseMs: settings.leaseMs,
  };
  const slots = createSlots(settings.slots, settings.processSlots);
  /** The workspaces that were trusted when they last reserved a slot. */
  const trusted = new Set<string>();

  const tracker = createAttemptTracker(app, {
    id,
    serves: null,
    capabilities: new Set(runner.capabilities),
    slots,
    hasRoom(workspace, process) {
      if (workspace.trusted) trusted.add(workspace.id);
      else trusted.delete(workspace.id);
      return (workspace.trusted || !process) && slots.hasRoom(workspace.id, process, workspace.quotas?.runningTasks);
    },
    start(order, entry) {
      lease.guard();
      runner.start(order, {
        account: entry.attempt.workspaceId,
        network: app.outbound(trusted.has(entry.attempt.workspaceId)),
        log: (text) => tracker.logOf(entry).write(text),
        finish: (result) => tracker.finish(entry, result),
      });
    },
    stop: runner.stop,
  });

  new Gauge({
    name: 'belfry_built_in_tasks',
    help: "Tasks that hold a slot of this server's built-in worker.",
    registers: [app.metrics],
    collect() {
      this.set(slots.used());
    },
  });

  const checks = paced(0, () =>
    Promise.all([
      supervisor.watch('finding lost workers').run(leases.expire),
      supervisor.watch('checking on running tasks').run(tracker.reconcile),
    ]),
  );
  const lease = createOwnLease(app, registration, { renewed: checks.poke, ranOut: runner.stopThoseWithRetries });

  async function finishWork() {
    tracker.drain();
    const cancel = app.clock.at(app.clock.now() + DRAIN_MS, () => {
      tracker.stopUnsent();
      runner.stopAll();
    });
    const deadline = AbortSignal.timeout(DRAIN_MS + FINAL_REPORT_MS);
    void supervisor.watch('stopping continuous jobs').run(async () => {
      await tracker.untilSent(deadline);
      if (tracker.activeCount() > 0) await cancelContinuousRuns(app, id);
    });
    await tracker.untilFinished(deadline);
    cancel();
  }
  let drained: Promise<void> | undefined;
  const drain = () => {
    drained ??= finishWork();
    return drained;
  };

  lifecycle.onStart(async () => {
    await lease.start();
    tracker.attach();
  });
  lifecycle.onDrain(drain);
  lifecycle.onStop(async () => {
    await drain();
    tracker.detach();
    runner.close();
    await lease.end();
  });
}
