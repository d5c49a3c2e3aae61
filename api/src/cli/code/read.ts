import { basename, resolve, sep } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { isName, NAME_HINT, problemsOf } from '../../definition/fields';
import { type Reading, readDefinition } from '../../definition/parse';
import { isMapping, normalised, type Problem, readYaml, type YamlFile } from '../../definition/yaml';
import { scriptSource } from '../../jobs/scripts';
import { type Issue, issuesOf } from '../../runtime/errors';
import { filesIn, readText } from '../files';
import { type Channel, notificationsFile, type Rule, type Topic } from './notifications';

export type FileIssue = Issue & { file: string };

/** Something that a file declares. `place` adds the file, line and column to its problems. */
export type Declared<T> = T & { name: string; file: string; place(problems: Problem[]): FileIssue[] };

/** A kind is undefined if no file mentions it. That differs from an empty list, which makes --prune delete them all. */
export interface Declarations {
  jobs?: Declared<Reading & { source: string }>[];
  scripts?: Declared<{ source: string }>[];
  channels?: Declared<{ value: Channel }>[];
  topics?: Declared<{ value: Topic }>[];
  rules?: Declared<{ value: Rule }>[];
}

const SCRIPTS = 'scripts';
const DEFINITION = /\.(ya?ml|json)$/i;
const OTHER_KEYS = /\b(channels|topics|rules|secrets)["']?\s*:/;

/**
 * A script's name is its path below `scripts/`. That folder may be the given one, be inside it, or hold the given file.
 */
function scriptName(file: string, given: string): string | undefined {
  const parts = resolve(file).split(sep);
  const from = resolve(given).split(sep).length - (file === given ? 2 : 1);
  const at = parts.findIndex(
    (part, index) => index >= from && index < parts.length - 1 && part.toLowerCase() === SCRIPTS,
  );
  if (at < 0) return undefined;
  const name = parts.slice(at + 1).join('/');
  // Some file systems return accented letters in decomposed form.
  return percentDecode(name.normalize());
}

function asNotifications(source: string): YamlFile | undefined {
  const yaml = OTHER_KEYS.test(source) ? readYaml(source) : undefined;
  return isMapping(yaml?.value) && !('name' in yaml.value || 'tasks' in yaml.value) ? yaml : undefined;
}

/** Reads files and folders, and finds every issue that can be found without a workspace. */
export function readDeclarations(paths: string[]) {
  const code: Declarations = {};
  const secrets = new Set<string>();
  const issues: FileIssue[] = [];

  function readNotifications(file: string, yaml: YamlFile) {
    const placed = (problems: Problem[]) => problems.map((problem) => ({ ...yaml.place(problem), file }));
    const { data, error } = notificationsFile.safeParse(yaml.value);
    issues.push(...yaml.problems.map((issue) => ({ ...issue, file })), ...(error ? placed(problemsOf(error)) : []));
    function withMore<T extends { name: string }>(
      before: Declared<{ value: T }>[] | undefined,
      kind: string,
      values?: T[],
    ) {
      const more = values?.map((value, index) => ({
        name: value.name,
        value,
        file,
        place: (problems: Problem[]) =>
          placed(problems.map(({ path, message }) => ({ path: [kind, index, ...path], message }))),
      }));
      return more ? [...(before ?? []), ...more] : before;
    }
    code.channels = withMore(code.channels, 'channels', data?.channels);
    code.topics = withMore(code.topics, 'topics', data?.topics);
    code.rules = withMore(code.rules, 'rules', data?.rules);
    for (const name of data?.secrets ?? []) secrets.add(name);
  }

  function readJob(file: string, source: string) {
    const reading = readDefinition(source);
    const place = (problems: Problem[]) => reading.issuesWith(problems).map((issue) => ({ ...issue, file }));
    issues.push(...place([]));
    code.jobs ??= [];
    code.jobs.push({ ...reading, name: reading.definition.name, source: normalised(source), file, place });
  }

  function readScript(file: string, name: string) {
    if (!isName(name)) throw new Error(NAME_HINT);
    const place = (problems: Problem[]) => problems.map(({ message }) => ({ file, path: '', message }));
    code.scripts ??= [];
    code.scripts.push({ name, source: scriptSource(readText(file)), file, place });
  }

  function read(file: string, given: string) {
    const script = scriptName(file, given);
    if (script !== undefined) return readScript(file, script);
    if (file !== given && (!DEFINITION.test(file) || /^package(-lock)?\.json$/.test(basename(file)))) return;
    const source = readText(file);
    const yaml = asNotifications(source);
    return yaml ? readNotifications(file, yaml) : readJob(file, source);
  }

  for (const { file, given } of filesIn(paths)) {
    try {
      read(file, given);
    } catch (error) {
      issues.push(...issuesOf(error).map((issue) => ({ ...issue, file })));
    }
  }

  const kinds: Declared<object>[][] = Object.values(code).filter(Boolean);
  for (const items of kinds) {
    const files = new Map<string, string>();
    // A job whose name could not be read is named "?", and already has an issue for that.
    for (const { name, file, place } of items.filter((item) => item.name !== '?')) {
      if (files.has(name))
        issues.push(...place([{ path: ['name'], message: `${files.get(name)} has this name already.` }]));
      else files.set(name, file);
    }
  }
  if (kinds.length + issues.length + secrets.size === 0)
    throw new Error(`There are no definitions in ${paths.join(', ')}.`);
  return { code, secrets, issues };
}
