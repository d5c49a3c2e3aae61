import { closest, distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { DURATION_HINT, parseDuration } from './duration';
import { OPEN } from './expressions/templates';
import type { Json } from './json';
import { fitsDouble, spellingProblem } from './numbers';
import { isMapping, type Problem, SpeltScalar } from './yaml';

/** ` Did you mean "…"?` if one of the known words is close, and otherwise empty. */
export function suggestion(word: string, known: readonly string[]): string {
  if (known.length === 0 || word.length > 200) return '';
  const plain = (text: string) => text.toLowerCase().replace(/[-_ ]/g, '');
  const plainKnown = known.map(plain);
  const nearest = closest(plain(word), plainKnown);
  const near = distance(plain(word), nearest) <= Math.max(Math.min(2, word.length - 1), word.length / 2.5);
  return near ? ` Did you mean "${known[plainKnown.indexOf(nearest)]}"?` : '';
}

const expecting = (what: string) => ({
  error: ({ input }: { input?: unknown }) => (input === undefined ? 'This is required.' : `This must be ${what}.`),
});

const plain = (value: unknown) => (value instanceof SpeltScalar ? value.value : value);

function asWritten(value: unknown) {
  if (value instanceof SpeltScalar) return value.written;
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : value;
}

const string = z.string(expecting('text')).refine((value) => !value.includes('\0'), 'Text cannot hold a NUL.');

/** `shell: true` and `VERSION: 1.10` are text, exactly as written. */
export const text = z.preprocess(asWritten, string).meta({ type: ['string', 'number', 'boolean'] });
export const filled = z.preprocess(asWritten, string.regex(/\S/, 'This cannot be empty.'));

export const withoutTemplate = (instead: string) =>
  filled.refine((value) => !value.includes(OPEN), `\${{ }} is not allowed here, so that values stay data. ${instead}`);

export const expression = filled.refine(
  (value) => !value.trimStart().startsWith(OPEN),
  'Write the expression bare, without ${{ }}.',
);

const NAME = /^(?! )[^\p{Cc}\p{Cs}]{1,200}(?<! )$/u;
export const isName = (value: string) => NAME.test(value);
export const NAME_HINT = 'A name is one line of 1 to 200 characters, with no space at either end.';
export const name = z.preprocess(asWritten, z.string(expecting('a name')).trim().refine(isName, NAME_HINT));

export const address = z
  .string(expecting('an address'))
  .trim()
  .toLowerCase()
  .refine(
    (value) => isName(value) && /^[^\s@,;<>]+@[^\s@,;<>]+$/.test(value),
    "This must be one member's e-mail address, such as ana@example.com.",
  );

export const flag = z.preprocess(
  (value) =>
    typeof value === 'string' && /^(true|yes|on|false|no|off)$/i.test(value) ? /^(t|y|on)/i.test(value) : plain(value),
  z.boolean(expecting('true or false')),
);

export function number(min: number, max: number, kind: 'whole number' | 'number' = 'whole number') {
  const error = expecting(`a ${kind} from ${min} to ${max}`);
  const schema = kind === 'number' ? z.number(error) : z.int({ ...error, abort: true });
  const unquoted = (value: unknown) =>
    typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : plain(value);
  return z.preprocess(unquoted, schema.min(min, error).max(max, error));
}

export const choice = <const T extends readonly string[]>(options: T) =>
  z.preprocess(
    (value) =>
      options.find((option) => typeof value === 'string' && option.toLowerCase() === value.toLowerCase()) ?? value,
    z.enum(options, expecting(`one of ${options.join(', ')}`)),
  );

export const duration = z.string(DURATION_HINT).transform((value, context) => {
  const ms = parseDuration(value);
  if (ms === null) context.addIssue(DURATION_HINT);
  return ms ?? z.NEVER;
});

export const timeLimit = duration.refine((ms) => ms > 0, 'This must be longer than 0s. For no limit, leave it out.');

/** One item may be written without its brackets. Repeats are dropped once the whole definition is checked. */
export const listOf = <T extends z.ZodType>(item: T, most = 10_000) =>
  z.preprocess(
    (value) => (Array.isArray(value) ? value : [value]),
    z.array(item).max(most, `This holds at most ${most} items.`),
  );

type Refuse = (message: string) => void;

function literalValue({ value, written }: SpeltScalar, refuse: Refuse): Json {
  if (typeof value === 'boolean') return value;
  // As a number, a code would lose its leading zeros and a long id its last digits.
  const isDecimal = /^[-+]?[\d.]+(e[-+]?\d+)?$/i.test(written);
  if (/^[-+]?0\d+$/.test(written) || !(isDecimal ? fitsDouble(written) : Number.isSafeInteger(value))) return written;
  const problem = spellingProblem(written, value);
  if (problem) refuse(problem);
  return value;
}

/** Any JSON value. `readText` checks or changes each text in it. */
export const jsonWith = (readText: (text: string, refuse: Refuse) => string) =>
  z.unknown().transform((whole, context) => {
    let refusals = 0;
    const path: string[] = [];
    const refuse: Refuse = (message) => {
      if (++refusals <= 100) context.addIssue({ code: 'custom', path: [...path], message });
    };
    function readPart(key: string, part: unknown): Json {
      path.push(key);
      if (key.includes(OPEN)) refuse('${{ }} is not filled in within a key. Build the whole map in one expression.');
      const value = read(part);
      path.pop();
      return value;
    }
    function read(value: unknown): Json {
      if (Array.isArray(value)) return value.map((part, index) => readPart(String(index), part));
      if (isMapping(value))
        return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, readPart(key, part)]));
      if (value instanceof SpeltScalar) return literalValue(value, refuse);
      return typeof value === 'string' ? readText(value, refuse) : (value as Json);
    }
    return read(whole);
  });

