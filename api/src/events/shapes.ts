import { type Shape, storedShape } from '@belfry/db';
import type { EventData, EventKind } from './types';

export const EVENT_DATA: { [Kind in EventKind]: Shape<EventData[Kind]> } = {
  run: storedShape<EventData['run']>('run event', ({ run, ...rest }: EventData['run']) => {
    const counts = run.trigger !== 'TEST' && run.trigger !== 'BACKFILL';
    return { ...rest, run: { ...run, countsUntil: counts ? run.createdAt : null } };
  }),
  job: storedShape<EventData['job']>('job event'),
  record: storedShape<EventData['record']>('record event'),
  incident: storedShape<EventData['incident']>('incident event'),
};
