import { approverLinks, jobLinks, scriptLinks } from '../definition/links';
import { checkLinks } from '../jobs/links';
import { type Declarations, type FileIssue, readDeclarations } from './code/read';
import { issueLine, pluralise, printResult, printStatus } from './output';

/**
 * Checks the links between the jobs in the files. Without a server, anything else that they name is assumed to exist.
 */
function issuesBetween({ jobs = [] }: Declarations): FileIssue[] {
  const definitions = jobs.map(({ definition }) => definition);
  const check = checkLinks(definitions, {
    jobs: definitions.flatMap(jobLinks).map(({ name }) => ({ name, after: [], children: [] })),
    scripts: new Map(definitions.flatMap(scriptLinks).map(({ name }) => [name, 0])),
    members: new Set(definitions.flatMap(approverLinks).map(({ name }) => name)),
  });
  return jobs.flatMap((job) => job.place(check(job.definition).problems));
}

export function validate(paths: string[], flags: { json?: boolean }) {
  const { code, issues: inFiles } = readDeclarations(paths);
  const issues = inFiles.length > 0 ? inFiles : issuesBetween(code);
  const kinds: [string, unknown[] | undefined][] = Object.entries(code);
  const found = kinds.flatMap(([kind, items]) => (items ? pluralise(items.length, kind.slice(0, -1)) : []));
  if (!flags.json) for (const issue of issues) printStatus(issueLine(issue.file, issue));
  printResult(
    flags,
    { issues },
    `${pluralise(issues.length, 'problem')}${issues.length > 0 ? '' : ` in ${found.join(', ') || 'the files'}`}.`,
  );
  if (issues.length > 0) process.exitCode = 1;
}
