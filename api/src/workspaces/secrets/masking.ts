import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Json } from '../../definition/types';
import { buildMatcher, type Matcher } from './matcher';
import { partsOf } from './parts';
import { otherSpellings, usualSpellings } from './spellings';

const MASK = '***';
const BYTES_PER_CHARACTER = 20;
/** In characters. The shortest texts get it first, as passwords and tokens are short. */
const ROOM_FOR_OTHER_SPELLINGS = 1_000_000;
const MAX_BUSY_MS = 5;

export interface Mask {
  /** What it takes in memory. */
  bytes: number;
  mask(text: string): string;
  /** Returns the same value, not a copy, if it holds no secret. */
  maskJson(value: Json): Json;
  /** For text that comes in pieces: `push` holds back an ending that could start a secret, and `held` is its length. */
  stream(): { push(text: string): string; end(): string; held(): number };
}

/** Everything to look for. It yields after each small step. */
function* needlesOf(secrets: string[]): Generator<void, Set<string>> {
  const needles = new Set<string>();
  const texts = new Set<string>();
  for (const secret of secrets) {
    const whole = secret.trim().toWellFormed();
    const parts = partsOf(whole).map((part) => part.toWellFormed());
    for (const needle of [...usualSpellings(whole), ...parts]) needles.add(needle);
    for (const text of [whole, ...parts]) texts.add(text);
    yield;
  }
  let room = ROOM_FOR_OTHER_SPELLINGS;
  for (const text of [...texts].sort((a, b) => a.length - b.length)) {
    if (room < 0) break;
    for (const needle of otherSpellings(text)) {
      if (!needles.has(needle)) room -= needle.length;
      if (room >= 0) needles.add(needle);
    }
    yield;
  }
  needles.delete('');
  return needles;
}

type Span = [start: number, end: number];

/** Where the secrets are, in order. Overlapping ones are joined, so that hiding one never leaves part of another. */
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

/** Builds the mask in short steps, since a tenant can choose secrets that take long. It awaits `slice` between them. */
export async function createMask(secrets: string[], slice: () => Promise<unknown> = nextTurn): Promise<Mask> {
  const building = buildMask(secrets);
  for (let since = performance.now(); ; ) {
    const step = building.next();
    if (step.done) return step.value;
    if (performance.now() - since < MAX_BUSY_MS) continue;
    await slice();
    since = performance.now();
  }
}

function* buildMask(secrets: string[]): Generator<void, Mask> {
  const needles = yield* needlesOf(secrets);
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

  const bytes = BYTES_PER_CHARACTER * [...needles].reduce((sum, { length }) => sum + length, 0);
  return { bytes, mask, maskJson, stream };
}