export const json = jsonWith((value) => value);

/** A map with any keys that match `key`. It refuses `__proto__`, which zod would silently drop. */
export const mapOf = <T extends z.ZodType>(item: T, key = /^/, keyHint = '') =>
  z.preprocess(
    (value, context) => {
      for (const written of isMapping(value) ? Object.keys(value) : []) {
        const message = written === '__proto__' ? 'This name is reserved.' : key.test(written) ? undefined : keyHint;
        if (message) context.addIssue({ code: 'custom', path: [written], message, continue: true });
      }
      return value;
    },
    z.record(z.string(), item, expecting('a map of names and values')),
  );

/** A map with fixed keys. A key whose value is null counts as left out, unless it is in `nullable`. */
export function section<T extends z.ZodRawShape>(shape: T, nullable: string[] = []) {
  const known = Object.keys(shape);
  const isEmpty = ([key, value]: [string, unknown]) => value === null && known.includes(key) && !nullable.includes(key);
  return z.preprocess(
    (value) =>
      isMapping(value) && Object.values(value).includes(null)
        ? Object.fromEntries(Object.entries(value).filter((entry) => !isEmpty(entry)))
        : value,
    z.strictObject(shape, {
      error: (issue) =>
        issue.code === 'unrecognized_keys'
          ? known.join()
          : `This must be a map with keys such as ${known.slice(0, 2).join(' and ')}.`,
    }),
  );
}

/** One problem for each unknown key. `section` passes the known ones in the issue's message. */
export function problemsOf(error: z.ZodError, under: PropertyKey[] = []): Problem[] {
  return error.issues.flatMap((issue) => {
    const path = [...under, ...issue.path];
    if (issue.code !== 'unrecognized_keys') return { path, message: issue.message };
    const known = issue.message.split(',');
    return issue.keys.slice(0, 100).map((key) => ({
      path: [...path, key],
      message: `"${key}" is not a key here.${suggestion(key, known) || ` The keys are ${known.join(', ')}.`}`,
    }));
  });
}
