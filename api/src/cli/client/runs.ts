import { typedParams } from '../../definition/params';
import type { JsonObject } from '../../definition/types';
import { paintState, pluralise, printResult, terminalSafe } from '../output';
import { type Api, type ClientFlags, connect } from './api';
import { durationOf, RUN_SUMMARY, type RunSummary, reportRun } from './wait';

/** Of two values for one param, the later wins. */
async function paramsOf(api: Api, job: string, pairs: string[]) {
  const { params: defaults } = await api.job<{ params: JsonObject }>(job, 'params');
  const typed = pairs.map((pair): [string, string] => {
    const [, name = '', text] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (text === undefined) throw new Error(`--param ${pair}: Write it as name=value.`);
    // Node has already put this in place of the bytes that it could not decode.
    if (text.includes('\uFFFD')) throw new Error(`--param ${name}: Its value is not UTF-8 text.`);
    return [name, text];
  });
  return typedParams(defaults, new Map(typed));
}

interface RunFlags extends ClientFlags {
  param?: string[];
  date?: string;
  key?: string;
  test?: boolean;
  wait?: boolean;
}

export async function run(job: string, flags: RunFlags) {
  const api = await connect(flags);
  const params = flags.param && (await paramsOf(api, job, flags.param));
  const started = await api.mutate<RunSummary>(
    'startRun',
    {
      job: ['String!', job],
      params: ['JSON', params],
      date: ['String', flags.date],
      idempotencyKey: ['String', flags.key],
      test: ['Boolean!', flags.test],
    },
    RUN_SUMMARY,
  );
  await reportRun(api, started, flags);
}

function table(rows: string[][]): string[][] {
  const widths = rows.reduce<number[]>((most, row) => row.map((cell, at) => Math.max(cell.length, most[at] ?? 0)), []);
  return rows.map((row) => row.map((cell, at) => terminalSafe(cell).padEnd(widths[at] ?? 0)));
}

async function checkStates(states: string[]) {
  const known: string[] = (await import('@belfry/db')).runState.enumValues;
  const unknown = states.find((state) => !known.includes(state));
  if (unknown !== undefined)
    throw new Error(`--state: There is no state "${unknown}". Choose from ${known.join(', ').toLowerCase()}.`);
}

export async function runs(job: string | undefined, flags: ClientFlags & { state?: string[]; limit: number }) {
  const api = await connect(flags);
  if (job !== undefined) await api.job(job, 'id');
  const states = flags.state?.flatMap((names) => names.toUpperCase().split(/\s*,\s*/));
  if (states) await checkStates(states);
  const found = await api.list<RunSummary & { trigger: string; createdAt: string }>(
    'runs',
    { job: ['String', job], states: ['[RunState!]', states] },
    `${RUN_SUMMARY} trigger createdAt`,
    { most: flags.limit },
  );
  const lines = table([
    ['RUN', 'STATE', 'JOB', 'TRIGGER', 'CREATED', 'TOOK'],
    ...found.map((run) => [
      run.id,
      run.state,
      run.job.name,
      run.trigger,
      run.createdAt.replace(/\.\d+/, ''),
      durationOf(run),
    ]),
  ]).map(([id, state = '', ...rest]) => [id, paintState(state), ...rest].join('  ').trimEnd());
  printResult(flags, found, lines.join('\n'));
}

export async function backfill(job: string, flags: ClientFlags & { from: string; to: string; parallelism: number }) {
  const { from, to, parallelism } = flags;
  const { id, counts } = await (await connect(flags)).mutate<{ id: string; counts: { count: number }[] }>(
    'startBackfill',
    { job: ['String!', job], from: ['String!', from], to: ['String!', to], parallelism: ['Int!', parallelism] },
    'id counts { count }',
  );
  const runs = counts.reduce((sum, { count }) => sum + count, 0);
  printResult(
    flags,
    { id, runs },
    `Created ${pluralise(runs, 'run')}. Follow them with: belfry runs ${JSON.stringify(job)}`,
  );
}
