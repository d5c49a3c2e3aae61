import { type ReasonCode, type Shape, storedShape } from '@belfry/db';
import type { EventData, EventKind } from './types';

/** Version 2 of a run's event has the reason only in words. */
const CODES_OF_V2 = new Map<string | null, ReasonCode>([
  ['Skipped, because an earlier run was unfinished.', 'overlap'],
  ['Replaced by a newer run.', 'replaced'],
  ['Dropped 1 missed slot: the next one came before a worker took its run.', 'noWorker'],
]);

export const EVENT_DATA: { [Kind in EventKind]: Shape<EventData[Kind]> } = {
  run: storedShape<EventData['run']>(
    'run event',
    ({ run, ...rest }: EventData['run']) => {
      const counts = run.trigger !== 'TEST' && run.trigger !== 'BACKFILL';
      return { ...rest, run: { ...run, countsUntil: counts ? run.createdAt : null } };
    },
    ({ run, ...rest }: EventData['run']) => ({
      ...rest,
      run: { ...run, reasonCode: CODES_OF_V2.get(run.reason) ?? null },
    }),
  ),
  job: storedShape<EventData['job']>('job event'),
  record: storedShape<EventData['record']>('record event'),
  incident: storedShape<EventData['incident']>('incident event'),
};
