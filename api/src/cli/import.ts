import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type CrontabOptions, importCrontab } from '../definition/importers/crontab';
import { importDolphinScheduler } from '../definition/importers/dolphinscheduler';
import type { ImportReport } from '../definition/importers/report';
import { normalised } from '../definition/yaml';
import { issuesOf } from '../runtime/errors';
import { readText } from './files';
import { issueLine, pluralise, printResult, terminalSafe } from './output';

interface Flags {
  out: string;
  force?: boolean;
  json?: boolean;
}

/** Returns the files that it left alone, since someone may have edited them after an earlier import. */
async function writeJobs({ jobs }: ImportReport, { out, force }: Flags): Promise<string[]> {
  await mkdir(out, { recursive: true });
  const kept: string[] = [];
  for (const { file, definition } of jobs) {
    const path = join(out, file);
    const before = await readFile(path, 'utf8').catch(() => definition);
    if (normalised(before) === definition || force) await writeFile(path, definition);
    else kept.push(path);
  }
  return kept;
}

async function importFile(file: string, flags: Flags, convert: (source: string) => ImportReport) {
  let report: ImportReport;
  try {
    report = convert(readText(file));
  } catch (error) {
    const [issue] = issuesOf(error);
    const isOfFlag = !issue?.line && (issue?.path === 'queue' || issue?.path === 'timezone');
    throw new Error(issueLine(isOfFlag ? `--${issue.path}` : file, { message: '', ...issue, path: '' }));
  }
  const kept = await writeJobs(report, flags);
  const { verdicts, jobs } = report;
  const refused = verdicts.filter(({ status }) => status === 'refused').length;
  const lines = [
    ...verdicts.map(({ line, place, status, reason }) => `${file}:${line ?? ` ${place}`}: ${status}: ${reason}`),
    ...kept.map((path) => `${path}: kept, since it differs from this import. Use --force to replace it.`),
    `Wrote ${pluralise(jobs.length - kept.length, 'job')} to ${flags.out}, to start paused when applied. Refused: ${refused}.`,
  ];
  const files = jobs.map(({ name, file }) => ({ name, file: join(flags.out, file) }));
  printResult(flags, { jobs: files, verdicts, kept }, terminalSafe(lines.join('\n')));
}

export const crontab = (file: string, flags: Flags & Omit<CrontabOptions, 'system'> & { system?: boolean }) =>
  importFile(file, flags, (source) => importCrontab(source, { ...flags, system: flags.system ?? false }));

export const dolphinScheduler = (file: string, flags: Flags) => importFile(file, flags, importDolphinScheduler);
