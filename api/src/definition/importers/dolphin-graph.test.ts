import { describe, expect, test } from 'vitest';
import { holds } from '../expressions/evaluate';
import { code, imported, SHELL, workflow } from './dolphin.fixture';

describe('branches', () => {
  test('on a result let the failure before them pass', () => {
    const dependence = {
      relation: 'AND',
      dependTaskList: [{ relation: 'AND', dependItemList: [{ depTaskCode: code(1), status: 'SUCCESS' }] }],
    };
    const conditionResult = { successNode: [code(3)], failedNode: [code(4)] };
    const { tasks } = imported(
      workflow([SHELL, ['CONDITIONS', { dependence, conditionResult }], SHELL, SHELL], {
        edges: [
          [0, 1],
          [1, 2],
          [1, 3],
        ],
      }),
    );
    expect(tasks).toMatchObject([
      { allowFailure: true },
      { needs: ['t0'] },
      { if: 'tasks.t0.ok' },
      { if: '!(tasks.t0.ok)' },
    ]);
  });

  const conditions = (asked, successNode, failedNode) => {
    const dependItemList = asked.map((n) => ({ depTaskCode: code(n + 1), status: 'SUCCESS' }));
    const conditionResult = { successNode: [code(successNode + 1)], failedNode: [code(failedNode + 1)] };
    return ['CONDITIONS', { dependence: { dependTaskList: [{ dependItemList }] }, conditionResult }];
  };
  const choice = (condition, yes, no) => [
    'SWITCH',
    { switchResult: { dependTaskList: [{ condition, nextNode: code(yes + 1) }], nextNode: code(no + 1) } },
  ];
  const graph = (tasks, edges) => workflow(tasks, { edges: edges.split(' ').map((edge) => [...edge].map(Number)) });

  /** The numbers of the tasks that start, by the manual's rules. They are listed with their needs first. */
  function started(exported, failing = -1) {
    const { tasks, scope } = imported(exported);
    const stopping = new Set();
    return tasks
      .flatMap(({ name, needs, allowFailure, if: condition = 'true' }, n) => {
        const stopped = needs.some((need) => stopping.has(need));
        const reached = needs.length === 0 || needs.some((need) => !scope.tasks[need].skipped);
        const starts = !stopped && reached && holds(condition, scope);
        const failed = starts && n === failing;
        scope.tasks[name] = { ok: starts && !failed, failed, skipped: !starts && !stopped };
        if (stopped || (failed && !allowFailure)) stopping.add(name);
        return starts ? n : [];
      })
      .join('');
  }

  test('excuse only the tasks just before them', () => {
    const exported = graph([SHELL, SHELL, conditions([0, 1], 3, 4), SHELL, SHELL], '01 12 23 24');
    expect([-1, 0, 1].map((failing) => started(exported, failing))).toEqual(['0123', '0', '0124']);
  });

  test('let nothing else go on from a task that failed', () => {
    const exported = graph([SHELL, conditions([0], 2, 3), SHELL, SHELL, SHELL, SHELL, SHELL], '01 12 13 04 46 56');
    expect([-1, 0].map((failing) => started(exported, failing))).toEqual(['012456', '0135']);
    expect(imported(exported).verdicts[1].reason).toContain('skips t4');
  });

  test('are not taken for a task that is switched off, or that was not imported', () => {
    const after = (first) => graph([first, conditions([0], 2, 3), SHELL, SHELL], '01 12 13');
    expect(started(after([...SHELL, { flag: 'NO' }]))).toBe('013');
    expect(started(after(['SPARK', {}]), 0)).toBe('0');
    expect(imported(after(['SPARK', {}])).verdicts[1].reason).toContain('allowFailure');
  });

  test('are not all taken when what chooses is switched off', () => {
    const { verdicts } = imported(graph([[...choice('${n} > 1', 1, 2), { flag: 'NO' }], SHELL, SHELL], '01 02'));
    expect(verdicts[1].status).toBe('refused');
  });

  test('point out a task that follows on none of them', () => {
    const { verdicts } = imported(graph([choice('${n} > 1', 1, 2), SHELL, SHELL, SHELL], '01 02 03'));
    expect(verdicts[1].reason).toContain('t3 follows it on no branch');
  });

  test('of a switch may lead into each other', () => {
    const optional = (condition) => started(graph([choice(condition, 1, 2), SHELL, SHELL], '01 02 12'));
    expect(['${n} > 1', '${n} > 9'].map(optional)).toEqual(['012', '02']);
  });

  test('are not chosen by a task that was skipped', () => {
    const tasks = [
      SHELL,
      conditions([0], 2, 3),
      SHELL,
      SHELL,
      conditions([2], 6, 7),
      conditions([3], 6, 7),
      SHELL,
      SHELL,
    ];
    const exported = graph(tasks, '01 12 13 24 35 46 47 56 57');
    expect([-1, 2].map((failing) => started(exported, failing))).toEqual(['01246', '01247']);
  });

  test('of a switch take the first true case', () => {
    const dependTaskList = [
      { condition: '${n} > 10', nextNode: code(2) },
      { condition: '${n} > 2 && ${region} == "eu west"', nextNode: [code(3)] },
    ];
    const { tasks, scope } = imported(
      workflow([['SWITCH', { switchResult: { dependTaskList, nextNode: code(4) } }], SHELL, SHELL, SHELL]),
    );
    const taken = (n) =>
      tasks
        .slice(1)
        .filter((task) => holds(task.if, { ...scope, params: { ...scope.params, n } }))
        .map((task) => task.name);
    expect(['11', '5', '1'].map(taken)).toEqual([['t1'], ['t2'], ['t3']]);
  });
});
