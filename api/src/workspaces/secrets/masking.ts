import { unescape as percentDecode } from 'node:querystring';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Json } from '../../definition/types';
import { buildMatcher, type Matcher } from './matcher';

const MASK = '***';
/** Shorter lines of a secret, such as a lone brace, are too common to hide. */
const SHORTEST_LINE = 16;
/** Each spelling costs memory, so a longer secret gets only the usual ones. */
const LONGEST_PASSWORD = 128;
const TURN_MS = 5;

export interface Mask {
  mask(text: string): string;
  /** Returns the same value, not a copy, if it holds no secret. */
  maskJson(value: Json): Json;
  /** For text that comes in pieces: `push` holds back an ending that could start a secret, and `held` is its length. */
  stream(): { push(text: string): string; end(): string; held(): number };
}

const hex = (character: string, digits: number) => character.charCodeAt(0).toString(16).padStart(digits, '0');

/** Encoders differ in what they leave alone, so each family has several spellings. */
function spellingsOf(part: string): string[] {
  const text = part.toWellFormed();
  const component = encodeURIComponent(text);
  const strict = component.replace(/[!'()*]/g, (character) => `%${hex(character, 2).toUpperCase()}`);
  const form = new URLSearchParams({ '': text }).toString().slice(1);
  // The URL parser, which Belfry's own requests pass through, also escapes this one in a query.
  const inQuery = component.replaceAll("'", '%27');
  const urls = [
    encodeURI(text),
    component,
    inQuery,
    strict,
    strict.replaceAll('%2F', '/'),
    strict.replaceAll('%20', '+'),
    form,
  ];
  const json = JSON.stringify(text).slice(1, -1);
  const escaping = (characters: RegExp) => json.replace(characters, (character) => `\\u${hex(character, 4)}`);
  if (Buffer.byteLength(text) > LONGEST_PASSWORD) return [text, component, inQuery, strict, form, json];
  return [
    text,
    ...urls.flatMap((url) => [url, url.replace(/%../g, (code) => code.toLowerCase())]),
    json,
    JSON.stringify(json).slice(1, -1),
    json.replaceAll('/', '\\/'),
    escaping(/[\u007f-\uffff]/g),
    escaping(/[<>&]/g),
  ];
}

/** The secret and the parts that give it away by themselves: a URL's password, also as a header carries it, its path, and the lines of a key. */
function needlesOf(secret: string): string[] {
  const whole = secret.trim();
  const lines = whole.split('\n').map((line) => line.trim());
  const [, user, written = ''] = /^\w[\w+.:-]{0,30}:\/\/([^\s/:]*):([^\s/]*)@/.exec(whole) ?? [];
  const basic = written && Buffer.from(percentDecode(`${user}:${written}`)).toString('base64');
  const inQuery = /^\w[\w+.:-]{0,30}:\/\/\S*[?&]password=([^&#\s]*)/i.exec(whole)?.[1] ?? '';
  // A site that refuses a webhook's URL often quotes the path, which is the secret part.
  const path = /^https?:\/\/[^\s/]*(\/\S*)$/i.exec(whole)?.[1] ?? '';
  const parts = [...lines, path, path.split('?')[0] ?? ''].filter((part) => part.length >= SHORTEST_LINE);
  const passwords = [written, inQuery].flatMap((password) => [password, percentDecode(password)]);
  return [...[whole, ...passwords].flatMap(spellingsOf), basic, ...parts];
}

type Span = [start: number, end: number];

/** In order, with those that overlap joined, so that hiding one secret never leaves part of another. */
function spansIn(text: string, match: Matcher) {
  const spans: Span[] = [];
  const unfinishedAt = match(text, (start, end) => {
    let from = start;
    while (from < (spans.at(-1)?.[1] ?? 0)) from = Math.min(from, spans.pop()?.[0] ?? from);
    spans.push([from, end]);
  });
  return { spans, unfinishedAt };
}

function hide(text: string, spans: Span[]): string {
  let shown = '';
  let from = 0;
  for (const [start, end] of spans) {
    shown += text.slice(from, start) + MASK;
    from = end;
  }
  return shown + text.slice(from);
}

/** Lets other work run meanwhile, since a tenant can choose secrets that take long. */
export async function createMask(secrets: string[]): Promise<Mask> {
  const building = buildMask(secrets);
  for (let since = performance.now(); ; ) {
    const step = building.next();
    if (step.done) return step.value;
    if (performance.now() - since < TURN_MS) continue;
    await nextTurn();
    since = performance.now();
  }
}

function* buildMask(secrets: string[]): Generator<void, Mask> {
  const needles = new Set<string>();
  for (const secret of secrets) {
    for (const needle of needlesOf(secret)) if (needle) needles.add(needle);
    yield;
  }
  const match = yield* buildMatcher([...needles]);
  const mask = (text: string) => hide(text, spansIn(text, match).spans);

  function maskJson(value: Json): Json {
    if (value === null || typeof value === 'boolean' || needles.size === 0) return value;
    if (typeof value !== 'object') {
      const shown = mask(String(value));
      return shown === String(value) ? value : shown;
    }
    if (Array.isArray(value)) {
      const items = value.map(maskJson);
      return items.every((item, index) => item === value[index]) ? value : items;
    }
    const entries = Object.entries(value).map(([key, item]) => [key, mask(key), maskJson(item)] as const);
    if (entries.every(([key, shownKey, item]) => key === shownKey && item === value[key])) return value;
    return Object.fromEntries(entries.map(([, shownKey, item]) => [shownKey, item]));
  }

  function stream() {
    let held = '';
    return {
      held: () => held.length,
      push(piece: string) {
        const text = held + piece;
        const { spans, unfinishedAt } = spansIn(text, match);
        // A secret that reaches into the held ending is held whole, so that it is found again.
        let cut = unfinishedAt;
        if (spans.some(([start, end]) => start < cut && cut < end)) {
          match(text, (start, end) => {
            if (end > unfinishedAt) cut = Math.min(cut, start);
          });
        }
        held = text.slice(cut);
        return hide(
          text.slice(0, cut),
          spans.filter(([start]) => start < cut),
        );
      },
      end() {
        const rest = mask(held);
        held = '';
        return rest;
      },
    };
  }

  return { mask, maskJson, stream };
}
