import { type ChildProcess, fork } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ExecutionContext, Stop } from '../executors/executor';
import type { FromHelper, ProcessResult, ProcessSpec, ToHelper } from './messages';
import { processTree } from './tree.js';

const HELPER = new URL('./helper.js', import.meta.url);
/** An idle worker gives the helper's memory back. */
const IDLE_LIFE = 30_000;

interface Listener {
  log: ExecutionContext['log'];
  ended(ending: ProcessResult): void;
}

export interface Spawner {
  spawn(program: ProcessSpec, listener: Listener): Stop;
  /** Kills whatever still runs. */
  close(): void;
}

function startHelper(): Spawner & { process: ChildProcess } {
  const folder = mkdtempSync(join(tmpdir(), 'belfry-tasks-'));
  // In a session of its own, so that neither Ctrl-C nor killing the worker's group keeps it from cleaning up.
  const helper = fork(HELPER, [folder], {
    detached: true,
    execArgv: ['--max-semi-space-size=1'],
    env: { PATH: process.env.PATH, TMPDIR: tmpdir() },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const running = new Map<number, Listener & { tree?: ReturnType<typeof processTree> }>();
  let lastId = 0;

  const send = (message: ToHelper) => helper.send(message, () => {});
  const close = () => helper.connected && helper.disconnect();
  const idle = setTimeout(() => running.size === 0 && close(), IDLE_LIFE).unref();

  helper.on('message', async (message: FromHelper) => {
    const { id } = message;
    const listener = running.get(id);
    if (!listener) return;
    if (message.type === 'started') listener.tree = processTree(message.pid, message.variable);
    else if (message.type === 'log') {
      await listener.log(message.text);
      if (message.waiting) send({ id, type: 'resume' });
    } else {
      running.delete(id);
      if (running.size === 0) idle.refresh();
      listener.ended(message.ending);
    }
  });

  function gone() {
    const orphans = [...running.values()];
    running.clear();
    for (const { tree, ended } of orphans) {
      tree?.signalAll('SIGKILL');
      ended({ problem: "The worker's helper process ended, so the task was killed." });
    }
    rmSync(folder, { recursive: true, force: true });
  }
  helper.on('exit', gone).on('error', gone);

  return {
    process: helper,
    close,
    spawn(program, listener) {
      const id = ++lastId;
      send({ id, type: 'spawn', program });
      running.set(id, listener);
      return (force) => send({ id, type: 'stop', force });
    },
  };
}

/** Starts processes through a helper process, which exists only while it is needed. */
export function createSpawner(): Spawner {
  let helper: ReturnType<typeof startHelper> | undefined;
  return {
    spawn(program, listener) {
      if (!helper?.process.connected) helper = startHelper();
      return helper.spawn(program, listener);
    },
    close: () => helper?.close(),
  };
}
