import { badInput } from '../../runtime/errors';
import { adviceOnQuartz } from '../cron';
import { DAY_OF_MONTH, HOUR_OF_DAY, MINUTE_OF_HOUR, MONTH, WEEKDAY } from '../cron-fields';
import { isQuartz } from '../quartz';
import { commandName } from './command-name';
import { Unconvertible } from './report';

const ENTRY = /^(@\S+|\S+(?:[ \t]+\S+){4})[ \t]+(.+)$/s;
const FIELDS = [MINUTE_OF_HOUR, HOUR_OF_DAY, DAY_OF_MONTH, MONTH, WEEKDAY];
const DAY_NAME = 'sun|mon|tue|wed|thu|fri|sat';
/** A weekday or a year. A lone `sun` may as well be a user or a program. */
const TIME_FIELD = new RegExp(`^(?!(${DAY_NAME})$)([\\d*?]|${DAY_NAME})([\\d*?,/#l-]|${DAY_NAME})*$`, 'i');

const USERS = /^(root|www-data|nobody|daemon|apache|nginx|ubuntu|ec2-user|pi|www|postgres)$/;
const COMMANDS =
  /^(cd|echo|test|sh|bash|python3?|php|perl|node|curl|wget|find|rm|rsync|tar|docker|flock|nice|env|sleep|cp|mv|cat|touch|systemctl|certbot|pg_dump|mysqldump|logrotate|npm|make|if|for)$/;
/** A plain word, and then anything that could start a command. It may also be a program and its argument. */
const MAYBE_USER = /^([A-Za-z_][\w.-]*)\s+[\w/.~$[({"']/;

/** Quartz and Spring put seconds first, so that cron would read each field as the next and run the last as a program. */
function refuseExtraFields(fields: string[], rest: string) {
  const [sixth = '', seventh = ''] = rest.split(/\s+/, 2);
  const isSixth = TIME_FIELD.test(sixth) || (fields.includes('?') && new RegExp(`^(l|${DAY_NAME})$`, 'i').test(sixth));
  if (fields.length !== 5 || !isSixth) return;
  const all = [...fields, sixth, ...(/^(\*|\d{4}[\d,/-]*)$/.test(seventh) ? [seventh] : [])];
  const advice = isQuartz(all)
    ? `It looks like a Quartz expression. ${adviceOnQuartz(all.join(' '))}`
    : `If the first is for seconds, Belfry takes "${all.join(' ')}" as a job's schedule.`;
  throw new Unconvertible(`This has ${all.length} time fields, and cron takes five. ${advice}`);
}

/** Cron takes a step of any length, and then uses only the start of its range. Belfry refuses such a step as a slip. */
function withStepsInRange(fields: string[]) {
  const notes: string[] = [];
  const schedule = FIELDS.map(({ label, max }, index) =>
    fields[index]?.replace(/\/(\d+)/g, (written, step: string) => {
      if (Number(step) <= max + 1) return written;
      // Within a list it is a known idiom, as in `*/100,1-7` for the first of a weekday in the month.
      if (!fields[index]?.includes(',')) notes.push(`As in cron, the step ${step} only ever picks the first ${label}.`);
      return `/${max + 1}`;
    }),
  );
  return { schedule: fields.length === 5 ? schedule.join(' ') : fields.join(' '), notes };
}

function withoutUser(text: string, line: number, system: boolean) {
  const [, first = '', rest = ''] = /^(\S+)\s*(.*)$/s.exec(text) ?? [];
  const looksLike = (message: string) => badInput({ path: 'system', line, message });
  if (!system && rest && USERS.test(first)) {
    throw looksLike(`"${first}" looks like a user name. Import this file as a system crontab (--system).`);
  }
  if (system && (/^([-&|;]|$)/.test(rest) || COMMANDS.test(first) || !/^[A-Za-z_][\w.-]*$/.test(first))) {
    throw looksLike(
      `"${first}" looks like a command, not a user name. Import this file as a user's crontab (without --system).`,
    );
  }
  return system ? { user: first, text: rest } : { text };
}

function userNotes(user: string | undefined, command: string): string[] {
  if (user) return [`It ran as ${user}, and will run as whoever starts the worker.`];
  const word = MAYBE_USER.exec(command)?.[1];
  return word && !COMMANDS.test(word) && commandName(word)
    ? [`It runs the program "${word}". If that is a user's name, import this file as a system crontab (--system).`]
    : [];
}

/** Splits a line into its schedule, user and command text, with notes on what may have been misread. */
export function readEntry(entry: string, line: number, system: boolean) {
  const [, times, rest] = ENTRY.exec(entry) ?? [];
  if (!times || !rest) throw new Unconvertible('This is neither NAME=value, nor five time fields and a command.');
  const fields = times.split(/\s+/);
  refuseExtraFields(fields, rest);
  const { schedule, notes } = withStepsInRange(fields);
  const { user, text } = withoutUser(rest, line, system);
  return { schedule, user, text, notes: [...notes, ...userNotes(user, text)] };
}
