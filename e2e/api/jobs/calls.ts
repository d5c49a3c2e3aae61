import { expect } from 'vitest';
import { INSTANT } from '../../harness/schedules';

export const job = (name, more) => ({ name, tasks: INSTANT, ...more });
export const mutate = (ws, call, variables, declared = '') =>
  ws
    .gql(
      `mutation ($workspace: String! ${declared}) { result: ${call.replace('(', '(workspace: $workspace, ')} }`,
      variables,
    )
    .then((data) => data.result);
export const deleteJob = (ws, name) => mutate(ws, `deleteJob(job: "${name}")`);
export const saveScript = (ws, name, source) =>
  mutate(ws, `saveScript(name: "${name}", source: $source) { version }`, { source }, '$source: String!');
export const conflict = (words) => ({ code: 'CONFLICT', message: expect.stringContaining(words) });
