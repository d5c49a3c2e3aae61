import { templatesIn } from '../expressions/sites';
import { address, listOf, section, text, timeLimit } from '../fields';
import { engineKind } from './kind';

export const gate = engineKind({
  schema: section({
    message: text.optional(),
    timeout: timeLimit.optional().describe('The gate is rejected after this long.'),
    approvers: listOf(address, 100).optional().describe('Only these members may decide.'),
  })
    .nullable()
    .describe('Holds the run until a person approves.'),
  keys: {},
  parse: (gate) => ({ message: gate?.message, approvers: gate?.approvers ?? [] }),
  defaultTimeout: (gate) => gate?.timeout,
  sites: ({ message }) => templatesIn(message, ['gate', 'message']),
  problems: (gate, { allowFailure, timeout }) => [
    ...(allowFailure ? [{ path: ['allowFailure'], message: 'A gate cannot have this.' }] : []),
    ...(gate?.timeout && timeout ? [{ path: ['timeout'], message: 'The gate already has a timeout.' }] : []),
  ],
});
