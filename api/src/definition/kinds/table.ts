import { gate } from './gate';
import { http } from './http';
import { job } from './job';
import type { TaskKind, WorkerKind } from './kind';
import { script, shell } from './process';
import { sql } from './sql';
import { ping, wait } from './waiting';

/** Every kind of task. The format, its JSON Schema, the checks on saving and the placing of tasks all follow from this. */
const TASK_KINDS = { shell, script, http, sql, gate, job, wait, ping };

type Table = typeof TASK_KINDS;
export type KindName = keyof Table;
type WorkerKindName = { [Name in KindName]: Table[Name] extends { prepare: unknown } ? Name : never }[KindName];

/** The part of a parsed task that depends on its kind. */
export type KindFields<Names extends KindName = KindName> = {
  [Name in Names]: { kind: Name } & ReturnType<Table[Name]['parse']>;
}[Names];

/** The same, for the kinds that a worker executes. */
export type ExecutedKind = KindFields<WorkerKindName>;
export type Work = ReturnType<Table[WorkerKindName]['prepare']>;

type AnyKeys = Record<string, unknown>;

export const kindNamed = (name: KindName): TaskKind<unknown, AnyKeys, object> => TASK_KINDS[name];
export const workerKindOf = ({ kind }: ExecutedKind): WorkerKind<unknown, AnyKeys, object, Work> => TASK_KINDS[kind];

export const isExecuted = <Task extends KindFields>(task: Task): task is Task & ExecutedKind =>
  'prepare' in TASK_KINDS[task.kind];

const KIND_NAMES = Object.keys(TASK_KINDS) as KindName[];

/** For the API's descriptions. */
export const KINDS_IN_WORDS = `${KIND_NAMES.slice(0, -1).join(', ')} or ${KIND_NAMES.at(-1)}.`;

/** The kinds that a definition can name. */
export const WRITTEN_KINDS = KIND_NAMES.filter((name) => TASK_KINDS[name].schema);
