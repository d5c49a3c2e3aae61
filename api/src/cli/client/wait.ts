import { formatDuration } from '../../definition/duration';
import { paint, paintState, printResult, printStatus, terminalSafe } from '../output';
import type { Api, ClientFlags } from './api';
import { withReconnect } from './reconnect';

const EXIT_CODES: Record<string, number> = { SUCCESS: 0, FAILED: 2, CANCELLED: 3, SKIPPED: 3 };
const LOG_LINES = 10;
const MOST_LOGS = 3;

interface Status {
  state: string;
  reason: string | null;
  startedAt: string | null;
  endedAt: string | null;
}
export type RunSummary = Status & { id: string; job: { name: string } };
type Task = Status & { name: string };

const STATUS = 'state reason startedAt endedAt';
export const RUN_SUMMARY = `id job { name } ${STATUS}`;

export const durationOf = ({ startedAt, endedAt }: Status) =>
  startedAt && endedAt ? formatDuration(Date.parse(endedAt) - Date.parse(startedAt)) : '';

const hasEnded = ({ state }: Status) => state in EXIT_CODES;

function lineOf(name: string, status: Status): string {
  const details = [durationOf(status), status.reason].filter(Boolean).join('  ');
  return `${paintState(status.state.padEnd(15), process.stderr)} ${terminalSafe(`${name}  ${details}`.trimEnd())}`;
}

/** Prints a line for each change, until the run ends. */
function follow(api: Api, id: string) {
  const shown = new Map<string, string>();
  function show(name: string, status: Status) {
    const line = lineOf(name, status);
    if (status.state !== 'PENDING' && shown.get(name) !== line) printStatus(line);
    shown.set(name, line);
  }
  function showAll(run: Status, tasks: Task[]) {
    for (const task of tasks) show(task.name, task);
    if (['QUEUED', 'PAUSED', 'BLOCKED', 'CANCELLING'].includes(run.state)) show('(the run)', run);
  }

  // Each connection reads the state together with its cursor, so that no change is missed in between.
  return withReconnect(api, async (socket) => {
    const variables = { workspace: api.workspace, id };
    const { eventCursor, run } = await socket.request<{ eventCursor: string; run: Status & { tasks: Task[] } }>(
      `query ($workspace: String!, $id: ID!) {
        answer: workspace(slug: $workspace) { eventCursor run(id: $id) { ${STATUS} tasks { name ${STATUS} } } }
      }`,
      variables,
    );
    showAll(run, run.tasks);
    if (hasEnded(run)) return;
    await new Promise<void>((ended, fail) => {
      socket
        .subscribe<{ run: Status; changedTasks: Task[] }>(
          `subscription ($workspace: String!, $id: ID!, $after: String) {
            answer: runStatus(workspace: $workspace, run: $id, after: $after) { run { ${STATUS} } changedTasks { name ${STATUS} } }
          }`,
          { ...variables, after: eventCursor },
          (event) => {
            showAll(event.run, event.changedTasks);
            if (hasEnded(event.run)) ended();
          },
        )
        .then(() => fail(new Error('The server ended the subscription.')), fail);
    });
  });
}

async function showLogTails(api: Api, id: string, failed: Task[]) {
  for (const { name } of failed.slice(0, MOST_LOGS)) {
    const fields = `task(name: ${JSON.stringify(name)}) { log(limit: 4096) { text } }`;
    const { run } = await api.run<{ task: { log: { text: string } } }>(id, fields);
    const tail = run.task.log.text.trimEnd().split('\n').slice(-LOG_LINES).join('\n');
    if (tail) printStatus(`\n${paint('bold', `The end of the log of ${name}:`, process.stderr)}\n${tail}\n`);
  }
}

/**
 * Prints a run that was started or changed. With `wait`, it first follows the run to its end, and sets the exit code.
 */
export async function reportRun(api: Api, started: RunSummary, flags: ClientFlags & { wait?: boolean }) {
  const { id } = started;
  const url = `${api.url}/run?${new URLSearchParams({ w: api.workspace, id })}`;
  const report = (run: RunSummary) => printResult(flags, { ...run, url }, `${id} ${paintState(run.state)}`);
  if (!flags.json) printStatus(url);
  if (!flags.wait) return report(started);
  await follow(api, id);
  const tasks = `tasks { name ${STATUS} ${flags.json ? 'output' : ''} }`;
  const { run } = await api.run<RunSummary & { tasks: Task[] }>(id, `${RUN_SUMMARY} ${tasks}`);
  const failed = run.tasks.filter(({ state }) => state === 'FAILED');
  if (run.state === 'FAILED') await showLogTails(api, id, failed);
  printStatus(lineOf('(the run)', run));
  report(run);
  // A run that someone has reopened in the meantime has no exit code of its own, and counts as failed.
  process.exitCode = EXIT_CODES[run.state] ?? EXIT_CODES.FAILED;
}
