import { HOUR } from '../../definition/duration';
import { describeSlotRate, slotsPerHourOf } from '../../jobs/slot-quota';
import type { RunsApp } from '../../runs/feature';

const SECOND = 1000;

/**
 * Slows the schedules of a workspace that has more slots than its quota allows, as after an upgrade or a lowered quota, to
 * the quota's rate. A workspace within its quota is never slowed, however its slots bunch up.
 */
export function createSlotRate(app: RunsApp) {
  const { monotonic } = app.clock.machine;
  /** By workspace, until when its slots so far would have lasted at the quota's rate. */
  const paidUntil = new Map<string, number>();
  /** By workspace, why it is being slowed. */
  const reasons = new Map<string, string>();

  async function check(workspaceId: string, quota: number) {
    const slots = await app.meter.connections.hold(workspaceId, 1, () => slotsPerHourOf(app.database.db, workspaceId));
    if (slots <= quota) return void reasons.delete(workspaceId);
    const reason = describeSlotRate(slots, quota);
    if (!reasons.has(workspaceId)) {
      const message = `${reason} They are slowed to that rate, so slots run late, or are dropped as each job's "missed" says. Pause some jobs, or ask the administrator for a higher quota.`;
      app.supervisor.tellAdmins({ about: 'schedules that are over their quota', message, workspaceId, level: 'warn' });
    }
    reasons.set(workspaceId, reason);
  }

  /** For one pass over the workspace's due jobs. */
  return async function rateOf(workspaceId: string) {
    const quota = (await app.workspaces.byId(workspaceId))?.quotas?.slotsPerHour ?? Infinity;
    const isAhead = () => (paidUntil.get(workspaceId) ?? 0) > monotonic.now();
    let isChecked = reasons.has(workspaceId);
    if (isChecked) await check(workspaceId, quota);
    return {
      reason: () => reasons.get(workspaceId),
      /** How many slots may fire now. */
      allowed: () => (!reasons.has(workspaceId) ? Infinity : isAhead() ? 0 : Math.ceil((quota * SECOND) / HOUR)),
      /** `written` resolves when their jobs have been counted, which those of an earlier version were not. */
      async fired(slots: number, written: Promise<unknown>) {
        const from = Math.max(paidUntil.get(workspaceId) ?? 0, monotonic.now() - SECOND);
        paidUntil.set(workspaceId, from + (slots * HOUR) / quota);
        // Adding up its schedules is costly, and needless until it has fired faster than the quota's rate.
        if (!isAhead() || reasons.has(workspaceId)) return;
        if (!isChecked) await written.then(() => check(workspaceId, quota));
        isChecked = true;
        paidUntil.set(workspaceId, monotonic.now() + (reasons.has(workspaceId) ? HOUR / quota : 0));
      },
    };
  };
}
