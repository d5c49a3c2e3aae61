import { z } from 'zod';
import { ESCAPED_OPEN, OPEN } from './expressions/templates';
import {
  address,
  choice,
  duration,
  filled,
  flag,
  json,
  jsonWith,
  listOf,
  mapOf,
  name,
  number,
  section,
  text,
  timeLimit,
} from './fields';
import { isMapping } from './yaml';
import { unknownZone, zoneName } from './zones';

const withoutTemplate = (instead: string) =>
  filled.refine((value) => !value.includes(OPEN), `\${{ }} is not allowed here, so that values stay data. ${instead}`);

const expression = filled.refine(
  (value) => !value.trimStart().startsWith(OPEN),
  'Write the expression bare, without ${{ }}.',
);

export const MOST_CHILDREN = 10_000;

const LOOKS_LIKE_AN_EXPRESSION = /"(params|run|tasks)[.[]|\$\{\{/;

const plainList = z
  .array(json)
  .max(MOST_CHILDREN, '"forEach" takes at most 10,000 items.')
  .refine(
    (list) => !LOOKS_LIKE_AN_EXPRESSION.test(JSON.stringify(list)),
    'To use values in a list, quote the whole of it, as in "[params.first, params.second]".',
  );

/** Not a union, which would hide the reason that the one fitting form was refused. */
const listOrExpression = z
  .unknown()
  .transform((value, context) => {
    const { data, error } = (Array.isArray(value) ? plainList : expression).safeParse(value);
    for (const { path, message } of error?.issues ?? []) context.addIssue({ code: 'custom', path, message });
    return data ?? z.NEVER;
  })
  .meta({ type: ['string', 'array'] });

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

const http = section({
  url: filled.refine(
    (url) => /^(https?:\/\/\S|(https?)?\$\{\{)/i.test(url),
    'This must start with http:// or https://.',
  ),
  method: choice(['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS'])
    .optional()
    .describe('GET by default, or POST if there is a body.'),
  headers: mapOf(text, /^[\w!#$%&'*+.^`|~-]+$/, 'This is not the name of a header.').optional(),
  body: json.optional().describe('Text is sent as it is, and anything else as JSON.'),
  status: listOf(number(100, 599)).optional().describe('Statuses outside 2xx that also count as success.'),
});

const sql = section({
  connection: filled.describe('A postgres:// or mysql:// URL, usually from a secret.'),
  query: withoutTemplate('Put the value in "params", and write $1 (PostgreSQL) or ? (MySQL) in the query.'),
  params: z.array(json, 'This must be a list.').optional(),
});

const gate = section({
  message: text.optional(),
  timeout: timeLimit.optional().describe('The gate is rejected after this long.'),
  approvers: listOf(address, 100).optional().describe('Only these members may decide.'),
});

const retry = z.preprocess(
  (value) => (isMapping(value) ? value : { times: value }),
  section({
    times: number(0, 1_000_000),
    delay: duration.optional().describe('10s by default.'),
    backoff: number(1, 100, 'number').optional().describe('Each delay is this many times the last: 2 by default.'),
    maxDelay: duration.optional().describe('1h by default.'),
  }),
);

export const KINDS = ['shell', 'script', 'http', 'sql', 'gate', 'job', 'wait'] as const;

export const writtenTask = section(
  {
    shell: withoutTemplate('Put the value in "env", and write "$NAME" in the command.')
      .optional()
      .describe('A command for bash.'),
    script: name.optional().describe('The name of a script of the workspace.'),
    http: http.optional().describe('An HTTP request.'),
    sql: sql.optional().describe('A query to PostgreSQL or MySQL.'),
    gate: gate.nullish().describe('Holds the run until a person approves.'),
    job: name.optional().describe('Runs another job as a child.'),
    wait: duration.optional().describe('Waits for this long.'),
    env: mapOf(text, /^[A-Za-z_]\w*$/, "A variable's name has only letters, digits and _, and starts with no digit.")
      .optional()
      .describe('Variables for a shell or script task.'),
    cwd: filled.optional().describe('The folder in which a shell or script task runs.'),
    params: mapOf(json).optional().describe('Params for the child job.'),
    forEach: listOrExpression.optional().describe('A list, or an expression for one. One child runs for each item.'),
    parallelism: number(1, 10_000).optional().describe('How many children run at once: 10 by default.'),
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
  ['gate'],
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
export type WrittenTask = z.output<typeof writtenTask>;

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
