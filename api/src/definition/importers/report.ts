import { createHash } from 'node:crypto';
import { Document } from 'yaml';
import { Refusal } from '../../runtime/errors';
import { ESCAPED_OPEN } from '../expressions/templates';
import { parseDefinition } from '../parse';

/** What became of one line, workflow or task. */
export interface ImportVerdict {
  /** `changed`: it was imported, but behaves differently or leaves something to do. */
  status: 'imported' | 'changed' | 'refused';
  /** In a crontab. */
  line?: number;
  /** In an export: the workflow, and the part of it. */
  place?: string;
  reason: string;
}

export interface ImportedJob {
  name: string;
  /** Safe on any file system. */
  file: string;
  definition: string;
}

export interface ImportReport {
  jobs: ImportedJob[];
  verdicts: ImportVerdict[];
}

/** Its message says what has no equal in Belfry. */
export class Unconvertible extends Error {}

export const shortHash = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 6);

export const slugOf = (text: string) =>
  [...text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '-')].slice(0, 40).join('').replace(/^-|-$/g, '');

/** As one word of a shell command. The gap in `${{` keeps it from being taken for a template. */
export const shellQuoted = (text: string) => `'${text.replaceAll("'", "'\\''").replaceAll('${{', () => "$''{{")}'`;

export function withInput(command: string, input: string): string {
  const end = input.includes('END') ? `END_${shortHash(input)}` : 'END';
  return `${command} <<'${end}'\n${input.replace(/\n$/, '')}\n${end}`;
}

/** For a field that takes templates. */
export const literal = (text: string) => text.replaceAll('${{', () => ESCAPED_OPEN);

export const verdictOn = (notes: string[], otherwise: string): Pick<ImportVerdict, 'status' | 'reason'> =>
  notes.length > 0 ? { status: 'changed', reason: notes.join(' ') } : { status: 'imported', reason: otherwise };

const CREDENTIAL = /passw|pwd|secret|token|api[-_]?key|access[-_]?key|private[-_]?key|authorization|(^|_)pass$/i;

/** Every member can read a definition, and it is meant for git. */
export const credentialNotes = (values: Iterable<[name: string, value: string]>) =>
  [...values]
    .filter(([name, value]) => CREDENTIAL.test(name) && /^[^$/]/.test(value))
    .map(([name]) => `To do: ${name} looks like a credential, and is in the definition. Move it to a secret.`);

/** Throws Unconvertible if saving would refuse the definition. */
export function mustBeValid(definition: string) {
  try {
    parseDefinition(definition);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new Unconvertible(error.message.replace(/^line \d+: /gm, '').replaceAll('\n', ' '));
  }
}

/** Writes a job out with its notes on top, if it is valid. */
export function importedJob(job: { name: string; [key: string]: unknown }, notes: string[]): ImportedJob {
  const { name, tasks, ...rest } = job;
  const document = new Document({ name, ...rest, startPaused: true, tasks }, { aliasDuplicateObjects: false });
  if (notes.length > 0) document.commentBefore = notes.map((note) => ` ${note.replace(/\s+/g, ' ')}`).join('\n');
  const definition = document.toString({ lineWidth: 0 });
  mustBeValid(definition);
  const slug = slugOf(name);
  return { name, definition, file: `${slug === name ? slug : `${slug || 'job'}-${shortHash(name)}`}.yaml` };
}
