import { z } from 'zod';
import { templatesIn } from '../expressions/sites';
import { renderJson, renderUrl } from '../expressions/templates';
import { filled, json, section, withoutTemplate } from '../fields';
import type { Json } from '../json';
import { workerKind } from './kind';

export interface SqlWork {
  kind: 'sql';
  connection: string;
  query: string;
  params: Json[];
}

export const sql = workerKind({
  schema: section({
    connection: filled.describe('A postgres:// or mysql:// URL, usually from a secret.'),
    query: withoutTemplate('Put the value in "params", and write $1 (PostgreSQL) or ? (MySQL) in the query.'),
    params: z.array(json, 'This must be a list.').optional(),
  }).describe('A query to PostgreSQL or MySQL.'),
  keys: {},
  parse: ({ connection, query, params = [] }) => ({ connection, query, params }),
  sites: ({ connection, params }) => [
    ...templatesIn(connection, ['sql', 'connection'], 'secrets'),
    ...templatesIn(params, ['sql', 'params']),
  ],
  prepare: ({ connection, query, params }, { scope }): SqlWork => ({
    kind: 'sql',
    connection: renderUrl(connection, scope),
    query,
    params: params.map((param) => renderJson(param, scope)),
  }),
  requires: () => ['sql'],
});
