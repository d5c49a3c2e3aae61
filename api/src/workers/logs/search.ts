import type { LogPage } from './read';

/** How much of a long line is shown on each side of a match. */
const CONTEXT = 200;

export interface LogMatch {
  offset: number;
  line: string;
}

/** Finds the lines that contain `text`, ignoring case. A match may span two pages. */
export async function search(pages: AsyncIterable<LogPage>, text: string, most: number): Promise<LogMatch[]> {
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&'), 'giu');
  const matches: LogMatch[] = [];
  let kept = '';
  for await (const page of pages) {
    const window = kept + page.text;
    // A match that starts after this is left for the next page, which completes its line.
    const border = page.nextOffset < page.size ? window.length - text.length - CONTEXT : window.length;
    let next = pattern.lastIndex;
    for (let found = pattern.exec(window); found && found.index < border; found = pattern.exec(window)) {
      const context = window.slice(Math.max(found.index - CONTEXT, 0), found.index);
      const before = context.slice(context.lastIndexOf('\n') + 1);
      const [after = ''] = window.slice(found.index, found.index + text.length + CONTEXT).split('\n');
      const offset = page.nextOffset - Buffer.byteLength(window.slice(found.index)) - Buffer.byteLength(before);
      if (matches.push({ offset, line: (before + after).toWellFormed() }) >= most) return matches;
      next = found.index + Math.max(after.length, 1);
      pattern.lastIndex = next;
    }
    const keepFrom = Math.max(border - CONTEXT, 0);
    kept = window.slice(keepFrom);
    pattern.lastIndex = Math.max(next, border, 0) - keepFrom;
  }
  return matches;
}
