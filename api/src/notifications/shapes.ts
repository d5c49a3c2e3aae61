import { storedShape } from '@belfry/db';
import { withCountsUntil } from '../runs/health';
import type { Track } from './decide/track';
import type { Occurrence } from './decide/types';
import type { Content } from './messages/render';

export const ALERT_STATE = storedShape<Track>('alert state', (old: { subject: string }) =>
  withCountsUntil<Track>(old, !old.subject.startsWith('backfill:')),
);
export const OCCURRENCE = storedShape<Occurrence>('occurrence', (old: object) => withCountsUntil<Occurrence>(old));
export const RECORD_CONTENT = storedShape<Content>('record content');
