import { duration } from '../fields';
import { engineKind } from './kind';

export const wait = engineKind({
  schema: duration.describe('Waits for this long.'),
  keys: {},
  parse: (duration) => ({ duration }),
  sites: () => [],
});

/** The one task of a heartbeat job. It waits for a ping, and its timeout is the grace. */
export const ping = engineKind({ schema: null, keys: {}, parse: () => ({}), sites: () => [] });
