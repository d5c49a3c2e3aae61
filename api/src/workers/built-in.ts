import { Gauge } from 'prom-client';
import { NIL, v7 } from 'uuid';
import { paced } from '../runtime/pace';
import { createAttemptTracker, type TrackerApp } from './attempt-tracker';
import { cancelContinuousRuns } from './planned-stop';
import { createRunner } from './runner';
import { createSlots } from './slots';
import { DRAIN_MS, FINAL_REPORT_MS, heartbeatInterval } from './timing';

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
    start: (order, entry) =>
      runner.start(order, {
        account: entry.attempt.workspaceId,
        network: app.outbound(trusted.has(entry.attempt.workspaceId)),
        log: (text) => tracker.logOf(entry).write(text),
        finish: (result) => tracker.finish(entry, result),
      }),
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

  let leaseTimer: NodeJS.Timeout | undefined;
  let heartbeats: NodeJS.Timeout | undefined;
  const heartbeat = supervisor.watch('its heartbeat');

  const checks = paced(0, () =>
    Promise.all([
      supervisor.watch('finding lost workers').run(leases.expire),
      supervisor.watch('checking on running tasks').run(tracker.reconcile),
    ]),
  );
  async function beat() {
    // After a failover to a replica that was behind, this server's row may be missing.
    if (!(await leases.renewOwn(id))) await leases.renew(registration, 'ONLINE');
    leaseTimer?.refresh();
    checks.poke();
  }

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
    await leases.renew(registration, 'ONLINE');
    await leases.renewOwn(id);
    leaseTimer = setTimeout(runner.stopThoseWithRetries, settings.leaseMs).unref();
    heartbeats = setInterval(() => heartbeat.run(beat), heartbeatInterval(settings.leaseMs)).unref();
    tracker.attach();
  });
  lifecycle.onDrain(drain);
  lifecycle.onStop(async () => {
    await drain();
    clearTimeout(leaseTimer);
    clearInterval(heartbeats);
    tracker.detach();
    runner.close();
    // If this fails, the lease runs out instead.
    if (heartbeats) await leases.renew(registration, 'STOPPED').catch(() => {});
  });
}
