import type { Command } from '../../engine/types';
import type { MaintenanceWindow } from '../../jobs/maintenance-windows';

const iso = (instant: number) => new Date(instant).toISOString().replace('.000', '');

export const waitForWindow = ({ endsAt, comment }: Pick<MaintenanceWindow, 'endsAt' | 'comment'>): Command => ({
  type: 'wait',
  waitsFor: 'maintenance',
  reason: `Held for maintenance until ${iso(endsAt)}: ${comment}`,
});
