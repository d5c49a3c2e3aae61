import { spawnSync } from 'node:child_process';
import { tmpdir, userInfo } from 'node:os';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../runtime/errors';
import { scheduleOf } from '../cron';
import { render } from '../expressions/templates';
import { parseDefinition } from '../parse';
import { scheduleInWords } from '../words';
import { importCrontab } from './crontab';

const OPTIONS = { queue: 'web-1', timezone: 'Europe/Berlin', system: false };
const CRONTAB = `# m h dom mon dow command
MAILTO=ops@example.com
TARGET = "/srv/old files"

# Nightly backup,
# 毎晩
30 2 * * *\t/usr/local/bin/backup.sh --full
CRON_TZ=Asia/Tokyo
TARGET='$HOME'
*/5 9-17 * JAN Mon-Fri cd /srv/app && python3 poll.py
@reboot /usr/bin/agent
61 * * * * date
@daily date`;

const jobsOf = (source, options) =>
  importCrontab(source, { ...OPTIONS, ...options }).jobs.map((job) => parseDefinition(job.definition));

test('each entry becomes a paused job that drops missed slots and may overlap, with the settings above it', () => {
  const like = { startPaused: true, missed: 'none', overlap: 'allow' };
  expect(jobsOf(CRONTAB)).toMatchObject([
    {
      ...like,
      name: expect.stringMatching(/^backup-/),
      description: 'Nightly backup,\n毎晩',
      schedule: '30 2 * * *',
      timezone: 'Europe/Berlin',
      tasks: [{ queue: 'web-1', env: { TARGET: '/srv/old files' } }],
    },
    { ...like, schedule: '*/5 9-17 * JAN Mon-Fri', timezone: 'Asia/Tokyo', tasks: [{ env: { TARGET: '$HOME' } }] },
    { ...like, schedule: '@daily' },
  ]);
});

test('every line that is no comment gets a verdict', () => {
  const { verdicts } = importCrontab(CRONTAB, OPTIONS);
  expect(verdicts.map(({ line, status }) => `${line} ${status}`).join(', ')).toBe(
    '2 changed, 3 imported, 7 imported, 8 changed, 9 imported, 10 imported, 11 refused, 12 refused, 13 imported',
  );
  expect(verdicts.map(({ reason }) => reason).join()).toMatch(/ABNORMAL.*ops@example.com.*continuous.*"61"/);
});

test('a BOM and CRLF change nothing, and neither does importing again with a new line or time', () => {
  const clean = importCrontab(CRONTAB, OPTIONS);
  expect(importCrontab(`\uFEFF${CRONTAB.replaceAll('\n', '\r\n')}\r\n`, OPTIONS)).toEqual(clean);
  const names = jobsOf(`@hourly date +x\n${CRONTAB.replace('30 2', '45 3')}\n@weekly date`).map((job) => job.name);
  expect(names.slice(1, 4)).toEqual(clean.jobs.map((job) => job.name));
  expect(new Set(names).size).toBe(5);
});

test.each([
  ['false; false | true; echo "it\'s $?"', "it's 0\n"],
  ['pwd', `${tmpdir()}\n`],
  ['echo "$LOGNAME $USER $SHELL"', `${userInfo().username} ${userInfo().username} /bin/sh\n`],
  ['echo 100\\%', '100%\n'],
  ["printf '\\%s\\n' 'a\\\\b \\c'; cat%x\\\\y", 'a\\b \\c\nx\\\\y\n'],
  ['cat%one $HOME%END%', 'one $HOME\nEND\n'],
  ['echo \'${{ x }}\' "$NOTE"', '${{ x }} ${{ y }} $HOME\n'],
])('%s behaves as under cron', (command, printed) => {
  const [task] = jobsOf(`NOTE=\${{ y }} $HOME\n@daily ${command}`)[0].tasks;
  const env = { PATH: process.env.PATH, HOME: tmpdir(), NOTE: render(task.env.NOTE, {}) };
  expect(spawnSync('bash', ['-eo', 'pipefail', '-c', task.command], { env, encoding: 'utf8' }).stdout).toBe(printed);
});

test.each([
  ['cd /srv/shop && ./invoices.sh >> /var/log/invoices.log 2>&1', 'invoices'],
  ['. /etc/profile; source venv/bin/activate && python3.11 -u jobs/load.py', 'load'],
  ['sleep $((RANDOM \\% 90)) && /usr/bin/ruby /opt/rotate_keys.rb', 'rotate-keys'],
  [`bash -c 'sleep 5' && python -m billing send-reminders`, 'billing-send-reminders'],
  ['test -x /usr/sbin/anacron || ( cd / && run-parts --report /etc/cron.weekly )', 'cron-weekly'],
  ['[ -f /tmp/go ] && MODE=full nice -n 19 flock -n /run/sync.lock timeout 5m /opt/sync', 'sync'],
  ['sudo -u www php /var/www/artisan queue:prune > /dev/null', 'artisan-queue-prune'],
  ['> /var/log/app.log', 'cron'],
])('%s is named %s', (command, name) => {
  expect(jobsOf(`@daily ${command}`)[0].name.slice(0, -7)).toBe(name);
});

test("neither a file's header nor an entry that is commented out describes the next job", () => {
  const source = `# How to write this file.
# m h  dom mon dow   command
@daily one
# The old way.
#15 4 * * mon-fri old
# 2 or 3 times a day is enough.
@daily two
# .--- minute
# * * * * * command
@daily three`;
  expect(jobsOf(source).map((job) => job.description)).toEqual([undefined, '2 or 3 times a day is enough.', undefined]);
});

