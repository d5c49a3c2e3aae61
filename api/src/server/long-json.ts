import type { Json } from '../definition/json';
import { parseExactly } from '../definition/numbers';
import { limitExceeded } from '../runtime/errors';

const DEEPEST = 20_000;

/** A list or an object that has been opened and not yet closed. The numbers are places in the text. */
interface Open {
  start: number;
  isList: boolean;
  /** Its members from here on are not in `value` yet. */
  unparsed: number;
  /** Where its latest member begins, and whether that has got past its key. */
  member: number;
  isAtValue: boolean;
  /** Only for one that is parsed in pieces. */
  value?: Json[] | Record<string, Json>;
  /** The value of its latest member, if that was long and has been parsed already. */
  long?: { start: number; end: number; value: Json };
}

const opened = (start: number, isList: boolean): Open => ({
  start,
  isList,
  unparsed: start + 1,
  member: start + 1,
  isAtValue: isList,
});

const unexpected = (at: number) => new SyntaxError(`There is a mistake before position ${at + 1}.`);

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let escapes = 0;
    while (text[end - escapes - 1] === '\\') escapes++;
    if (escapes % 2 === 0) return end;
  }
  throw unexpected(text.length);
}

/** Adds the members that `written` holds. `known` is the value of the only one. */
function add(open: Open, written: string, end: number, known?: { value: Json }) {
  if (!written.trim()) throw unexpected(end);
  const members = parseExactly(open.isList ? `[${written}]` : `{${written}}`) as Json[];
  open.value ??= open.isList ? [] : {};
  if (Array.isArray(open.value)) for (const item of members) open.value.push(known ? known.value : item);
  else {
    for (const [key, item] of Object.entries(members)) {
      // An assignment to `__proto__` would set the prototype.
      const value = known ? known.value : item;
      Object.defineProperty(open.value, key, { value, enumerable: true, writable: true, configurable: true });
    }
  }
}

function parseUpTo(text: string, open: Open, end: number) {
  const { long, unparsed, member } = open;
  if (!long) add(open, text.slice(unparsed, end), end);
  else {
    if (member > unparsed) add(open, text.slice(unparsed, member - 1), member);
    add(open, `${text.slice(member, long.start)}null${text.slice(long.end, end)}`, end, long);
  }
  open.unparsed = end + 1;
  open.long = undefined;
}

/**
 * As `parseExactly`, but in pieces of about `piece` characters, each in a `slice`. Megabytes of small values would take
 * seconds in one go. This only finds where members end, and leaves the parsing and checking of them to `JSON.parse`.
 */
export async function parseInPieces(text: string, slice: () => Promise<void>, piece = 32 * 1024): Promise<Json> {
  const outer: Open[] = [];
  let open = opened(-1, true);

  function keep(start: number, end: number, value: Json) {
    if (open.long || !open.isAtValue) throw unexpected(end);
    open.long = { start, end, value };
  }

  for (let at = 0, sliceAt = 0; at < text.length; at++) {
    if (at >= sliceAt) {
      await slice();
      sliceAt = at + piece;
    }
    const mark = text[at];
    if (mark === '"') {
      const start = at;
      at = endOfString(text, start);
      if (at - start > piece && open.isAtValue) keep(start, at + 1, JSON.parse(text.slice(start, at + 1)));
    } else if (mark === ':') open.isAtValue = true;
    else if (mark === '[' || mark === '{') {
      if (outer.push(open) > DEEPEST) throw limitExceeded('A value is nested too deeply.');
      open = opened(at, mark === '[');
    } else if (mark === ',') {
      if (outer.length === 0) throw unexpected(at);
      if (open.long || at - open.unparsed > piece) parseUpTo(text, open, at);
      open.member = at + 1;
      open.isAtValue = open.isList;
    } else if (mark === ']' || mark === '}') {
      const [closed, parent] = [open, outer.pop()];
      if (!parent || closed.isList !== (mark === ']')) throw unexpected(at);
      open = parent;
      if (closed.value || closed.long) parseUpTo(text, closed, at);
      if (closed.value || at - closed.start > piece)
        keep(closed.start, at + 1, closed.value ?? parseExactly(text.slice(closed.start, at + 1)));
    }
  }
  if (outer.length > 0) throw unexpected(text.length);
  parseUpTo(text, open, text.length);
  return (open.value as Json[])[0] ?? null;
}
