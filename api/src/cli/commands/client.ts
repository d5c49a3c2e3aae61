import { type Command, InvalidArgumentError, Option } from 'commander';
import { DURATION_HINT, parseDuration } from '../../definition/duration';
import { parseTyped } from '../../definition/numbers';
import { variableOf } from '../start-flags';

export const withVariable = (flag: string, help: string) => new Option(flag, help).env(variableOf(flag));

const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

function count(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number, 1 or more.');
}

function duration(text: string): number {
  const ms = parseDuration(text);
  if (!ms) throw new InvalidArgumentError(DURATION_HINT);
  return ms;
}

/** Without an offset, it is a local time. Other ways to write a date are refused, since they can be read in two ways. */
function instant(text: string): number {
  const [, day = '', time] = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d.*))?$/.exec(text) ?? [];
  const ms = Date.parse(`${day}T${time ?? '00:00'}`);
  if (!Number.isNaN(ms) && new Date(day).toISOString().startsWith(day)) return ms;
  throw new InvalidArgumentError('Write a time such as "2027-03-28 06:00" (local) or 2027-03-28T06:00Z.');
}

function json(text: string): { value: unknown } {
  try {
    return { value: parseTyped(text) };
  } catch (error) {
    throw new InvalidArgumentError(error instanceof RangeError ? error.message : 'It is not JSON.');
  }
}

/**
 * Ignores a closed pipe, as in `belfry logs | head`, so that the command still finishes its change and sets its exit
 * code.
 */
function ignoreClosedPipe(error: NodeJS.ErrnoException) {
  if (error.code !== 'EPIPE') throw error;
}

const examples = (...lines: string[]) => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
const REASON = ['--reason <text>', 'why, for the audit log'] as const;
const WAIT = [
  '--wait',
  'follow the run; exit with 0 if it succeeds, 2 if it fails, 3 if cancelled or skipped',
] as const;
const PRUNE = ['--prune', 'delete what the files leave out, of each kind that they hold'] as const;

