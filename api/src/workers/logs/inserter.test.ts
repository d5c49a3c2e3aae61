import { Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { createMeter } from '../../runtime/meter/meter';
import { createLogInserter } from './inserter';

test("a statement is bounded in bytes, a light workspace's rows go first, and a bad row fails alone", async () => {
  const statements: string[] = [];
  const values = (rows) => ({
    async onConflictDoNothing() {
      statements.push(rows.map(({ text }) => text).join(''));
      if (rows.some(({ text }) => text === '!')) throw new Error('It is refused.');
    },
  });
  const app = { database: { db: { insert: () => ({ values }) } }, signals: { send() {} } };
  const { insert } = createLogInserter({ ...app, meter: createMeter(), metrics: new Registry() }, (work) => work());
  const write = (workspace, text, size) => insert(workspace, [{ text, size }], true).catch(() => text);
  const failed = await Promise.all([
    ...[...'abcde!'].map((text) => write('loud', text, 256 * 1024)),
    write('quiet', 'Q', 10),
  ]);
  expect(statements).toEqual(['a', 'Qbc', 'de', '!', '!']);
  expect(failed.filter(Boolean)).toEqual(['!']);
});
