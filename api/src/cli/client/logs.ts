import { once } from 'node:events';
import { validate as isUuid } from 'uuid';
import type { LogPage } from '../../workers/logs/read';
import { type Api, type ClientFlags, connect } from './api';
import { withReconnect } from './reconnect';

const PAGE = 'text offset nextOffset size';
const PAGE_BYTES = 1024 * 1024;

interface Task {
  name: string;
  state: string;
  attemptCount: number;
}

async function runIdOf(api: Api, runOrJob: string): Promise<string> {
  if (isUuid(runOrJob)) return runOrJob;
  const { recentRuns } = await api.job<{ recentRuns: { id: string }[] }>(runOrJob, 'recentRuns(first: 1) { id }');
  const [newest] = recentRuns;
  if (!newest) throw new Error(`The job "${runOrJob}" has not run yet.`);
  return newest.id;
}

/** Without a name: the only task, or else the only one that is running or has failed. */
function chooseTask(tasks: Task[], name: string | undefined): Task {
  const notable = tasks.length === 1 ? tasks : tasks.filter(({ state }) => state === 'RUNNING' || state === 'FAILED');
  const [task, other] = name === undefined ? notable : tasks.filter((task) => task.name === name);
  if (task && !other) return task;
  const names = tasks.slice(0, 50).map((task) => task.name);
  throw new Error(
    `${name === undefined ? 'Name a task' : `There is no task "${name}"`}. This run has: ${names.join(', ')}.`,
  );
}

export async function logs(
  runOrJob: string,
  name: string | undefined,
  flags: ClientFlags & { follow?: boolean; attempt?: number },
) {
  const api = await connect(flags);
  const id = await runIdOf(api, runOrJob);
  const task = chooseTask((await api.run<{ tasks: Task[] }>(id, 'tasks { name state attemptCount }')).run.tasks, name);
  const attempt = flags.attempt ?? Math.max(task.attemptCount, 1);
  if (attempt > task.attemptCount && !flags.follow)
    throw new Error(`Attempt ${attempt} of "${task.name}" has not started.`);
  let offset = 0;
  process.stdout.on('error', () => process.exit());

  function write(page: LogPage): boolean {
    offset = page.nextOffset;
    return !page.text || process.stdout.write(flags.json ? `${JSON.stringify(page)}\n` : page.text);
  }

  for (let size = 1; offset < size; ) {
    const log = `log(attempt: ${attempt}, offset: ${offset}, limit: ${PAGE_BYTES}) { ${PAGE} }`;
    const { run } = await api.run<{ task: { log: LogPage } }>(
      id,
      `task(name: ${JSON.stringify(task.name)}) { ${log} }`,
    );
    ({ size } = run.task.log);
    if (!write(run.task.log)) await once(process.stdout, 'drain');
  }
  if (!flags.follow) return;
  await withReconnect(api, (socket) =>
    socket.subscribe(
      `subscription ($workspace: String!, $id: ID!, $task: String!) {
        answer: taskLog(workspace: $workspace, run: $id, task: $task, attempt: ${attempt}, offset: ${offset}) { ${PAGE} }
      }`,
      { workspace: api.workspace, id, task: task.name },
      write,
    ),
  );
}