/** The commands that work through the API. */
export function addClientCommands(program: Command) {
  const command = (usage: string, description: string, ...uses: string[]) =>
    program
      .command(usage)
      .description(description)
      .hook('preAction', () => void process.stdout.on('error', ignoreClosedPipe))
      .addHelpText('after', examples(...uses))
      .optionsGroup('Connection:')
      .addOption(withVariable('--url <url>', "the server's address; default: that of the last login"))
      .addOption(withVariable('--token <token>', 'an API token; default: that of the login'))
      .addOption(withVariable('--workspace <slug>', 'needed only if the token reaches several'))
      .optionsGroup('Options:')
      .option('--json', 'print the result as JSON');

  command(
    'login [url]',
    'keep a token for the other commands; it is asked for, or read from standard input',
    'belfry login https://belfry.example.com',
    'belfry login https://belfry.example.com < token.txt',
  ).action(async (url, flags) => (await import('../client/login')).login(url, flags));

  command(
    'diff <paths...>',
    'show what apply would change',
    'belfry diff belfry/',
    'belfry diff --prune --exit-code belfry/',
  )
    .option(...PRUNE)
    .option('--exit-code', 'exit with 2 if anything differs')
    .action(async (paths, flags) => (await import('../code/diff')).diff(paths, flags));

  command(
    'apply <paths...>',
    'bring the workspace in line with your files: jobs, scripts and notifications',
    'belfry apply nightly-load.yaml',
    'belfry apply --prune belfry/',
  )
    .option(...PRUNE)
    .option('--paused', 'new jobs start paused')
    .action(async (paths, flags) => (await import('../code/apply')).apply(paths, flags));

  command('export <folder>', 'write the workspace to files that apply reads back', 'belfry export belfry/')
    .option('--force', 'write into a folder that is not empty, replacing files of the same name')
    .action(async (folder, flags) => (await import('../code/export')).exportTo(folder, flags));

  command(
    'run <job>',
    'start a run',
    'belfry run nightly-load --wait',
    'belfry run nightly-load -p region=us --date 2027-03-01',
  )
    .option('-p, --param <name=value>', 'set a param; repeat it for several', repeated)
    .option('--date <YYYY-MM-DD>', "the run's date; default: today")
    .option('--key <text>', 'an idempotency key: the same key gives the same run')
    .option('--test', 'a test run, which sets off no other job')
    .option(...WAIT)
    .action(async (job, flags) => (await import('../client/runs')).run(job, flags));

  command('runs [job]', 'list runs, newest first', 'belfry runs', 'belfry runs nightly-load --state failed')
    .option('--state <state>', 'only those in this state; repeat it or use commas', repeated)
    .option('-n, --limit <number>', 'how many', count, 20)
    .action(async (job, flags) => (await import('../client/runs')).runs(job, flags));

  command(
    'logs <run> [task]',
    "print a task's log; a job's name stands for its latest run",
    'belfry logs nightly-load extract -f',
    'belfry logs RUN extract --attempt 1',
  )
    .option('-f, --follow', 'go on until the attempt ends')
    .option('--attempt <number>', 'default: the latest', count)
    .action(async (run, task, flags) => (await import('../client/logs')).logs(run, task, flags));

  const control = (...args: Parameters<typeof command>) =>
    command(...args)
      .option(...REASON)
      .option(...WAIT);

  control(
    'force <run> <task>',
    'count a failed task as a success, and go on from it',
    'belfry force RUN extract --reason "loaded by hand"',
    `belfry force RUN extract --output '{"rows": 120}' --wait`,
  )
    .option('--output <json>', 'the output that later tasks get', json)
    .option('--no-resume', 'in a finished run, start nothing yet')
    .action(async (run, task, flags) => (await import('../client/controls')).force(run, task, flags));

  for (const verb of ['approve', 'reject'] as const) {
    control(
      `${verb} <run> [task]`,
      `${verb} the task that holds a run`,
      `belfry ${verb} RUN --reason "checked the totals"`,
    ).action(async (run, task, flags) => (await import('../client/controls')).decide(verb, run, task, flags));
  }

  control(
    'retry <run> [task]',
    'try a task again, or all that failed',
    'belfry retry RUN',
    'belfry retry RUN extract --wait',
  )
    .addOption(new Option('--latest', "without a task: use the job's latest version"))
    .action(async (run, task, flags) => (await import('../client/controls')).retry(run, task, flags));

  control('cancel <run>', 'stop a run', 'belfry cancel RUN --reason "wrong date"').action(async (run, flags) =>
    (await import('../client/controls')).cancel(run, flags),
  );

  command(
    'backfill <job>',
    'run a job for past dates',
    'belfry backfill nightly-load --from 2027-03-01 --to 2027-03-31',
  )
    .requiredOption('--from <YYYY-MM-DD>', "the first date, in the job's time zone")
    .requiredOption('--to <YYYY-MM-DD>', 'the last date')
    .option('--parallelism <number>', 'how many runs at once', count, 1)
    .action(async (job, flags) => (await import('../client/runs')).backfill(job, flags));

  command(
    'ack <job>',
    "acknowledge a job's open incidents",
    'belfry ack nightly-load',
    'belfry ack nightly-load --for 2h',
  )
    .option('--rule <name>', "only this rule's")
    .option('--action <name>', 'with --rule: only this action; repeat it for several', repeated)
    .option('--for <duration>', 'default: until the job recovers', duration)
    .action(async (job, flags) => (await import('../client/on-call')).acknowledge(job, flags));

  command(
    'silence [jobs...]',
    'hold back notifications for a time',
    'belfry silence nightly-load --for 2h --comment "warehouse is down"',
    'belfry silence --all --from "2027-03-28 02:00" --for 1h --hold --comment "upgrade"',
  )
    .requiredOption('--comment <text>', 'why')
    .option('--tag <tag>', 'the jobs with this tag; repeat it for several', repeated)
    .option('--all', 'the whole workspace')
    .option('--from <time>', 'default: now', instant)
    .addOption(new Option('--for <duration>', 'how long').argParser(duration).conflicts('until'))
    .option('--until <time>', 'when it ends', instant)
    .option('--hold', 'a maintenance window: scheduled runs wait too')
    .action(async (jobs, flags) => (await import('../client/on-call')).silence(jobs, flags));

  command(
    'suspend <slug>',
    "for the administrator: lock a workspace's members out, and stop its work",
    'belfry suspend acme --reason "its backfill overloads the service"',
  )
    .requiredOption('--reason <text>', 'why, for its members and the audit log')
    .option('--cancel-runs', 'also cancel all its unfinished runs')
    .action(async (slug, flags) => (await import('../client/suspension')).suspend(slug, flags));

  command('resume <slug>', "for the administrator: end a workspace's suspension", 'belfry resume acme')
    .option(...REASON)
    .action(async (slug, flags) => (await import('../client/suspension')).resume(slug, flags));
}
