import { cronProblem } from '../cron';
import { CronError } from '../cron-fields';
import { translateQuartz } from '../quartz';
import { unknownZone, zoneName } from '../zones';
import { readExport, type Workflow } from './dolphin-export';
import { convertTasks } from './dolphin-tasks';
import { isFixed } from './dolphin-variables';
import {
  credentialNotes,
  type ImportReport,
  type ImportVerdict,
  importedJob,
  literal,
  Unconvertible,
  verdictOn,
} from './report';

const OVERLAPS = new Map([
  ['SERIAL_WAIT', 'queue'],
  ['SERIAL_DISCARD', 'skip'],
  ['SERIAL_PRIORITY', 'replace'],
]);

function convertSchedule(schedule: NonNullable<Workflow['schedule']>) {
  const { crontab, timezoneId, startTime, endTime, updateTime, releaseState } = schedule;
  // The day on which it was saved stands in for today, so that importing again gives the same file.
  const startsLater = updateTime !== '' && startTime.slice(0, 10) > updateTime.slice(0, 10);
  const timezone = zoneName(timezoneId || 'UTC');
  try {
    if (timezone === null) throw new CronError(unknownZone(timezoneId));
    const cron = translateQuartz(crontab);
    const problem = cronProblem(cron, timezone);
    if (problem) throw new CronError(problem);
    const notes = [
      ...(timezoneId ? [] : ['It names no time zone, so it is in UTC.']),
      ...(startsLater ? [`It was to start on ${startTime}. Do not resume the job before then.`] : []),
      ...(/^20/.test(endTime) ? [`It had an end, ${endTime}, and now has none.`] : []),
      ...(releaseState === 'OFFLINE' ? [`It was offline. If you resume the job, it fires at "${cron}".`] : []),
    ];
    return { cron, timezone, verdict: verdictOn(notes, `"${crontab}" is "${cron}".`) };
  } catch (error) {
    if (!(error instanceof CronError)) throw error;
    const reason = `"${crontab}": ${error.message} The job has no schedule.`;
    return { timezone: timezone ?? undefined, verdict: { status: 'refused', reason } as const };
  }
}

function notesOn({ processDefinition: { timeout }, schedule }: Workflow): string[] {
  const rules = { SUCCESS: 'a SUCCESS rule', FAILURE: 'an ABNORMAL rule', ALL: 'a SUCCESS and an ABNORMAL rule' };
  const rule = Object.entries(rules).find(([type]) => type === schedule?.warningType)?.[1];
  return [
    ...(timeout > 0
      ? [`To do: its timeout only alerted, which takes an UNCOMPLETED rule with longerThan: ${timeout}m.`]
      : []),
    ...(rule ? [`To do: add ${rule}, aimed at a topic for alert group ${schedule?.warningGroupId}.`] : []),
  ];
}

function convert(workflow: Workflow, name: string, jobNames: Map<string, string>) {
  const { description, executionType, globalParams } = workflow.processDefinition;
  const schedule = workflow.schedule ? convertSchedule(workflow.schedule) : undefined;
  const globals = new Map(globalParams.map(({ prop, value }) => [prop, value]));
  const params = [...globals].filter(([, value]) => isFixed(value));
  const zone = schedule?.timezone ?? 'UTC';
  const { tasks, after, verdicts } = convertTasks(workflow, { jobNames, globals, zone, isScheduled: !!schedule?.cron });
  const parts: ImportVerdict[] = [...(schedule ? [{ place: 'schedule', ...schedule.verdict }] : []), ...verdicts];
  const notes = [...notesOn(workflow), ...credentialNotes(params)];
  if (!schedule && /run\.date/.test(JSON.stringify([...tasks])))
    notes.push('It has no schedule, and so no time zone: its dates and times are now in UTC.');
  const job = importedJob(
    {
      name,
      description: description || undefined,
      schedule: schedule?.cron,
      timezone: schedule?.timezone,
      after: after.length > 0 ? after : undefined,
      overlap: OVERLAPS.get(executionType) ?? 'allow',
      onFailure: workflow.schedule?.failureStrategy === 'END' ? 'stop' : undefined,
      params: params.length > 0 ? new Map(params.map(([name, value]) => [name, literal(value)])) : undefined,
      tasks,
    },
    [...notes, ...parts.flatMap(({ status, place, reason }) => (status === 'imported' ? [] : `${place}: ${reason}`))],
  );
  const own = { place: name, ...verdictOn(notes, `It is the job "${name}".`) };
  return { job, verdicts: [own, ...parts.map((part) => ({ ...part, place: `${name} / ${part.place}` }))] };
}

/** One job for each workflow of an export, from version 2.0 on. Nothing that it reads is executed. */
export function importDolphinScheduler(source: string): ImportReport {
  const taken = new Set<string>();
  const named = readExport(source).map((workflow) => {
    const { code } = workflow.processDefinition;
    const wanted = workflow.processDefinition.name.trim().normalize();
    const name = taken.has(wanted) ? `${wanted} ${code}` : wanted;
    taken.add(name);
    return { workflow, code, name };
  });
  const jobNames = new Map(named.map(({ code, name }) => [code, name]));
  const report: ImportReport = { jobs: [], verdicts: [] };
  for (const { workflow, name } of named) {
    try {
      const { job, verdicts } = convert(workflow, name, jobNames);
      report.jobs.push(job);
      report.verdicts.push(...verdicts);
    } catch (error) {
      if (!(error instanceof Unconvertible)) throw error;
      report.verdicts.push({ place: name, status: 'refused', reason: error.message });
    }
  }
  return report;
}
