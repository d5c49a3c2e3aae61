import { z } from 'zod';
import { templatesIn } from '../expressions/sites';
import { expression, json, mapOf, name, number } from '../fields';
import type { JsonObject } from '../json';
import { engineKind } from './kind';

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

export const job = engineKind({
  schema: name.describe('Runs another job as a child.'),
  keys: {
    params: mapOf(json).optional().describe('Params for the child job.'),
    forEach: listOrExpression.optional().describe('A list, or an expression for one. One child runs for each item.'),
    parallelism: number(1, 10_000).optional().describe('How many children run at once: 10 by default.'),
  },
  parse: (job, { params = {}, forEach, parallelism = 10 }) => ({
    job,
    params: params as JsonObject,
    forEach,
    parallelism,
  }),
  sites: ({ forEach, params }) => [
    ...(typeof forEach === 'string' ? [{ path: ['forEach'], text: forEach, bare: true }] : []),
    ...templatesIn(params, ['params'], forEach === undefined ? undefined : 'item'),
  ],
});
