import { Gauge } from 'prom-client';
import { NIL, v7 } from 'uuid';
import { paced } from '../runtime/pace';
import { cancelContinuousRuns } from './planned-stop';
import { createRoster, type RosterApp } from './roster';
import { createRunner } from './runner';
import { createSlots } from './slots';
import { beatInterval, DRAIN_MS, LAST_WORDS_MS } from './timing';

/** The worker inside every server. */
export function startBuiltInWorker(app: RosterApp) {
  const { settings, lifecycle, leases, supervisor } = app;
  const id = v7();
  const registration = {
    workspaceId: NIL,
    id,
    name: 'built-in',
    tokenId: null,
    queues: [],
    slots: settings.slots,
    leaseMs: settings.leaseMs,
  };
  const runner = createRunner(app.clock);
  const slots = createSlots(settings.slots, settings.processSlots);
  /** As of each workspace's latest reservation. */
  const trusted = new Set<string>();

  const roster = createRoster(app, {
    id,
    serves: null,
    slots,
    hasRoom(workspace, process) {
      if (workspace.trusted) trusted.add(workspace.id);
      else trusted.delete(workspace.id);
      return (workspace.trusted || !process) && slots.hasRoom(workspace.id, process, workspace.quotas?.runningTasks);
    },
    start: (order, entry) =>
      runner.start(order, {
        network: app.outbound(trusted.has(entry.attempt.workspaceId)),
        log: (text) => roster.logOf(entry).write(text),
        finish: (result) => void roster.finish(entry, result),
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

  let cutOff: NodeJS.Timeout | undefined;
  let beats: NodeJS.Timeout | undefined;
  const heartbeat = supervisor.watch('its heartbeat');

  const checks = paced(0, () =>
    Promise.all([
      supervisor.watch('finding lost workers').run(leases.expire),
      supervisor.watch('checking on running tasks').run(roster.reconcile),
    ]),
  );
  async function beat() {
    // After a failover to a replica that was behind, this server's row may be missing.
    if (!(await leases.renewOwn(id))) await leases.renew(registration, 'ONLINE');
    cutOff?.refresh();
    checks.poke();
  }

  async function finishWork() {
    roster.drain();
    const cancel = app.clock.at(app.clock.now() + DRAIN_MS, runner.stopAll);
    const deadline = AbortSignal.timeout(DRAIN_MS + LAST_WORDS_MS);
    void supervisor.watch('stopping continuous jobs').run(async () => {
      await roster.handedOver(deadline);
      if (roster.inHand() > 0) await cancelContinuousRuns(app, id);
    });
    await roster.finished(deadline);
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
    cutOff = setTimeout(runner.stopThoseWithRetries, settings.leaseMs).unref();
    beats = setInterval(() => heartbeat.run(beat), beatInterval(settings.leaseMs)).unref();
    roster.attach();
  });
  lifecycle.onDrain(drain);
  lifecycle.onStop(async () => {
    await drain();
    clearTimeout(cutOff);
    clearInterval(beats);
    roster.detach();
    runner.close();
    // If this fails, the lease runs out instead.
    if (beats) await leases.renew(registration, 'STOPPED').catch(() => {});
  });
}
