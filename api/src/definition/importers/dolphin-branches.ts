import type { TaskParams } from './dolphin-export';
import { PLACEHOLDER, quoted, required, type WorkflowVariables } from './dolphin-variables';
import { Unconvertible } from './report';

/** The codes of the tasks that a branch leads to, and the expression under which it is taken. */
export type Branch = { to: string[]; when: string };

export function joined(terms: string[], relation: string): string {
  if (terms.length < 2) return terms[0] ?? 'true';
  return terms.map((term) => (/ \|\| | && /.test(term) ? `(${term})` : term)).join(relation === 'OR' ? ' || ' : ' && ');
}

export function conditionBranches(
  { dependence, conditionResult }: TaskParams,
  hasResult: (code: string, result: 'ok' | 'failed') => string,
): Branch[] {
  const groups = dependence.dependTaskList.map(({ relation, dependItemList }) =>
    joined(
      dependItemList.map(({ depTaskCode, status }) => hasResult(depTaskCode, status === 'FAILURE' ? 'failed' : 'ok')),
      relation,
    ),
  );
  const holds = joined(groups, dependence.relation);
  return [
    { to: conditionResult.successNode, when: holds },
    { to: conditionResult.failedNode, when: `!(${holds})` },
  ];
}

const COMPARISON = new RegExp(
  `(['"]?)(${PLACEHOLDER.source})\\1\\s*(===?|!==?|[<>]=?)\\s*(?:(-?\\d+(?:\\.\\d+)?)|"([^"\\\\$]*)"|'([^'\\\\$]*)'|(true|false))`,
  'g',
);

/** A switch's conditions are JavaScript. Comparisons of a variable with a fixed value carry over. */
function conditionOf(condition: string, variables: WorkflowVariables): string {
  if (!/^[\s()&|!]*$/.test(condition.replace(COMPARISON, '')) || !condition.trim()) {
    throw new Unconvertible(`Its condition ${condition} is more than comparisons of variables with fixed values.`);
  }
  return condition.trim().replace(COMPARISON, (_, _quote, found, operator, number, double, single, truth) => {
    const value = required(variables.expression(found), found);
    const compare = operator.slice(0, 2);
    if (number !== undefined) return `double(${value}) ${compare} ${number.includes('.') ? number : `${number}.0`}`;
    return `${value} ${compare} ${quoted(double ?? single ?? truth)}`;
  });
}

/** The first true case wins. */
export function switchBranches({ switchResult }: TaskParams, variables: WorkflowVariables): Branch[] {
  if (switchResult.dependTaskList.length > 50) throw new Unconvertible('It has more than 50 cases.');
  const earlier: string[] = [];
  const cases = switchResult.dependTaskList.map(({ condition, nextNode }) => {
    const holds = conditionOf(condition, variables);
    const when = joined([...earlier, holds], 'AND');
    earlier.push(`!(${holds})`);
    return { to: nextNode, when };
  });
  return [...cases, { to: switchResult.nextNode, when: joined(earlier, 'AND') }];
}
