#!/usr/bin/env node
import 'reflect-metadata';
import { Command } from 'commander';
import { description, version } from '../../../package.json';
import { messageOf } from '../runtime/errors';
import { addAuthoringCommands } from './commands/authoring';
import { addClientCommands, withVariable } from './commands/client';
import { START_FLAGS, variableOf } from './start-flags';

// Each command is imported only when it runs, which keeps --help and the small commands quick.
const program = new Command('belfry').description(description).version(version).showHelpAfterError('Try --help.');

const startOption = (flag: keyof typeof START_FLAGS) => [flag, `${START_FLAGS[flag]} (${variableOf(flag)})`] as const;
const dataDir = startOption('--data-dir <folder>');

const start = program
  .command('start')
  .description('serve the dashboard and the API, and run jobs')
  .addHelpText(
    'after',
    `
Without DATABASE_URL, Belfry runs a PostgreSQL of its own in the data folder.

Examples:
  belfry start --examples
  DATABASE_URL=postgres://… BELFRY_SECRET_KEY=… belfry start --host 0.0.0.0 --url https://belfry.example.com`,
  )
  .action(async (flags) => (await import('./start')).start(flags));
for (const flag of Object.keys(START_FLAGS) as (keyof typeof START_FLAGS)[]) start.option(...startOption(flag));

program
  .command('worker')
  .description("run a workspace's tasks on this machine")
  .addOption(withVariable('--url <url>', "the server's address").makeOptionMandatory())
  .addOption(withVariable('--token <token>', 'a token with the role WORKER').makeOptionMandatory())
  .addOption(
    withVariable('--queue <name>', 'a queue to serve; repeat it or use commas; default "default"').argParser(
      (names, earlier: string[] = []) => [...earlier, ...names.split(',')],
    ),
  )
  .addOption(withVariable('--slots <number>', 'tasks to run at once; default 1000'))
  .addOption(
    withVariable('--process-slots <number>', 'how many of those may be processes; default 16, or all of --slots'),
  )
  .addOption(withVariable('--name <name>', 'what the dashboard calls this worker'))
  .addOption(withVariable('--lease <duration>', 'how long it may be silent before it counts as lost; default 2m'))
  .addOption(withVariable('--drain <duration>', 'how long running tasks get to finish after SIGTERM; default 30s'))
  .addHelpText(
    'after',
    '\nExample:\n  BELFRY_TOKEN=… belfry worker --url https://belfry.example.com --queue gpu --slots 2',
  )
  .action(async (flags) => (await import('./worker')).worker(flags));

program
  .command('backup <file>')
  .description('write the private database and its key to one file, also while Belfry runs')
  .option(...dataDir)
  .action(async (file, flags) => (await import('./backup')).backup(file, flags));

program
  .command('restore <file>')
  .description('fill an empty data folder from a backup')
  .option(...dataDir)
  .action(async (file, flags) => (await import('./backup')).restore(file, flags));

program
  .command('change-key')
  .description('encrypt all secrets with a new key; stop Belfry first')
  .option(...dataDir)
  .addHelpText(
    'after',
    `
A key that is kept in the data folder is replaced there. If you set BELFRY_SECRET_KEY yourself:
  BELFRY_SECRET_KEY=old… BELFRY_NEW_SECRET_KEY=new… belfry change-key`,
  )
  .action(async (flags) => (await import('./change-key')).changeKey(flags));

program
  .command('reset-password [email]')
  .description("print a link that sets an account's password, by default the administrator's; run it on the server")
  .option(...dataDir)
  .option(...startOption('--url <url>'))
  .option(...startOption('--host <address>'))
  .option(...startOption('--port <number>'))
  .action(async (email, flags) => (await import('./reset-password')).resetPassword(email, flags));

addClientCommands(program);
addAuthoringCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exitCode = 1;
}
// Libraries leave timers behind. Writes to a pipe finish first.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
