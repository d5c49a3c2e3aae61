import { sortGraph } from '../../definition/graph';
import { readDefinition } from '../../definition/parse';
import type { JobDefinition } from '../../definition/types';
import { childrenOf } from '../../jobs/links';
import { messageOf } from '../../runtime/errors';
import type { ClientFlags } from '../client/api';
import { pluralise, print, printResult } from '../output';
import { configOf, inputOf } from './check';
import { toFileForm } from './notifications';
import { type Change, describe, type Kind, nounOf, plan, summary } from './plan';

const MOST_JOBS = 1000;
/** Measured as JSON. A batch may pass it by one definition and still be within the size limit of a request. */
const BATCH_BYTES = 2 * 1024 * 1024;

/** Sorts jobs so that each comes after the jobs that it depends on. */
function inDependencyOrder<T extends { definition: JobDefinition }>(jobs: T[]): T[] {
  const byName = new Map(jobs.map((job) => [job.definition.name, job]));
  const graph = new Map(jobs.map(({ definition: job }) => [job.name, [...job.after, ...childrenOf(job)]]));
  return sortGraph(graph).order.flatMap((name) => byName.get(name) ?? []);
}

function* batchesOf<T extends { source: string }>(jobs: T[]): Generator<T[]> {
  let batch: T[] = [];
  let bytes = 0;
  for (const job of jobs) {
    batch.push(job);
    bytes += Buffer.byteLength(JSON.stringify(job.source));
    if (batch.length < MOST_JOBS && bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** Saves dependencies first and deletes them last, so that the workspace is valid after every step. */
export async function apply(paths: string[], flags: ClientFlags & { prune?: boolean; paused?: boolean }) {
  const { api, code, changes } = await plan(paths, flags, true);
  const planned = new Map(changes.map((change) => [`${change.kind} ${change.name}`, change]));
  const changed = <T extends { name: string }>(kind: Kind, items: T[] = []) =>
    items.filter(({ name }) => planned.has(`${kind} ${name}`));
  const deleted = (kind: Kind) => changes.filter((change) => change.kind === kind && change.after === undefined);
  const done: Change[] = [];

  async function step(kind: Kind, items: { name: string }[], ...mutation: Parameters<typeof api.mutate>) {
    await api.mutate(...mutation).catch((error) => {
      const what =
        items.length === 1 ? `the ${nounOf(kind)} "${items[0]?.name}"` : pluralise(items.length, nounOf(kind));
      const state =
        done.length > 0
          ? `${pluralise(done.length, 'change')} had been made. Apply again to make the rest.`
          : 'Nothing was changed.';
      throw new Error(`Stopped at ${what}: ${messageOf(error)}\n${state}`);
    });
    for (const change of items.flatMap(({ name }) => planned.get(`${kind} ${name}`) ?? [])) {
      done.push(change);
      if (!flags.json) print(`${describe(change).action}d ${nounOf(kind)} ${change.name}`);
    }
  }

  for (const script of changed('scripts', code.scripts)) {
    await step(
      'scripts',
      [script],
      'saveScript',
      { name: ['String!', script.name], source: ['String!', script.source] },
      'name',
    );
  }
  for (const batch of batchesOf(inDependencyOrder(changed('jobs', code.jobs)))) {
    const definitions = batch.map(({ source }) => source);
    await step(
      'jobs',
      batch,
      'saveJobs',
      { definitions: ['[String!]!', definitions], paused: ['Boolean!', flags.paused] },
      'id',
    );
  }
  for (const { value } of code.channels ?? []) {
    const keepConfig = value.config === undefined;
    if (keepConfig && !planned.has(`channels ${value.name}`)) continue;
    const input = { ...value, keepConfig, config: keepConfig ? {} : configOf(value).config };
    await step('channels', [value], 'saveChannel', { input: ['ChannelInput!', input] }, 'id');
  }
  for (const { value } of changed('topics', code.topics)) {
    await step(
      'topics',
      [value],
      'saveTopic',
      { name: ['String!', value.name], channels: ['[String!]!', value.channels] },
      'id',
    );
  }
  for (const { value } of changed('rules', code.rules)) {
    await step(
      'rules',
      [value],
      'saveNotificationRule',
      { input: ['NotificationRuleInput!', toFileForm(inputOf(value))] },
      'id',
    );
  }

  const rules = deleted('rules');
  if (rules.length > 0)
    await step('rules', rules, 'deleteNotificationRules', { rules: ['[String!]!', rules.map(({ name }) => name)] });
  for (const topic of deleted('topics'))
    await step('topics', [topic], 'deleteTopic', { name: ['String!', topic.name] });
  for (const channel of deleted('channels'))
    await step('channels', [channel], 'deleteChannel', { name: ['String!', channel.name] });
  const deletedJobs = deleted('jobs').map(({ before = '' }) => readDefinition(before));
  for (const { definition: job } of inDependencyOrder(deletedJobs).reverse()) {
    await step('jobs', [job], 'deleteJob', { job: ['String!', job.name] });
  }
  for (const script of deleted('scripts'))
    await step('scripts', [script], 'deleteScript', { name: ['String!', script.name] });

  printResult(flags, done.map(describe), summary(done, { create: 'created', update: 'updated', delete: 'deleted' }));
}
