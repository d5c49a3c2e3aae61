import { BY_PLACEHOLDER, PLACEHOLDER } from './dolphin-variables';

/** Where a placeholder stands. `document` is the body of a here-document. */
export type Quoting = 'none' | 'single' | 'double' | 'document';

/** The name of the variable that holds a placeholder's value, or undefined to leave it as it is. */
type Namer = (placeholder: string, quoting: Quoting) => string | undefined;

const DOCUMENT = /<<(-?)[ \t]*(?:'([^'\n]+)'|"([^"\n]+)"|(\\?)([A-Za-z_!][^\s;&|<>()]*))/;
const TOKEN = new RegExp(`${PLACEHOLDER.source}|\\\\[^]|\\$\\(|<<<|${DOCUMENT.source}|[^]`, 'y');

/** Replaces each placeholder in a shell script with a variable, quoted as its position requires. */
export function withVariables(script: string, nameFor: Namer): string {
  const parts: string[] = [];
  /** The marks that will close what is open, the innermost last. */
  const closers: string[] = [];
  const documents: { part: number; tabs: string; end: string; isQuoted: boolean }[] = [];
  let at = 0;

  function filled(text: string, quoting: Quoting, rest = (plain: string) => plain): string {
    const pieces = text.split(BY_PLACEHOLDER).map((piece, index) => {
      const name = index % 2 ? nameFor(piece, quoting) : undefined;
      return name === undefined ? rest(piece) : quoting === 'single' ? `'"\${${name}}"'` : `\${${name}}`;
    });
    return pieces.join('');
  }

  function takeUntil(mark: string): string {
    const [from, found] = [at, script.indexOf(mark, at)];
    at = found < 0 ? script.length : found + 1;
    return script.slice(from, at);
  }

  function readDocument({ part, tabs, end, isQuoted }: (typeof documents)[number]) {
    const isEnd = (line: string) => line.replace(tabs ? /^\t+|\n/g : /\n/, '') === end;
    let body = '';
    let line = takeUntil('\n');
    for (; line && !isEnd(line); line = takeUntil('\n')) body += line;
    const plain = filled(body, 'document');
    if (!isQuoted || plain === body) return parts.push(plain, line);
    // A here-document expands variables only if its delimiter is unquoted, so unquote it and escape the rest.
    const newEnd = /^\w+$/.test(end) ? end : 'END_OF_DOCUMENT';
    parts[part] = `<<${tabs}${newEnd}`;
    const escaped = filled(body, 'document', (text) => text.replace(/[\\$`]/g, '\\$&'));
    return parts.push(escaped, `${newEnd}\n`);
  }

  while (at < script.length) {
    TOKEN.lastIndex = at;
    const [found = '', tabs, single, double, backslash, bare] = TOKEN.exec(script) ?? [];
    const closer = closers.at(-1);
    const isText = closer === '"';
    const end = isText ? undefined : (single ?? double ?? bare);
    const token = isText && found.startsWith('<<') ? '<<' : found;
    const startsWord = /^[\s;]?$/.test(script.charAt(at - 1));
    at += token.length;
    parts.push(filled(token, isText ? 'double' : 'none'));
    if (token === closer) closers.pop();
    else if (token === '$(' || (token === '(' && !isText)) closers.push(')');
    else if (token === '"' || token === '`') closers.push(token);
    else if (isText) continue;
    else if (token === "'") parts.push(filled(takeUntil("'"), 'single'));
    else if (token === '\n') documents.splice(0).forEach(readDocument);
    else if (token === '#' && startsWord) {
      parts.push(takeUntil('\n'));
      documents.splice(0).forEach(readDocument);
    } else if (end !== undefined) {
      documents.push({ part: parts.length - 1, tabs: tabs ?? '', end, isQuoted: !bare || !!backslash });
    }
  }
  return parts.join('');
}
