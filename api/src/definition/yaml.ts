import { isAlias, isMap, isScalar, isSeq, LineCounter, type ParsedNode } from 'yaml';
import { badInput, type Issue, limitExceeded } from '../runtime/errors';
import { fitsDouble } from './numbers';
import { DEEPEST, NO_TABS, parseTree, QUOTE_IT, tooDeep } from './yaml-tree';

export type Path = readonly PropertyKey[];

export interface Problem {
  path: Path;
  message: string;
}

/** A number or a boolean that would be written back differently, such as `1.10`. Text fields take it as written. */
export class SpeltScalar {
  constructor(
    readonly value: number | boolean,
    readonly written: string,
  ) {}
}

export interface YamlFile {
  /** Its maps have no prototype, so any key is safe. */
  value: unknown;
  /** Faults that did not stop the reading, such as a repeated key. */
  problems: Issue[];
  /** In the order written, which an object forgets for keys such as "2". */
  keysOf(map: object): string[];
  /** Adds the line and column of the path, or of as much of it as exists. */
  place(problem: Problem): Issue;
}

const LARGEST = 4 * 1024 * 1024;

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof SpeltScalar);

/** Removes a byte order mark, and turns CRLF and CR into LF. */
export const normalised = (source: string) => source.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');

/** Reads YAML or JSON in linear time, which the library's own check for repeated keys and its aliases do not. */
export function readYaml(source: string): YamlFile {
  if (Buffer.byteLength(source) > LARGEST) throw limitExceeded('A definition is at most 4 MB.');
  // A last line of `---` would begin a second document, with nothing in it.
  const text = normalised(source).replace(/\n---\s*$/, '\n');
  const lines = new LineCounter();
  const issueAt = (offset: number, path: Path, message: string): Issue => {
    const { line, col } = lines.linePos(offset);
    return { path: path.join('.'), message, line: line || 1, column: col };
  };
  if (text.includes('\0'))
    throw badInput(issueAt(text.indexOf('\0'), [], 'There is a NUL here. Save the file as UTF-8.'));
  const { root: tree, errors } = parseTree(text, lines);
  const pasted = errors.length > 0 ? /^```|^ *\u00a0|:\u00a0/m.exec(text) : null;
  if (pasted) {
    const advice = pasted[0] === '```' ? 'Remove the ``` lines.' : 'Replace the no-break spaces with plain ones.';
    throw badInput(issueAt(pasted.index, [], `This looks copied from a page. ${advice}`));
  }
  const tab = errors.find(({ message }) => message === NO_TABS);
  if (tab) throw badInput(issueAt(tab.offset, [], NO_TABS));
  // The parser reports one mistake several times, so keep the first error of each line.
  const syntaxIssues = errors.map(({ offset, message }) => issueAt(offset, [], message));
  if (syntaxIssues.length > 0) throw badInput(syntaxIssues.filter(({ line }, i) => line !== syntaxIssues[i - 1]?.line));

  const problems: Issue[] = [];
  const report = (offset: number, path: Path, message: string) =>
    problems.length < 100 && problems.push(issueAt(offset, path, message));
  const offsets = new Map<unknown, Map<string, number>>();
  const anchors = new Map<string, { value: unknown; size: number }>();
  let size = 0;

  function readMap(pairs: { key: ParsedNode; value: ParsedNode | null }[], path: Path) {
    const map: Record<string, unknown> = Object.create(null);
    const places = new Map<string, number>();
    const written = new Set<string>();
    let followsValue = false;
    offsets.set(map, places);
    for (const { key, value } of pairs) {
      const [offset] = key.range;
      if (!isScalar(key)) throw badInput(issueAt(offset, path, `A key must be plain text. ${QUOTE_IT}`));
      const name = key.source;
      if (written.has(name)) report(offset, [...path, name], `"${name}" is written twice.`);
      // In `{ regions: eu,us }`, YAML takes "us" for a key without a value.
      if (value === null && (followsValue || name.includes(':'))) {
        report(
          offset,
          [...path, name],
          `"${name}" is read as a key. Put a space after a colon, and quote a value that holds a comma.`,
        );
      }
      followsValue = value !== null;
      written.add(name);
      size += name.length;
      const content = read(value, [...path, name]);
      const merged = name === '<<' && key.type === 'PLAIN' ? [content].flat() : [];
      if (merged.length > 0 && merged.every(isMapping)) {
        for (const [inherited, part] of merged.flatMap(Object.entries)) {
          if (inherited in map) continue;
          map[inherited] = part;
          places.set(inherited, offset);
        }
      } else {
        map[name] = content;
        places.set(name, offset);
      }
    }
    return map;
  }

  function readContent(node: ParsedNode, path: Path): unknown {
    if (isMap(node)) return readMap(node.items, path);
    if (isSeq(node)) {
      const list = node.items.map((item, index) => read(item, [...path, index]));
      offsets.set(list, new Map(node.items.map((item, index) => [`${index}`, item.range[0]])));
      return list;
    }
    if (isAlias(node)) {
      const anchor = anchors.get(node.source);
      if (!anchor) throw badInput(issueAt(node.range[0], path, `No anchor is called "${node.source}". ${QUOTE_IT}`));
      size += anchor.size;
      if (size > 2 * LARGEST)
        throw limitExceeded('A definition is at most 8 MB once its YAML aliases are written out.');
      return anchor.value;
    }
    const { value, source: written } = node;
    size += written.length;
    if (!written.isWellFormed()) report(node.range[0], path, 'Text cannot hold half of a surrogate pair.');
    if (typeof value !== 'number' && typeof value !== 'boolean') return value === null ? null : written;
    const isPlain = String(value) === written && (typeof value === 'boolean' || fitsDouble(written));
    return isPlain ? value : new SpeltScalar(value, written);
  }

  function read(node: ParsedNode | null, path: Path): unknown {
    if (node === null) return null;
    if (path.length > DEEPEST) throw tooDeep();
    // YAML takes the "!" of `if: !done` for a tag, and drops it.
    if (node.tag?.startsWith('!')) {
      throw badInput(issueAt(node.range[0], path, 'Put a value that starts with ! in quotes.'));
    }
    const [, tag] = /:(binary|set|omap|pairs)$/.exec(node.tag ?? '') ?? [];
    if (tag) {
      report(node.range[0], path, `A definition holds only what JSON can, so remove !!${tag}.`);
      return null;
    }
    const before = size;
    size += 2;
    const value = readContent(node, path);
    if (node.anchor) anchors.set(node.anchor, { value, size: size - before });
    return value;
  }

  const root = read(tree, []);
  return {
    value: root,
    problems,
    keysOf: (map) => [...(offsets.get(map)?.keys() ?? [])],
    place({ path, message }) {
      let offset = tree?.range[0] ?? 0;
      let value = root;
      for (const key of path) {
        offset = offsets.get(value)?.get(String(key)) ?? offset;
        value = typeof value === 'object' && value !== null ? Reflect.get(value, key) : undefined;
      }
      return issueAt(offset, path, message);
    },
  };
}
