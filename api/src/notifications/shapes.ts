import { storedShape } from '@belfry/db';
import { withCountsUntil } from '../runs/health';
import type { AlertState } from './decide/alert-state';
import type { Occurrence } from './decide/types';
import type { Content } from './messages/render';

/** The fields of version 2 that version 3 renames. */
interface Version2 {
  actions: object;
  incident: {
    told: { through: string[] }[];
    progress: Record<string, { owed: { names: string[]; lookAt: number; uncovered: boolean } | null }>;
  } | null;
}

function renameIncidentFields({ told, progress, ...incident }: NonNullable<Version2['incident']>) {
  const routes = Object.entries(progress).map(([key, { owed, ...rest }]) => [
    key,
    { ...rest, inhibition: owed && { names: owed.names, checkAt: owed.lookAt, wasClear: owed.uncovered } },
  ]);
  const announcements = told.map(({ through, ...rest }) => ({ ...rest, incidentIds: through }));
  return { ...incident, announcements, progress: Object.fromEntries(routes) };
}

export const ALERT_STATE = storedShape<AlertState>(
  'alert state',
  (old: { subject: string }) => withCountsUntil<Version2>(old, !old.subject.startsWith('backfill:')),
  ({ actions, incident, ...rest }: Version2) =>
    ({ ...rest, routes: actions, incident: incident && renameIncidentFields(incident) }) as AlertState,
);
export const OCCURRENCE = storedShape<Occurrence>('occurrence', (old: object) => withCountsUntil<Occurrence>(old));
export const RECORD_CONTENT = storedShape<Content>('record content');
