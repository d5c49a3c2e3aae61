import { Composer, CST, Lexer, type LineCounter, type ParsedNode, Parser } from 'yaml';
import { limitExceeded } from '../runtime/errors';

export const DEEPEST = 50;
export const NO_TABS = 'Indent with spaces, not tabs.';
export const QUOTE_IT = 'Put the value in quotes if it starts with *, @, ! or {, or holds ": " or ${{ }}.';

/** Each token costs the YAML library microseconds and hundreds of bytes. This leaves 100 for each of 10,000 tasks. */
const MOST_TOKENS = 1_000_000;
const MOST_ERRORS = 20;

export const tooDeep = () => limitExceeded(`A definition is nested at most ${DEEPEST} deep.`);

function describe(code: string, message: string): string {
  return code === 'TAB_AS_INDENT' ? NO_TABS : `${message.slice(0, 200)}. ${QUOTE_IT}`;
}

/**
 * Runs the library's lexer, parser and composer by hand, so that they stop at our limits. By itself, it builds the tree of any input
 * and an Error for every fault in it, and a few megabytes of brackets would take all of a server's memory.
 */
export function parseTree(text: string, lines: LineCounter) {
  const errors: { offset: number; message: string }[] = [];
  const report = (offset: number, message: string) => errors.length < MOST_ERRORS && errors.push({ offset, message });

  function* parts(): Generator<CST.Token> {
    const parser = new Parser(lines.addNewLine);
    let tokens = 0;
    lines.addNewLine(0);
    for (const token of new Lexer().lex(text)) {
      if (errors.length >= MOST_ERRORS) return;
      if (token !== CST.SCALAR && ++tokens > MOST_TOKENS) {
        throw limitExceeded('A definition has at most 1,000,000 words, marks and line ends.');
      }
      if (parser.stack.length > 2 * DEEPEST) throw tooDeep();
      for (const part of parser.next(token)) {
        if (part.type === 'error') report(part.offset, describe('', part.message));
        else yield part;
      }
    }
    yield* parser.end();
  }

  type Place = number | number[] | { offset: number };
  const onError = (place: Place, code: string, message: string, isWarning?: boolean) => {
    const offset = typeof place === 'number' ? place : Array.isArray(place) ? (place[0] ?? 0) : place.offset;
    if (!isWarning) report(offset, describe(code, message));
  };
  const composer = new Composer({ uniqueKeys: false, schema: 'core' });
  Object.assign(composer, { onError });
  const [document, second] = composer.compose(parts(), true, text.length);
  for (const { pos, code, message } of document?.errors ?? []) report(pos[0], describe(code, message));
  if (second) report(second.range[0], 'A second document starts here. Give each job a file of its own.');
  const root: ParsedNode | null = document?.contents ?? null;
  return { root, errors: errors.sort((a, b) => a.offset - b.offset) };
}
