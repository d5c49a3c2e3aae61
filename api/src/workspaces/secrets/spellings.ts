// The ways in which ordinary programs write a piece of text. Encoders differ in what they leave alone, so most
// encodings have several spellings.

/** Shorter pieces of Base64 or hex would turn up in other data by chance. */
const SHORTEST_ENCODED = 8;

const codeOf = (character: string, digits: number, radix = 16) =>
  character.charCodeAt(0).toString(radix).padStart(digits, '0');
const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
const strictlyEscaped = (text: string) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (character) => `%${codeOf(character, 2).toUpperCase()}`);
const inForm = (text: string) => new URLSearchParams({ '': text }).toString().slice(1);
/** Each byte of its UTF-8 as one character. */
const bytesOf = (text: string) => Buffer.from(text).toString('latin1');

/** Those that Belfry's own requests use. */
export function usualSpellings(text: string): string[] {
  const component = encodeURIComponent(text);
  // The URL parser also escapes an apostrophe in a query.
  return [text, component, component.replaceAll("'", '%27'), strictlyEscaped(text), inForm(text), inJson(text)];
}

function inUrls(text: string): string[] {
  const strict = strictlyEscaped(text);
  const upper = [
    encodeURI(text),
    encodeURIComponent(text),
    strict,
    strict.replaceAll('%2F', '/'),
    strict.replaceAll('%20', '+'),
    inForm(text),
  ];
  return upper.flatMap((url) => [url, url.replace(/%../g, (code) => code.toLowerCase())]);
}

/** As PHP, Python, Go and Gson write it, and within more JSON or a quoted string, as when a request's body is logged. */
function inOtherJson(text: string): string[] {
  const json = inJson(text);
  const escaping = (characters: RegExp) => json.replace(characters, (character) => `\\u${codeOf(character, 4)}`);
  const ascii = escaping(/[\u007f-\uffff]/g);
  return [
    inJson(json),
    ...[json, ascii].flatMap(inLiterals),
    json.replaceAll('/', '\\/'),
    ascii,
    ascii.replaceAll('/', '\\/'),
    escaping(/[<>&]/g),
    escaping(/[<>&=']/g),
  ];
}

/** As `set -x`, `export -p` and `printf %q` print it, and `echo` does without quotes. */
function inShells(text: string): string[] {
  const escaped = text.replace(/[\\']/g, '\\$&').replaceAll('\n', '\\n').replaceAll('\t', '\\t');
  return [
    text.replaceAll("'", "'\\''"),
    text.replaceAll("'", `'"'"'`),
    text.replace(/["$`\\]/g, '\\$&'),
    text.replace(/[ !"$&'()*,;<>?[\\\]^`{|}]|^[#~]/g, '\\$&'),
    bytesOf(escaped).replace(/[\x80-\xff]/g, (byte) => `\\${codeOf(byte, 3, 8)}`),
    text.replace(/\s+/g, ' '),
  ];
}

/** As a string or as bytes in Python and JavaScript, and quoted in SQL, YAML or CSV. */
function inLiterals(text: string): string[] {
  const bare = inJson(text).replaceAll('\\"', '"');
  const strings = [bare, bare.replaceAll("'", "\\'")];
  const bytes = strings.map((string) => bytesOf(string).replace(/[\x80-\xff]/g, (byte) => `\\x${codeOf(byte, 2)}`));
  return [...strings, ...bytes, text.replaceAll("'", "''"), text.replaceAll('"', '""')];
}

function inMarkup(text: string): string[] {
  const content = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const quoting = (double: string, single: string) => content.replaceAll('"', double).replaceAll("'", single);
  return [
    content,
    quoting('&#34;', '&#39;'),
    ...["'", '&#39;', '&#039;', '&#x27;', '&apos;'].map((single) => quoting('&quot;', single)),
  ];
}

/**
 * Base64 encodes three bytes at a time, so a text has three spellings, by its position in what was encoded. Each leaves
 * out the first and last characters, which also depend on the neighbouring bytes.
 */
function inBase64(text: string): string[] {
  const bytes = Buffer.from(text);
  const cores = [0, 1, 2].map((before) =>
    Buffer.concat([Buffer.alloc(before), bytes])
      .toString('base64')
      .slice(Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3)),
  );
  const urlSafe = cores.map((core) => core.replaceAll('+', '-').replaceAll('/', '_'));
  const wrappedLines = cores[0]?.match(/.{1,76}/g) ?? [];
  return [bytes.toString('base64'), ...cores, ...urlSafe, ...wrappedLines];
}

function inHex(text: string): string[] {
  const hex = Buffer.from(text).toString('hex');
  // Digits are common in other data, so the text itself has to be long enough.
  return text.length < SHORTEST_ENCODED ? [] : [hex, hex.toUpperCase()];
}

export const otherSpellings = (text: string): string[] => [
  ...[inBase64, inHex].flatMap((spell) => spell(text)).filter(({ length }) => length >= SHORTEST_ENCODED),
  ...[usualSpellings, inUrls, inOtherJson, inShells, inLiterals, inMarkup].flatMap((spell) => spell(text)),
];
