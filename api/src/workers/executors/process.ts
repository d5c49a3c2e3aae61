import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { ProcessWork } from '../../definition/kinds/process';
import { LARGEST_OUTPUT, OUTPUT_TOO_LARGE } from '../../engine/results';
import type { AttemptResult } from '../../engine/types';
import { messageOf } from '../../runtime/errors';
import { failure } from '../orders';
import type { ProcessResult } from '../processes/messages';
import type { Spawner } from '../processes/spawner';
import type { Executor, Slice } from './executor';
import { parseInSlices } from './json';

const OUTPUT_FAULTS = { tooLarge: OUTPUT_TOO_LARGE, notUtf8: 'What was written to $BELFRY_OUTPUT is not UTF-8 text.' };
/** The variables that commands get from the worker: the basics, and those that lead through a proxy and trust its certificate. */
const INHERITED = [
  /^(PATH|HOME|LANG|LANGUAGE|LC_[A-Z]+)$/,
  /^(https?|all|no)_proxy$/i,
  /^(SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE)$/,
];

function isProgram(path: string) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function findShell(): string[] {
  const bash = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, 'bash'))
    .find(isProgram);
  return bash ? [bash, '-eo', 'pipefail'] : ['/bin/sh', '-e'];
}

async function resultOf(
  { problem, code, signal, output, outputFault }: ProcessResult,
  slice: Slice,
): Promise<AttemptResult> {
  if (problem) return failure(problem);
  const exit = signal ? `The process was killed by ${signal}.` : code !== 0 && `The process exited with code ${code}.`;
  if (outputFault) return failure(exit || OUTPUT_FAULTS[outputFault]);
  try {
    const value = output?.trim() ? await parseInSlices(output.trim(), slice) : null;
    return exit ? { ok: false, reason: exit, output: value } : { ok: true, output: value };
  } catch (error) {
    // The parser's message may quote a piece of the text, and a piece of a secret is not masked.
    const place = /at position \d+/.exec(messageOf(error));
    return failure(exit || `What was written to $BELFRY_OUTPUT is not JSON${place ? `, ${place[0]}` : ''}.`);
  }
}

/** Runs `shell` and `script` tasks. */
export function processExecutor(spawner: Spawner): Executor<ProcessWork> {
  const inherited = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => INHERITED.some((pattern) => pattern.test(name))),
  );
  const shell = findShell();

  return ({ source, env, cwd }, context) => {
    for (const [name, value] of Object.entries(env)) {
      if (value.includes('\0')) throw new Error(`env.${name} holds a NUL character, which a process cannot be given.`);
    }
    const interpreter = /^#![ \t]*(\S.*)/.exec(source)?.[1]?.trim().split(/\s+/);
    return spawner.spawn(
      { command: interpreter ?? shell, source, env: { ...inherited, ...env }, cwd, largestOutput: LARGEST_OUTPUT },
      {
        log: context.log,
        ended: (ending) =>
          context.finish({ bytes: ending.output?.length ?? 0, read: (slice) => resultOf(ending, slice) }),
      },
    );
  };
}
