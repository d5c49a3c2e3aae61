import { LRUCache } from 'lru-cache';
import { DAY } from './duration';

/** No zone changes its offset twice within one span. */
const SPAN = 4 * DAY;

/** A change of offset, or none if `before` equals `after`. Offsets are milliseconds ahead of UTC. */
export interface Shift {
  at: number;
  before: number;
  after: number;
}

/** Asking the system for an offset takes many microseconds, so a zone remembers the answers. */
export interface Zone {
  offsetAt(instant: number): number;
  /** The shift after `from` and no later than `to`, which are at most a few days apart. */
  shiftIn(from: number, to: number): Shift | undefined;
}

const LAST_INSTANT = 8.64e15;

/** Reads the offset's name, such as "GMT-05:00", which is several times quicker than comparing the parts of a date. */
function offsetsOf(timeZone: string) {
  if (spellingOf(timeZone) === null) throw new Error(`"${timeZone}" is not a time zone.`);
  const { format } = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset', second: 'numeric' });
  return (instant: number) => {
    const text = format(Math.max(-LAST_INSTANT, Math.min(instant, LAST_INSTANT)));
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT(\D)(\d+):(\d+)(?::(\d+))?/.exec(text) ?? [];
    const ms = (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1000;
    return sign === '+' ? ms : 0 - ms;
  };
}

function createZone(name: string): Zone {
  const ask = offsetsOf(name);
  const spans = new Map<number, Shift>();

  function span(index: number): Shift {
    const known = spans.get(index);
    if (known) return known;
    let [low, at] = [index * SPAN, (index + 1) * SPAN];
    const before = spans.get(index - 1)?.after ?? ask(low);
    const after = ask(at);
    while (before !== after && at - low > 1000) {
      const middle = Math.floor((low + at) / 2000) * 1000;
      if (ask(middle) === before) low = middle;
      else at = middle;
    }
    if (spans.size > 1000) spans.clear();
    spans.set(index, { at, before, after });
    return { at, before, after };
  }

  return {
    offsetAt(instant) {
      const { at, before, after } = span(Math.floor(instant / SPAN));
      return instant < at ? before : after;
    },
    shiftIn(from, to) {
      for (let index = Math.floor(from / SPAN); index * SPAN < to; index++) {
        const shift = span(index);
        if (shift.before !== shift.after && shift.at > from && shift.at <= to) return shift;
      }
      return undefined;
    },
  };
}

const UTC: Zone = { offsetAt: () => 0, shiftIn: () => undefined };
const zones = new LRUCache<string, Zone>({ max: 600, memoMethod: createZone });

export const zoneOf = (name: string) => (name === 'UTC' ? UTC : zones.memo(name));

/** The system also takes other abbreviations, but not as people mean them: its BST is Bangladesh's. */
const SHORT_NAMES = /^(UTC|UCT|GMT|CET|EET|MET|WET|EST|MST|HST|PRC|ROC|ROK)$/i;

const spellings = new LRUCache<string, string>({
  max: 600,
  memoMethod(name) {
    const usual = new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone;
    return usual.toLowerCase() === name.toLowerCase() ? usual : name;
  },
});

function spellingOf(name: string): string | null {
  try {
    return spellings.memo(name);
  } catch {
    return null;
  }
}

/** The zone's name in its usual letter case, or null if there is no such zone. */
export function zoneName(text: string): string | null {
  const name = text.trim();
  return name.length === 3 && !SHORT_NAMES.test(name) ? null : spellingOf(name);
}

export const unknownZone = (text: string) =>
  `"${text.slice(0, 80)}" is not a time zone. Use a name such as Europe/Berlin, America/New_York or UTC.`;
