import { isExecuted, workerKindOf } from '../../definition/kinds/table';
import type { TaskDefinition } from '../../definition/types';

/** The capabilities that a task requires of a worker, with spaces between. As text, it can key a list and an index. */
export type Requirements = string;

export const requirementsOf = (task: TaskDefinition): Requirements =>
  isExecuted(task) ? workerKindOf(task).requires(task).join(' ') : '';

export const missingFrom = (capabilities: ReadonlySet<string>, requires: Requirements) =>
  requires.split(' ').filter((capability) => !capabilities.has(capability));

export const meets = (capabilities: ReadonlySet<string>, requires: Requirements) =>
  capabilities.has(requires) || missingFrom(capabilities, requires).length === 0;

/**
 * All that an untrusted workspace may use on the server, because it reaches the outside only through the network guard.
 * Any other capability, including one that is added later, takes a worker of the workspace's own.
 */
const GUARDED = new Set(['http', 'sql']);
export const isGuarded = (requires: Requirements) => meets(GUARDED, requires);

/** Such a task takes one of a worker's process slots. */
export const startsProcess = (requires: Requirements) => /^process( |$)/.test(requires);
