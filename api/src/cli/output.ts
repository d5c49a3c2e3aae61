import { styleText } from 'node:util';
import type { Issue } from '../runtime/errors';

export type Colour = 'red' | 'green' | 'yellow' | 'cyan' | 'dim' | 'bold';

export const paint = (colour: Colour | undefined, text: string, stream: { isTTY?: boolean } = process.stdout) =>
  colour && stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb' ? styleText(colour, text) : text;

/** Replaces control characters, so that text from users and tasks cannot send escape sequences to the terminal. */
export const terminalSafe = (text: string) => text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');

/** A command's result, on standard output. */
export const print = (text: string) => void process.stdout.write(`${text}\n`);

/** Progress and warnings, on standard error. */
export const printStatus = (text: string) => void process.stderr.write(`${text}\n`);

export const printResult = ({ json }: { json?: boolean }, value: unknown, text: string) =>
  print(json ? JSON.stringify(value, null, 2) : text);

export function issueLine(file: string, { line, column, path, message }: Issue): string {
  const place = line ? `${file}:${line}:${column ?? 1}` : file;
  return terminalSafe(`${place}: ${path && `${path}: `}${message}`);
}

const STATE_COLOURS: Record<string, Colour> = {
  SUCCESS: 'green',
  FORCED_SUCCESS: 'green',
  FAILED: 'red',
  UPSTREAM_FAILED: 'red',
  BLOCKED: 'yellow',
  RETRY_WAIT: 'yellow',
  RUNNING: 'cyan',
};

/** `state` may be padded. */
export const paintState = (state: string, stream?: { isTTY?: boolean }) =>
  paint(STATE_COLOURS[state.trim()], state, stream);

export const pluralise = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;
