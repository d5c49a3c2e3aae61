// @ts-check
// Finds and signals the processes of one task. Plain JavaScript, like the helper that imports it.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';

/** @typedef {{pid: number, parent: number, group: number, session: number}} Process */

/** @param {number} pid @param {string} file */
function readProcFile(pid, file) {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    // It has ended, or belongs to another user.
    return '';
  }
}

/** @returns {Process[]} */
function listFromProc() {
  const pids = fs.readdirSync('/proc').map(Number).filter(Boolean);
  return pids.flatMap((pid) => {
    const stat = readProcFile(pid, 'stat');
    const [, parent, group, session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return stat ? { pid, parent: Number(parent), group: Number(group), session: Number(session) } : [];
  });
}

/** On macOS `ps` gives no session ids, so the process group stands in for the session. @returns {Process[]} */
function listFromPs() {
  const table = execFileSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid=', '-o', 'pgid='], { encoding: 'utf8' });
  return Array.from(table.matchAll(/(\d+) +(\d+) +(\d+)/g), ([, pid, parent, group]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    session: Number(group),
  }));
}

function listProcesses() {
  try {
    return process.platform === 'linux' ? listFromProc() : listFromPs();
  } catch (error) {
    console.error(`The processes of a task could not be listed, so only its process group is signalled: ${error}`);
    return [];
  }
}

/** @param {number} target A process, or if negative a process group. @param {NodeJS.Signals} signal */
function send(target, signal) {
  try {
    process.kill(target, signal);
  } catch {
    // It is gone already.
  }
}

/**
 * @param {number} leader The task's own process, which leads a session and a process group.
 * @param {string} variable A `NAME=value` that only this task's processes have in their environment.
 */
export function processTree(leader, variable) {
  /** Kept from one signal to the next, since a process cannot be traced to its parent once that has ended. */
  const sessions = new Set([leader]);

  /** Those in the task's sessions or with its variable, and their descendants. */
  function members() {
    const all = listProcesses();
    const found = new Set(all.filter(({ pid }) => readProcFile(pid, 'environ').split('\0').includes(variable)));
    for (const each of all) if (sessions.has(each.session)) found.add(each);
    // A Set's iterator also visits what is added on the way.
    for (const { pid, session } of found) {
      const leads = pid === session;
      if (leads) sessions.add(session);
      for (const each of all) if (each.parent === pid || (leads && each.session === session)) found.add(each);
    }
    return [...found];
  }

  /**
   * By group where the group is the task's, which also reaches a child that was forked just now.
   * @param {Process[]} processes @param {NodeJS.Signals} signal
   */
  function signalEach(processes, signal) {
    const targets = processes.map(({ pid, group, session }) => (sessions.has(session) ? -group : pid));
    for (const target of new Set([-leader, ...targets])) send(target, signal);
  }

  return {
    killGroup: () => send(-leader, 'SIGKILL'),
    /** Programs such as `timeout` leave the task's process group, but stay in its session. */
    killSession: () =>
      signalEach(
        listProcesses().filter(({ session }) => session === leader),
        'SIGKILL',
      ),
    /** Also reaches those that started a session of their own, as `setsid` does. @param {NodeJS.Signals} signal */
    signalAll: (signal) => signalEach(members(), signal),
  };
}
