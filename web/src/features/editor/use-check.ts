import { useEffect, useRef, useState } from 'react';
import { useQuery } from 'urql';
import { graphql, type ResultOf } from '@/client/graphql';
import { useWorkspace } from '@/client/workspace';

const CheckQuery = graphql(`
  query CheckDefinition($workspace: String!, $definition: String!) {
    checkDefinition(workspace: $workspace, definition: $definition) {
      issues { path message line column }
      name timezone scheduleInWords nextFires
      tasks { name needs kind block }
    }
  }
`);

export type Check = ResultOf<typeof CheckQuery>['checkDefinition'];

/** A task that has no kind yet comes as a gate, and must not be drawn as one. */
const tasksOf = ({ tasks, issues }: Check) =>
  tasks.map((task) =>
    task.kind === 'gate' && issues.some(({ path }) => path === `tasks.${task.name}`)
      ? { ...task, kind: 'unfinished' }
      : task,
  );

/** What the server makes of the text, asked whenever typing pauses. */
export function useCheck(source: string) {
  const { workspace } = useWorkspace();
  const [settled, setSettled] = useState(source);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(source), 250);
    return () => clearTimeout(timer);
  }, [source]);
  const [{ data, error }] = useQuery({ query: CheckQuery, variables: { workspace, definition: settled } });
  const check = data?.checkDefinition;

  // While a line is half typed, the last graph that could be read stays up.
  const drawn = useRef<Check['tasks']>([]);
  if (check && (check.tasks.length > 0 || check.issues.length === 0)) drawn.current = tasksOf(check);
  return { check, error, tasks: drawn.current };
}
