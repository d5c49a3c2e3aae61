import { parentPort } from 'node:worker_threads';
import { importCrontab } from '../definition/importers/crontab';
import { importDolphinScheduler } from '../definition/importers/dolphinscheduler';
import { approverLinks, jobLinks, paramLinks, scriptLinks } from '../definition/links';
import { readDefinition } from '../definition/parse';
import { Refusal } from '../runtime/errors';

/**
 * Parses a definition into data that can be sent between threads. Since `locate` cannot be sent, the result includes
 * the line and column of every path that `checkLinks` may report. JSON is quicker to receive than objects are.
 */
function read(source: string) {
  const { definition, issuesWith, locate } = readDefinition(source);
  const links = [jobLinks, scriptLinks, paramLinks, approverLinks].flatMap((linksOf) => linksOf(definition));
  const paths = [[], ['name'], ...links.map((link) => link.path)];
  return {
    json: JSON.stringify(definition),
    issues: issuesWith([]),
    links: paths.map((path) => locate({ path, message: '' })),
  };
}

const calls = { read, importCrontab, importDolphinScheduler };
export type Calls = typeof calls;

/** A Refusal is sent as plain data, since an error loses its class on the way to another thread. */
export type Reply<Result> = { result: Result } | { refusal: Pick<Refusal, 'message' | 'extensions'> };

function reply(name: keyof Calls, args: unknown[]): Reply<unknown> {
  try {
    return { result: Reflect.apply(calls[name], undefined, args) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { refusal: { message: error.message, extensions: error.extensions } };
  }
}

parentPort?.on('message', ({ name, args }) => parentPort?.postMessage(reply(name, args)));