test('SHELL picks the shell, and a bare % or a user is pointed out', () => {
  const { jobs, verdicts } = importCrontab('SHELL=/bin/bash\n@daily www-data date +%F', { ...OPTIONS, system: true });
  expect(jobs[0].definition).toContain("exec '/bin/bash' -c 'date +'");
  expect(verdicts[1]).toMatchObject({ status: 'changed', reason: expect.stringMatching(/bare %.*www-data/) });
});

test.each(['& echo started', '&> /dev/null'])('the task outlasts the work that "%s" puts in the background', (end) => {
  const source = `@daily (sleep 0.1; echo done >&3) ${end}`;
  const script = `exec 3>&1; (${jobsOf(source)[0].tasks[0].command}); echo ended`;
  expect(spawnSync('bash', ['-c', script], { encoding: 'utf8' }).stdout).toMatch(/done\nended\n$/);
  expect(importCrontab(source, OPTIONS).verdicts[0].reason).toContain('background');
});

test.each([
  ['@daily deploy /usr/bin/backup', 'as a system crontab'],
  ['@daily deploy cd /srv && ./backup', 'as a system crontab'],
  ['0 6 * * * shop-sync /opt/shop/sync.sh', '"shop-sync". If that is a user'],
  ['0 6 * * * shop-sync php artisan sync', '"shop-sync". If that is a user'],
  ['0 6 * * * Jo.Doe ~/bin/sync', '"Jo.Doe". If that is a user'],
  ['*/90 * * * * date', 'only ever picks the first minute'],
  ['PGPASSWORD=hunter2\n@daily pg_dump', 'PGPASSWORD looks like a credential'],
  ['CRON_TZ=Asia/Tokyo', "Debian's cron ignores"],
])('%j is pointed out', (source, words) => {
  const { verdicts } = importCrontab(source, OPTIONS);
  expect(verdicts.at(-1)).toMatchObject({ status: 'changed', reason: expect.stringContaining(words) });
  expect(JSON.stringify(verdicts)).not.toContain('hunter2');
});

test.each([
  `@daily one && curl 'http://x/?a=1&b=2' "&" \\& >&2 2>&1 # R&D`,
  'SHELL=/bin/bash\n@daily one &> /dev/null',
  '@daily chronic /usr/bin/backup',
  'PASSWORD_FILE=/etc/backup.key\n@daily backup',
  'CRON_TZ=europe/berlin',
])('%j needs no remark', (source) => expect(importCrontab(source, OPTIONS).verdicts.at(-1).status).toBe('imported'));

test.each([
  ['17 * * * * root run-parts /etc/cron.hourly', {}, 'as a system crontab'],
  ['17 * * * * /bin/date -u', { system: true }, "as a user's crontab"],
  ['17 * * * * backup.sh --full', { system: true }, "as a user's crontab"],
  ['\n', {}, 'empty'],
  ['@daily date', { timezone: null }, 'time zone'],
  ['@daily date', { timezone: 'Nowhere' }, 'not a time zone'],
])('%s with %o is refused whole', (source, options, words) => expect(() => jobsOf(source, options)).toThrow(words));

test.each([
  ['0 0 6 1/1 * ? * /opt/app/report', 'write "0 6 * * *"'],
  ['0 30 6 ? * MON /opt/app/report', 'write "30 6 * * 1"'],
  ['0 0 6 * * MON-FRI root /opt/app/report', '"0 0 6 * * MON-FRI" as a job'],
  ['0 6 * * * 2027 /opt/app/report', '6 time fields'],
])('%s is refused with its translation', (source, words) => {
  for (const system of [false, true]) {
    expect(importCrontab(source, { ...OPTIONS, system })).toMatchObject({
      jobs: [],
      verdicts: [{ status: 'refused', reason: expect.stringContaining(words) }],
    });
  }
});

test('a program or a user may look a little like a time field', () => {
  expect(jobsOf('0 6 * * * 7z a /srv/all.7z /srv')).toHaveLength(1);
  expect(jobsOf('0 6 * * * sun /opt/report', { system: true })).toHaveLength(1);
});

test('the idiom for the first Monday of the month is imported, and is a schedule too', () => {
  const source = '15 4 */100,1-7 * MON /opt/report';
  expect(importCrontab(source, OPTIONS).verdicts[0].status).toBe('imported');
  for (const schedule of [jobsOf(source)[0].schedule, '15 4 */100,1-7 * MON']) {
    const slots = scheduleOf(schedule, 'UTC').between(Date.UTC(2027, 0), Date.UTC(2027, 3), 10);
    expect(slots).toEqual([Date.UTC(2027, 0, 4, 4, 15), Date.UTC(2027, 1, 1, 4, 15), Date.UTC(2027, 2, 1, 4, 15)]);
    expect(scheduleInWords(schedule)).toMatch(/1 through 7 of the month, only on Monday/);
  }
});

test('any line gets one verdict, or the file is refused', () => {
  const piece = fc.constantFrom(...'* * * * 5 @daily A= % \\ \' " ${{ END : é root date'.split(' '), ' ', ' ', '\t');
  fc.assert(
    fc.property(fc.constantFrom('@daily ', '* * * * * ', 'x'), fc.array(piece, { maxLength: 10 }), (start, pieces) => {
      try {
        expect(importCrontab(start + pieces.join(''), OPTIONS).verdicts).toHaveLength(1);
      } catch (error) {
        expect(error).toBeInstanceOf(Refusal);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});
