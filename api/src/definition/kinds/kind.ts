import type { z } from 'zod';
import type { ExpressionSite } from '../expressions/sites';
import type { Scope } from '../json';
import type { Problem } from '../yaml';

/** What every kind of task says about itself. `Fields` is what it adds to a parsed task, which is stored as JSON. */
export interface TaskKind<Value, Keys, Fields> {
  /** For the value under the kind's own key, as in `shell: date`. Null for a kind that only Belfry makes. */
  schema: z.ZodType<Value> | null;
  /** The other keys that such a task may have. Kinds that share a key share its schema. */
  keys: { [Key in keyof Keys]: z.ZodType<Keys[Key]> };
  parse(value: Value, keys: Keys): Fields;
  /** Every place in the task that holds expressions. Saving checks them, and a run fetches only what they name. */
  sites(task: Fields): Iterable<ExpressionSite>;
  /** For a task that has no `timeout` key. */
  defaultTimeout?(value: Value): number | undefined;
  /** What is wrong with the keys of every task, for this kind. */
  problems?(value: Value, common: { allowFailure: boolean; timeout?: number }): Problem[];
}

export interface Preparation {
  /** With the secrets that the task names. */
  scope: Scope;
  task: string;
  attempt: number;
  /** The source of the script that the kind's `script` names, or empty. */
  script: string;
}

/** A kind that a worker executes. `Work` is all that the worker is told, and its `kind` names the executor. */
export interface WorkerKind<Value, Keys, Fields, Work extends { kind: string }> extends TaskKind<Value, Keys, Fields> {
  /** The capabilities that a worker must have, the executor's first. Each is one word, such as `http` or `function:total`. */
  requires(task: Fields): [executor: NoInfer<Work['kind']>, ...others: string[]];
  /** The workspace's script that the task runs. */
  script?(task: Fields): string;
  /** Fills in the task's expressions, on the server. Throws an ExpressionError. */
  prepare(task: Fields, preparation: Preparation): Work;
}

// These two only infer an entry's types.

export const workerKind = <Value, Keys, Fields, Work extends { kind: string }>(
  kind: WorkerKind<Value, Keys, Fields, Work>,
) => kind;

/** The engine carries out such a task itself, in `engine/advance.ts`. */
export const engineKind = <Value, Keys, Fields>(kind: TaskKind<Value, Keys, Fields>) => kind;
