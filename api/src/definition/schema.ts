import { z } from 'zod';
import { ESCAPED_OPEN, OPEN } from './expressions/templates';
import {
  address,
  choice,
  duration,
  expression,
  filled,
  flag,
  jsonWith,
  listOf,
  mapOf,
  name,
  number,
  section,
  text,
  timeLimit,
} from './fields';
import { kindNamed, WRITTEN_KINDS } from './kinds/table';
import { isMapping } from './yaml';
import { unknownZone, zoneName } from './zones';

const paramDefault = jsonWith((value, refuse) => {
  const parts = value.split(ESCAPED_OPEN);
  if (parts.some((part) => part.includes(OPEN))) {
    refuse(
      `A default is a plain value, so \${{ }} would not be filled in. Write the expression in the task that needs it. To keep it as text, write ${ESCAPED_OPEN} for ${OPEN}.`,
    );
  }
  return parts.join(OPEN);
});

const queueName = name.refine((value) => !value.includes(OPEN), "A queue's name is fixed, and cannot hold ${{ }}.");

const retry = z.preprocess(
  (value) => (isMapping(value) ? value : { times: value }),
  section({
    times: number(0, 1_000_000),
    delay: duration.optional().describe('10s by default.'),
    backoff: number(1, 100, 'number').optional().describe('Each delay is this many times the last: 2 by default.'),
    maxDelay: duration.optional().describe('1h by default.'),
  }),
);

/** Each kind's own key, and then the other keys of any kind. */
const keysOfKinds: Record<string, z.ZodType> = Object.fromEntries([
  ...WRITTEN_KINDS.map((kind) => [kind, kindNamed(kind).schema?.optional()]),
  ...WRITTEN_KINDS.flatMap((kind) => Object.entries(kindNamed(kind).keys)),
]);

/** A kind such as `gate`, whose key may have nothing after it. */
export const BARE_KINDS: string[] = WRITTEN_KINDS.filter((kind) => kindNamed(kind).schema?.safeParse(null).success);

export const writtenTask = section(
  {
    ...keysOfKinds,
    needs: listOf(name).optional().describe('The tasks that must end first.'),
    when: choice(['success', 'failure', 'always']).default('success').describe('How its needs must have ended.'),
    if: expression.optional().describe('The task is skipped if this expression is false.'),
    expect: expression.optional().describe('The task fails if this expression about its output is false.'),
    allowFailure: flag.default(false).describe('Its failure stops nothing.'),
    block: choice(['on-success', 'on-failure']).optional().describe('Holds the run for a person.'),
    timeout: timeLimit.optional().describe('For one attempt.'),
    queue: queueName.default('default').describe('Which workers may take it.'),
    priority: number(-1000, 1000).default(0).describe('Higher goes first.'),
    retry: retry.optional().describe('How often to try again: a number, or a map with the delays.'),
  },
  BARE_KINDS,
);

const timezone = filled.transform((value, context) => {
  const zone = zoneName(value);
  if (zone === null) context.addIssue(unknownZone(value));
  return zone ?? z.NEVER;
});

const jobWith = <T extends z.ZodType>(tasks: T) =>
  section(
    {
      name: name.describe('Unique within the workspace.'),
      description: text.optional(),
      owner: address.nullish().describe("A member's address. By default, whoever created the job."),
      tags: listOf(name, 100).optional(),
      schedule: filled.optional().describe('Five-field cron, six with seconds first, or @daily and its kin.'),
      timezone: timezone.default('UTC').describe('A name such as Europe/Berlin.'),
      missed: choice(['all', 'latest', 'none']).optional().describe('Which slots to run after they have passed.'),
      after: listOf(name, 100).optional().describe('Jobs that must succeed first.'),
      overlap: choice(['allow', 'queue', 'skip', 'replace'])
        .optional()
        .describe('What a new run does while another is unfinished.'),
      onFailure: choice(['continue', 'stop']).default('continue').describe('Whether a failure cancels other branches.'),
      timeout: timeLimit.optional().describe('For the whole run.'),
      params: mapOf(paramDefault).optional().describe('Names and default values.'),
      startPaused: flag.optional().describe('The job is paused when it is first saved.'),
      continuous: flag.default(false).describe('Keeps one run alive.'),
      heartbeat: section({ grace: timeLimit.prefault('5m').describe('How late a ping may be.') })
        .optional()
        .describe('Watches a cron job that runs elsewhere. Such a job has a schedule and no tasks.'),
      tasks: tasks.optional().describe('The tasks, by name.'),
    },
    ['owner'],
  );

/** Its tasks are read one by one, so that a fault in one hides none in another. */
export const writtenJob = jobWith(z.unknown());

export type WrittenJob = z.output<typeof writtenJob>;
export type WrittenTask = z.output<typeof writtenTask> & Record<string, unknown>;

const createJsonSchema = () => ({
  ...z.toJSONSchema(jobWith(mapOf(writtenTask)), {
    io: 'input',
    target: 'draft-7',
    override({ jsonSchema }) {
      const short = jsonSchema.properties?.times ?? jsonSchema.items;
      if (typeof short !== 'object' || Array.isArray(short) || !short.type) return;
      Object.assign(jsonSchema, { type: [...new Set([jsonSchema.type, short.type].flat())] });
    },
  }),
  title: 'Belfry job',
});

let jsonSchema: ReturnType<typeof createJsonSchema> | undefined;

/** For editors. It includes the short forms of lists and of `retry`. */
export const jobJsonSchema = () => (jsonSchema ??= createJsonSchema());
