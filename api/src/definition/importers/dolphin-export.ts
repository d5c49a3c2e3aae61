import { z } from 'zod';
import { badInput, messageOf } from '../../runtime/errors';
import { normalised } from '../yaml';

/** Codes are 64-bit integers, so long ones are put in quotes before they can be rounded. */
const parseJson = (text: string): unknown =>
  JSON.parse(
    text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"?|-?[\d.eE+]+/gs, (token) =>
      /^-?\d{15,}$/.test(token) ? `"${token}"` : token,
    ),
  );

function unwrapped(value: unknown) {
  try {
    return typeof value === 'string' ? parseJson(value || 'null') : value;
  } catch {
    return value;
  }
}

const text = z
  .union([z.string(), z.number(), z.boolean()])
  .nullish()
  .transform((value) => String(value ?? ''));
const word = text.transform((value) => value.trim().toUpperCase());
/** Refuses an unknown word, which would otherwise be taken for the default. */
const oneOf = (...words: string[]) =>
  word.refine((value) => ['', ...words].includes(value), `It must be one of ${words.join(', ')}.`);
const count = z.coerce
  .number()
  .nullish()
  .transform((value) => value ?? 0);
/** An id or a quota, which is 0 or -1 where there is none. */
const ifSet = text.transform((value) => (Number(value) > 0 ? value : ''));
const workerGroup = text.transform((value) => value.trim().replace(/^default$/, ''));
const list = <T extends z.ZodType>(item: T) => z.preprocess((value) => unwrapped(value) ?? [], z.array(item));
const part = <T extends z.ZodRawShape>(shape: T) => z.preprocess((value) => unwrapped(value) ?? {}, z.object(shape));
const codes = z.preprocess((value) => [value ?? []].flat(), z.array(text));
const properties = list(z.object({ prop: text, value: text, direct: word, httpParametersType: word }));

const taskParams = part({
  localParams: properties,
  resourceList: list(z.unknown()),
  rawScript: text,
  url: text,
  httpMethod: word,
  httpParams: properties,
  httpBody: text,
  httpCheckCondition: word,
  condition: text,
  connectTimeout: count,
  socketTimeout: count,
  type: word,
  datasource: text,
  sql: text,
  sendEmail: word,
  preStatements: list(text),
  postStatements: list(text),
  dependence: part({
    relation: word,
    dependTaskList: list(
      z.object({
        relation: word,
        dependItemList: list(z.object({ definitionCode: text, depTaskCode: text, status: word, dateValue: text })),
      }),
    ),
  }),
  conditionResult: part({ successNode: codes, failedNode: codes }),
  switchResult: part({ dependTaskList: list(z.object({ condition: text, nextNode: codes })), nextNode: codes }),
  processDefinitionCode: text,
  workflowDefinitionCode: text,
});

const task = z.object({
  code: text,
  name: text,
  taskType: word,
  /** Null if they cannot be read. */
  taskParams: taskParams.nullable().catch(null),
  flag: oneOf('YES', 'NO'),
  taskPriority: word,
  workerGroup,
  environmentCode: ifSet,
  taskGroupId: ifSet,
  cpuQuota: ifSet,
  memoryMax: ifSet,
  failRetryTimes: count,
  failRetryInterval: count,
  timeoutFlag: oneOf('OPEN', 'CLOSE'),
  timeout: count,
  timeoutNotifyStrategy: oneOf('WARN', 'FAILED', 'WARNFAILED'),
  delayTime: count,
});

/** From 3.3 on, keys start with `workflow` where they started with `process`. */
const withOldNames = (value: unknown) =>
  typeof value === 'object' && value !== null
    ? Object.fromEntries(Object.entries(value).map(([key, content]) => [key.replace(/^workflow/, 'process'), content]))
    : value;

const workflow = z.preprocess(
  withOldNames,
  z.object({
    processDefinition: z.object({
      code: text,
      name: text,
      description: text,
      timeout: count,
      executionType: oneOf('PARALLEL', 'SERIAL_WAIT', 'SERIAL_DISCARD', 'SERIAL_PRIORITY'),
      globalParams: properties,
    }),
    processTaskRelationList: list(z.object({ preTaskCode: text, postTaskCode: text })),
    taskDefinitionList: list(task),
    schedule: z
      .object({
        crontab: text,
        timezoneId: text,
        failureStrategy: oneOf('END', 'CONTINUE'),
        warningType: oneOf('NONE', 'SUCCESS', 'FAILURE', 'ALL'),
        warningGroupId: text,
        startTime: text,
        endTime: text,
        updateTime: text,
        releaseState: word,
        workerGroup,
        environmentCode: ifSet,
      })
      .nullish(),
  }),
);

export type Workflow = z.output<typeof workflow>;
export type ExportedTask = z.output<typeof task>;
export type TaskParams = z.output<typeof taskParams>;

export function readExport(source: string): Workflow[] {
  let parsed: unknown;
  try {
    parsed = parseJson(normalised(source));
  } catch (error) {
    throw badInput({ path: 'source', message: `This is not JSON in UTF-8: ${messageOf(error).replace(/\s+/g, ' ')}` });
  }
  const items: unknown[] = [parsed].flat();
  if (items.some((item) => typeof item === 'object' && item !== null && 'processDefinitionJson' in item)) {
    throw badInput({
      path: 'source',
      message: 'This is an export of DolphinScheduler 1.3. Export it from 2.0 or later.',
    });
  }
  const { data, error } = z.array(workflow).safeParse(items);
  if (data) return data;
  const [{ path = [], message = '' } = {}] = error.issues;
  throw badInput({
    path: 'source',
    message: `This is not a DolphinScheduler export. At ${path.join('.')}: ${message}`,
  });
}
