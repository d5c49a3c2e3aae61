import type { Command } from '../../engine/types';

/** A silence with `hold`. One that names no job and no tag covers them all. */
export interface MaintenanceWindow {
  workspaceId: string;
  jobs: string[];
  tags: string[];
  endsAt: number;
  comment: string;
}

/** Of the windows that cover the job, the one that ends last. They are in the order of their ends. */
export const windowOver = (windows: MaintenanceWindow[], job: { workspaceId: string; name: string; tags: string[] }) =>
  windows.findLast(
    ({ workspaceId, jobs: names, tags }) =>
      workspaceId === job.workspaceId &&
      (names.length + tags.length === 0 || names.includes(job.name) || tags.some((tag) => job.tags.includes(tag))),
  );

const iso = (instant: number) => new Date(instant).toISOString().replace('.000', '');

export const waitForWindow = ({ endsAt, comment }: Pick<MaintenanceWindow, 'endsAt' | 'comment'>): Command => ({
  type: 'wait',
  waitsFor: 'maintenance',
  reason: `Held for maintenance until ${iso(endsAt)}: ${comment}`,
});
