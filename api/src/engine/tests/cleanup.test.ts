import { describe, expect, test } from 'vitest';
import { begin, create, refusalOf, versionOf } from './world';

const tasks = (cleanup = {}) => ({
  create: {},
  work: { needs: 'create' },
  delete: { needs: 'work', when: 'always', ...cleanup },
  page: { needs: 'work', when: 'failure' },
});
const working = (cleanup?) => begin(tasks(cleanup)).succeed('create').start('work');

describe('after a cancel, a task with `when: always`', () => {
  test('runs once the work has stopped, and the run ends as cancelled', () => {
    const t = working().use('cancel');
    expect(t.picture).toBe('CANCELLING create:SUCCESS work:RUNNING delete:PENDING page:CANCELLED');
    expect(t.fail('work').ready).toEqual(['delete']);
    expect(t.succeed('delete').picture).toBe('CANCELLED create:SUCCESS work:CANCELLED delete:SUCCESS page:CANCELLED');
  });

  test('goes on if it was running, and starts though the run was paused', () => {
    expect(working().succeed('work').start('delete').use('cancel').task('delete').reason).toBeNull();
    expect(working().use('pause').succeed('work').use('cancel').ready).toEqual(['delete']);
  });

  test('is retried, and its failure is reported', () => {
    const t = working({ retry: 1 }).use('cancel').fail('work').fail('delete').pass('10s').fail('delete');
    expect([t.state, t.attempts('delete')]).toEqual(['CANCELLED', 2]);
    expect(t.notices).toContainEqual(expect.objectContaining({ type: 'failed', task: 'delete' }));
  });

  test('never waits for a person', () => {
    expect(working({ block: 'on-success' }).use('cancel').fail('work').succeed('delete').state).toBe('CANCELLED');
    expect(working({ block: 'on-failure' }).use('cancel').fail('work').fail('delete').state).toBe('CANCELLED');
    expect(working({ gate: {} }).use('cancel').fail('work').state).toBe('CANCELLED');
  });

  test("is stopped by a person's second cancel, and not by Belfry repeating its own", () => {
    const t = working().send({ type: 'cancel' }).fail('work').start('delete');
    expect(refusalOf(() => t.send({ type: 'cancel' }))).toMatch(/^CONFLICT/);
    expect(t.use('cancel').task('delete').reason).toBe('Stopping. Cancelled by ana@example.com.');
    expect(refusalOf(() => t.use('cancel'))).toMatch(/^CONFLICT/);
    expect(t.pass('1m').state).toBe('CANCELLED');
  });

  test('does not run if the run never began', () => {
    expect(create(tasks()).use('cancel').state).toBe('CANCELLED');
  });

  test('runs in a child too, until the parent is cancelled a second time', () => {
    const t = begin({ p: { job: 'child' } }, {}, { child: versionOf(tasks()) });
    const child = t.child('p').succeed('create');
    t.use('cancel').pass('1m');
    expect([t.state, child.ready]).toEqual(['CANCELLING', ['delete']]);
    expect([t.use('cancel').state, child.state]).toEqual(['CANCELLED', 'CANCELLED']);
  });

  test('runs again after the work is retried', () => {
    const t = working().use('cancel').fail('work').succeed('delete').use('retryFailed').succeed('work');
    expect(t.succeed('delete').state).toBe('SUCCESS');
  });
});
