import { structuredPatch } from 'diff';
import type { ClientFlags } from '../client/api';
import { type Colour, paint, printResult, printStatus, terminalSafe } from '../output';
import { type Change, describe, plan, summary } from './plan';

const COLOURS: Record<string, Colour> = { '+': 'green', '-': 'red', '@': 'cyan' };
/** Diffing takes time quadratic in the number of edits. Past this many, a text is shown as wholly replaced. */
const MOST_EDITS = 2000;

const marked = (mark: string, text: string) =>
  (text ? text.replace(/\n$/, '').split('\n') : []).map((line) => mark + line);

function linesOf({ before = '', after = '' }: Change): string[] {
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MOST_EDITS });
  if (!patch) return [...marked('-', before), ...marked('+', after)];
  return patch.hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
}

export async function diff(paths: string[], flags: ClientFlags & { prune?: boolean; exitCode?: boolean }) {
  const { code, changes } = await plan(paths, flags, false);
  const described = changes.map((change) => ({ ...describe(change), diff: linesOf(change) }));
  const text = described.flatMap(({ action, kind, name, diff }) => [
    paint('bold', `${action} ${kind} ${name}`),
    ...diff.map((line) => paint(COLOURS[line.charAt(0)], terminalSafe(line))),
    '',
  ]);
  printResult(
    flags,
    described,
    [...text, summary(changes, { create: 'to create', update: 'to update', delete: 'to delete' })].join('\n'),
  );
  if (code.channels?.some(({ value }) => value.config !== undefined)) {
    printStatus("A channel's config cannot be read back, so it is not compared. Apply always sends it.");
  }
  if (flags.exitCode && changes.length > 0) process.exitCode = 2;
}
