import { storedShape } from '@belfry/db';
import type { Track } from './decide/track';
import type { Occurrence } from './decide/types';
import type { Content } from './messages/render';

export const ALERT_STATE = storedShape<Track>('alert state');
export const OCCURRENCE = storedShape<Occurrence>('occurrence');
export const RECORD_CONTENT = storedShape<Content>('record content');
