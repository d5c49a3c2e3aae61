import { type Shape, storedShape } from '@belfry/db';
import { RUN_EVENT } from './run-event';
import type { EventData, EventKind } from './types';

export const EVENT_DATA: { [Kind in EventKind]: Shape<EventData[Kind]> } = {
  run: RUN_EVENT,
  job: storedShape<EventData['job']>('job event'),
  record: storedShape<EventData['record']>('record event'),
  incident: storedShape<EventData['incident']>('incident event'),
};
