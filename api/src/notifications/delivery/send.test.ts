import { setImmediate as nextPass } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createMeter } from '../../runtime/meter/meter';
import { send } from './send';

test('tries that waited for one read of their workspace are prepared a few in each pass of the event loop', async () => {
  let now = 0;
  let prepared = 0;
  const workspace = Promise.resolve({ trusted: false });
  // Opening the channel's config is the first step of preparing a message. Nothing is sent.
  function open() {
    now += 3;
    prepared += 1;
    throw new Error('Far enough.');
  }
  const app = { database: {}, meter: createMeter(() => now), workspaces: { byId: () => workspace }, vault: { open } };
  const record = { workspaceId: 'a', medium: 'WEBHOOK', channel: { type: 'WEBHOOK' }, alertConfigs: [] };

  const tries = Promise.allSettled(Array.from({ length: 40 }, () => send(app, record, [record])));
  await nextPass();
  expect(prepared).toBeLessThan(5);
  await tries;
  expect(prepared).toBe(40);
});
