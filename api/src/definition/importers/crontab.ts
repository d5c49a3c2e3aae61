import { badInput } from '../../runtime/errors';
import { isName, NAME_HINT } from '../fields';
import { normalised } from '../yaml';
import { unknownZone, zoneName } from '../zones';
import { usesBackground } from './background';
import { commandName } from './command-name';
import { readEntry } from './crontab-entry';
import {
  credentialNotes,
  type ImportReport,
  type ImportVerdict,
  importedJob,
  literal,
  shellQuoted,
  shortHash,
  Unconvertible,
  verdictOn,
  withInput,
} from './report';

export interface CrontabOptions {
  /** The queue whose worker runs on the crontab's machine. */
  queue: string;
  /** That machine's zone, for the lines that no CRON_TZ covers. */
  timezone?: string | null;
  /** Whether a user name comes before each command. */
  system: boolean;
}

const SETTING = /^([A-Za-z_]\w*)[ \t]*=(.*)$/s;
/** A comment that is a column header or a disabled entry. It, and the comments above it, do not describe the next job. */
const NO_DESCRIPTION = /^(m\s+h\s+dom\s+mon\s+dow\b|@(reboot|midnight|\w+ly)\s|([\d*][\d*,/-]*\s+){3}\S+\s+\S+\s+\S)/i;
/** These tell cron what to do, and are no variables for the command. */
const FOR_CRON = new Set([
  'CRON_TZ',
  'MAILTO',
  'MAILFROM',
  'CONTENT_TYPE',
  'CONTENT_TRANSFER_ENCODING',
  'RANDOM_DELAY',
]);

const unquoted = (value: string) => /^(["'])(.*)\1$/s.exec(value)?.[2] ?? value;

/** The first bare `%` ends the command, and each later one is a line end in its input. */
function splitAtPercent(text: string) {
  const [command = '', ...input] = text
    .replace(/\\.|%/gs, (found) => (found === '%' ? '\n' : found === '\\%' ? '%' : found))
    .split('\n');
  // Debian's cron also halves the command's backslashes.
  return {
    command: command.replaceAll('\\\\', '\\').trimEnd(),
    input: input.length > 0 ? input.join('\n') : undefined,
  };
}

function settingVerdict(
  name: string,
  value: string,
  timezone?: string | null,
): Pick<ImportVerdict, 'status' | 'reason'> {
  if (name === 'CRON_TZ' && value && !zoneName(value)) return { status: 'refused', reason: unknownZone(value) };
  if (name === 'CRON_TZ' && value && timezone && zoneName(value) !== zoneName(timezone)) {
    return {
      status: 'changed',
      reason: `The lines below run in ${value}, as in cronie. Debian's cron ignores CRON_TZ.`,
    };
  }
  if (name === 'MAILTO' && value) return { status: 'changed', reason: proposedRule(value) };
  if (FOR_CRON.has(name) && name !== 'CRON_TZ' && name !== 'MAILTO') {
    return { status: 'refused', reason: `Belfry has nothing like ${name}.` };
  }
  return { status: 'imported', reason: `${name} applies to the lines below.` };
}

/** Gives the command the folder and the variables that cron does, and a shell of its own, without -e or pipefail. */
const asUnderCron = (shell: string, command: string) => `cd
export LOGNAME="$(id -un)" USER="\${USER:-$(id -un)}" SHELL=${shellQuoted(shell)}
exec ${shellQuoted(shell)} -c ${shellQuoted(command)}`;

const proposedRule = (addresses: string) =>
  `Proposed rule: ABNORMAL, to an EMAIL channel for ${addresses}. Cron mails any output, and Belfry only failures.`;

/** One job for each entry, which runs as cron would run it. Nothing that it reads is executed. */
export function importCrontab(source: string, { queue, timezone, system }: CrontabOptions): ImportReport {
  if (!isName(queue)) throw badInput({ path: 'queue', message: NAME_HINT });
  if (timezone && !zoneName(timezone)) throw badInput({ path: 'timezone', message: unknownZone(timezone) });
  if (source.includes('\0')) throw badInput({ path: 'source', message: 'This is not UTF-8 text. Save it as UTF-8.' });
  if (!source.trim()) throw badInput({ path: 'source', message: 'The file is empty.' });
  const report: ImportReport = { jobs: [], verdicts: [] };
  const settings = new Map<string, string>();
  const uses = new Map<string, number>();
  let comments: string[] = [];

  function convert(entry: string, line: number) {
    const { schedule, user, text, notes: doubts } = readEntry(entry, line, system);
    const zone = settings.get('CRON_TZ') || timezone;
    if (!zone)
      throw badInput({
        path: 'timezone',
        line,
        message: "No CRON_TZ covers this line. Give the machine's time zone (--timezone).",
      });
    const { command, input } = splitAtPercent(text);
    const identity = JSON.stringify([queue, user, text]);
    const nth = uses.get(identity) ?? 0;
    uses.set(identity, nth + 1);

    const shell = settings.get('SHELL') || '/bin/sh';
    const inBackground = usesBackground(command, shell);
    const notes = [
      ...(input === undefined
        ? []
        : ['As in cron, what follows a bare % goes to standard input. If that was not meant, mend it.']),
      ...(text.includes('\\\\')
        ? ["As in Debian's cron, \\\\ became \\. If yours keeps both, as cronie does, put them back."]
        : []),
      ...(inBackground
        ? ['Its & starts work in the background, as &> does in dash. The run waits for that, but cannot see it fail.']
        : []),
      ...doubts,
      ...credentialNotes(settings),
    ];
    // A worker kills what a task leaves running, and cron does not.
    const run = asUnderCron(shell, inBackground ? `trap wait EXIT; ${command}` : command);
    const env = [...settings].flatMap(([name, value]) => (FOR_CRON.has(name) ? [] : [[name, literal(value)]]));
    const mailTo = settings.get('MAILTO');
    const job = importedJob(
      {
        // It stays the same while the command does, so that importing again makes no copy.
        name: `${commandName(command) || 'cron'}-${shortHash(identity + nth)}`,
        description: comments.join('\n') || undefined,
        schedule,
        timezone: zoneName(zone) ?? zone,
        missed: 'none',
        overlap: 'allow',
        tasks: {
          run: {
            shell: input === undefined ? run : withInput(run, input),
            env: env.length > 0 ? Object.fromEntries(env) : undefined,
            queue,
          },
        },
      },
      mailTo ? [...notes, proposedRule(mailTo)] : notes,
    );
    report.jobs.push(job);
    return verdictOn(
      notes.length > 0 ? [`It is the job "${job.name}".`, ...notes] : [],
      `It is the job "${job.name}".`,
    );
  }

  for (const [index, raw] of normalised(source).split('\n').entries()) {
    const [text, line] = [raw.trim(), index + 1];
    if (text.startsWith('#')) {
      const comment = text.replace(/^#+\s*/, '');
      if (NO_DESCRIPTION.test(comment)) comments = [];
      else if (comment) comments.push(comment);
      continue;
    }
    const [, name, value = ''] = SETTING.exec(text) ?? [];
    if (name) {
      settings.set(name, unquoted(value.trim()));
      report.verdicts.push({ line, ...settingVerdict(name, unquoted(value.trim()), timezone) });
    } else if (text) {
      try {
        report.verdicts.push({ line, ...convert(text, line) });
      } catch (error) {
        if (!(error instanceof Unconvertible)) throw error;
        report.verdicts.push({ line, status: 'refused', reason: error.message });
      }
    }
    comments = [];
  }
  return report;
}
