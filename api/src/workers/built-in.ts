import { Gauge } from 'prom-client';
import { NIL, v7 } from 'uuid';
import { paced } from '../runtime/pace';
import { createRoster, type RosterApp } from './roster';
import { createRunner } from './runner';
import { createSlots } from './slots';
import { beatInterval, DRAIN_MS, LAST_WORDS_MS } from './timing';

/** The worker inside every server. */
export function startBuiltInWorker(app: RosterApp) {
  const { settings, lifecycle, leases } = app;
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
  const failed = (error: unknown) => app.log.debug({ err: error }, 'A heartbeat failed');

  const checks = paced(0, async () => {
    await Promise.all([leases.expire(), roster.reconcile()].map((check) => check.catch(failed)));
  });
  async function beat() {
    await leases.renewOwn(id);
    cutOff?.refresh();
    checks.poke();
  }

  async function finishWork() {
    roster.drain();
    const cancel = app.clock.at(app.clock.now() + DRAIN_MS, runner.stopAll);
    await roster.finished(AbortSignal.timeout(DRAIN_MS + LAST_WORDS_MS));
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
    beats = setInterval(() => beat().catch(failed), beatInterval(settings.leaseMs)).unref();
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
