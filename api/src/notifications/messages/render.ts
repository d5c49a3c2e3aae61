import { stripVTControlCharacters } from 'node:util';
import { type Facts, VARIABLES } from './facts';
import { clip, type Format, fit, type Part } from './fit';
import { VARIABLE } from './template';

/** What a record keeps of its message. */
export interface Content {
  facts: Facts;
  /** The custom text for its destination, if the rule has one. */
  text?: string;
  /** Which of its channel's recipients it is for, if not all. */
  only?: string[];
}

export interface Message {
  subject: string;
  /** `brief` is for a text message, and `spoken` for a call. */
  render(format: Format, style?: 'brief' | 'spoken'): string;
}

const LONGEST_VALUE = 2000;
/** One of them lists the jobs that are held up. */
const LONGEST_DETAIL = 8000;
export const LOG_LINES = 10;
const NEVER_CUT = new Set(['workspace', 'job_name', 'job_status', 'alarm_type']);

/** Without colour codes, control characters and halves of surrogate pairs, which services and PostgreSQL refuse. */
export const printable = (text: string) =>
  stripVTControlCharacters(text)
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n\t]/gu, '')
    .toWellFormed();

/** The facts as they may be stored and sent. Masking comes before shortening, which could cut a secret in two. */
export function cleanFacts(facts: Facts, mask: (text: string) => string): Facts {
  const masked = (text: string) => mask(printable(mask(text)));
  const short = (text: string) => clip(masked(text), LONGEST_VALUE);
  const lastLines = (log: string) => masked(log).trimEnd().split('\n').slice(-LOG_LINES).join('\n');
  return {
    ...facts,
    happened: short(facts.happened),
    error: facts.error && short(facts.error),
    log: facts.log && clip(lastLines(facts.log), LONGEST_VALUE, 'end'),
    details: facts.details?.map((detail) => clip(masked(detail), LONGEST_DETAIL)),
  };
}

export const whole = (value: string): Part => ({ value, keep: 'whole' });
export const link = (value: string): Part => ({ value, keep: 'whole', link: true });
const start = (value: string): Part => ({ value, keep: 'start' });

function defaultParts(facts: Facts, style?: 'brief' | 'spoken'): Part[] {
  const { job, happened, workspace, state, failedTask, error, log, details = [], url, acknowledgeUrl } = facts;
  const lines: (Part[] | false)[] = [
    [whole(job), ' ', start(happened), ' (', whole(workspace), ')'],
    !!state && style !== 'spoken' && ['State: ', whole(state)],
    !!failedTask && ['Task: ', start(failedTask)],
    !!error && style !== 'spoken' && ['Reason: ', start(error)],
    ...details.map((detail) => [start(detail)]),
    !!log && !style && ['\nLast log lines:\n', { value: log, keep: 'end' }, '\n'],
    style !== 'spoken' && ['Open: ', link(url)],
    !!acknowledgeUrl && style !== 'spoken' && ['Acknowledge: ', link(acknowledgeUrl)],
  ];
  const between = style === 'spoken' ? '. ' : '\n';
  return lines.flatMap((line) => (line ? [between, ...line] : [])).slice(1);
}

function variablePart(name: string, facts: Facts): Part {
  const value = VARIABLES.get(name)?.(facts) ?? '';
  if (name.endsWith('_url')) return link(value);
  return NEVER_CUT.has(name) ? whole(value) : start(value);
}

/** A variable that is repeated is the same part each time. */
function customParts(text: string, facts: Facts): Part[] {
  const variables = new Map<string, Part>();
  return text.split(VARIABLE).map((piece, at) => {
    if (at % 2 === 0) return printable(piece);
    const name = piece.trim();
    const part = variables.get(name) ?? variablePart(name, facts);
    variables.set(name, part);
    return part;
  });
}

export const compose = ({ facts, text }: Content): Message => ({
  subject: clip(`[${facts.workspace}] ${facts.job} ${facts.happened}`.replaceAll('\n', ' '), 250),
  render: (format, style) =>
    fit(text === undefined ? defaultParts(facts, style) : customParts(text, facts), format).trim() ||
    // A custom text can be nothing but a variable with no value, and services refuse an empty message.
    fit(defaultParts(facts, style), format),
});

/** As records and the inbox show it. */
export const PLAIN: Format = { limit: 16_000 };
