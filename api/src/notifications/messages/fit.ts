import { groupBy } from '../../runtime/by-key';

/** A piece of a message. A string is the message's own wording, and is sent as it is. */
export type Part =
  | string
  | {
      value: string;
      /** Which end survives shortening. A `whole` value is cut only if nothing else is left to cut. */
      keep: 'start' | 'end' | 'whole';
      /** One of Belfry's own links, which escaping for markup would break. */
      link?: boolean;
    };

/** What one service accepts. */
export interface Format {
  limit: number;
  /** In the limit's unit. The size of two texts together must be the sum of their sizes. Default: UTF-16 units. */
  size?(text: string): number;
  /** Makes a value show as text. */
  escape?(value: string): string;
  /** Whether links still work once they are escaped. */
  escapesLinks?: boolean;
}

export const utf8Bytes = (text: string) => Buffer.byteLength(text);
export const jsonBytes = (text: string) => Buffer.byteLength(JSON.stringify(text)) - 2;

const ELLIPSIS = '…';
const graphemes = new Intl.Segmenter();

/** At most `length` UTF-16 units from one end of the text, cut between characters as a reader counts them. */
export function clip(text: string, length: number, keep: 'start' | 'end' = 'start'): string {
  if (text.length <= length) return text;
  if (length <= 0) return '';
  const cut = graphemes.segment(text).containing(keep === 'start' ? length - 1 : text.length - length);
  if (!cut) return '';
  return keep === 'start' ? text.slice(0, cut.index) + ELLIPSIS : ELLIPSIS + text.slice(cut.index + cut.segment.length);
}

/** The greatest number up to `most` that fits, or -1. */
export function greatest(most: number, fits: (n: number) => boolean): number {
  let [low, high] = [-1, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

type Lengths = [values: number, wording: number, whole: number];

/** Joins the parts within the format's limit. The longest values give way first, then the wording, then the rest. */
export function fit(parts: Part[], format: Format): string {
  const { limit, size = (text) => text.length, escape: escaped = (value) => value } = format;
  const textOf = (part: Part, [values, wording, whole]: Lengths) => {
    if (typeof part === 'string') return clip(part, wording);
    const value = part.keep === 'whole' ? clip(part.value, whole) : clip(part.value, values, part.keep);
    return part.link && !format.escapesLinks ? value : escaped(value);
  };
  // A custom text can repeat one long value a thousand times, so a part is cut and measured once however often it comes.
  const repeats = [...groupBy(parts, (part) => part)];
  const fits = (lengths: Lengths) =>
    repeats.reduce((sum, [part, { length }]) => sum + length * size(textOf(part, lengths)), 0) <= limit;
  const stages = [
    (n: number): Lengths => [n, limit + 1, limit + 1],
    (n: number): Lengths => [0, n, limit + 1],
    (n: number): Lengths => [0, 0, n],
  ];
  for (const stage of stages) {
    const n = fits(stage(limit + 1)) ? limit + 1 : greatest(limit, (length) => fits(stage(length)));
    if (n < 0) continue;
    const texts = new Map(repeats.map(([part]) => [part, textOf(part, stage(n))]));
    return parts.map((part) => texts.get(part)).join('');
  }
  return '';
}
