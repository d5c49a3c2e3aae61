import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { atEnd } from '../harness/cleanup';

export interface NeighbourOptions {
  /** It probes the first. */
  urls: string[];
  mostSeconds: number;
  /** How long it waits at the end for what has not arrived. */
  patienceMs: number;
}

/** `hold` starts a task at each server that runs until the report. `pause` comes before a server is killed. */
export type Order = 'hold' | 'watch' | 'pause' | 'report';

export interface Timings {
  /** In milliseconds. An unanswered probe counts with the time that it had waited. */
  slowest: number;
  answered: number;
  unanswered: number;
}

export interface Readings {
  start: Timings;
  alert: Timings;
  health: Timings;
  slots: { due: number; missed: number };
  tasks: { held: number; lost: number };
  faults: string[];
}

/** Starts probes.ts, and resolves once its workspace is ready. */
export async function startNeighbour(options: NeighbourOptions) {
  const cwd = import.meta.dirname;
  const child = fork(join(cwd, 'probes.ts'), [JSON.stringify(options)], { cwd, execArgv: ['--import', 'tsx'] });
  atEnd(() => child.kill('SIGKILL'));
  const ended = once(child, 'exit').then(() => Promise.reject(new Error("The neighbour's process has ended.")));
  const answer = async () => (await Promise.race([once(child, 'message'), ended]))[0];
  await answer();
  function tell(order: Order) {
    child.send(order);
    return answer();
  }
  return { tell, report: (): Promise<Readings> => tell('report') };
}
