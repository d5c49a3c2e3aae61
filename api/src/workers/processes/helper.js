// @ts-check
// Starts tasks' processes on a worker's behalf. Forking a small process is many times faster than forking a large one,
// and this one outlives its parent just long enough to kill what it started. It is plain JavaScript, so that the same
// file runs from source and from the build.
import { isUtf8 } from 'node:buffer';
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { processTree } from './tree.js';

/** How long a finished task's leftovers may go on writing, as `tee` does, before they are killed. */
const LINGER = 300;
/** How much of a log may be on its way to the parent. */
const WINDOW = 256 * 1024;
/** How often to look whether the leftovers have closed the log. */
const POLL = 20;
/** As large as a pipe can be. */
const readBuffer = Buffer.allocUnsafe(1024 * 1024);

let folder = String(process.argv[2]);
/** @type {Map<number, {tree: ReturnType<typeof processTree>, stop(force: boolean): void, resume(): void}>} */
const running = new Map();
/** Named pipes that nothing holds open. Node's own pipes are sockets, on which `echo > /dev/stderr` fails. @type {string[]} */
const sparePipes = [];

/** @param {import('./messages').FromHelper} message */
const send = (message) => process.send?.(message, () => {});

/** @param {number} id */
function openPipe(id) {
  const spare = sparePipes.pop();
  const path = spare && fs.existsSync(spare) ? spare : join(folder, `${id}.pipe`);
  if (path !== spare) execFileSync('mkfifo', [path]);
  const reading = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  return { path, reading, writing: fs.openSync(path, fs.constants.O_WRONLY) };
}

/** What is in a pipe, or null if it is empty and nobody can write to it any more. @param {number} descriptor */
function readPipe(descriptor) {
  try {
    const length = fs.readSync(descriptor, readBuffer);
    return length === 0 ? null : readBuffer.subarray(0, length);
  } catch {
    return Buffer.alloc(0);
  }
}

/** @param {string} path @param {number} largest @returns {import('./messages').ProcessResult} */
function takeOutput(path, largest) {
  try {
    const file = fs.statSync(path, { throwIfNoEntry: false });
    if (!file) return {};
    const fits = file.isFile() && file.size <= largest;
    const bytes = fits ? fs.readFileSync(path) : undefined;
    fs.rmSync(path, { recursive: true });
    if (!file.isFile()) return { problem: '$BELFRY_OUTPUT is not a plain file.' };
    if (!bytes) return { outputFault: 'tooLarge' };
    return isUtf8(bytes) ? { output: bytes.toString() } : { outputFault: 'notUtf8' };
  } catch (error) {
    return { problem: `$BELFRY_OUTPUT could not be read: ${error}` };
  }
}

/** @param {import('./messages').ProcessSpec} program @param {NodeJS.ErrnoException} error */
function whyNotStarted({ command, cwd }, error) {
  if (cwd && !fs.existsSync(cwd)) return `The folder ${cwd} does not exist.`;
  if (error.code === 'ENOENT') return `The program ${error.path ?? command[0]} was not found.`;
  if (error.code === 'E2BIG') return 'The values in env are too large for a process.';
  return `The process could not be started: ${error.message}`;
}

/** @param {number} id @param {import('./messages').ProcessSpec} program */
function start(id, program) {
  const [interpreter = '', ...options] = program.command;
  // Anything may clear out the temporary folder.
  if (!fs.existsSync(folder)) folder = fs.mkdtempSync(join(tmpdir(), 'belfry-tasks-'));
  const sourcePath = join(folder, `task-${id}`);
  const outputPath = `${sourcePath}.json`;
  const pipe = openPipe(id);
  const log = new Socket({ fd: pipe.reading, readable: true, writable: false });
  const decoder = new StringDecoder();
  let unconfirmed = 0;
  let stopping = false;
  let forced = false;
  /** @type {import('./messages').ProcessResult | undefined} */
  let exit;
  /** @type {NodeJS.Timeout | undefined} */
  let linger;
  /** @type {NodeJS.Timeout | undefined} */
  let poll;
  /** Whether any process still has the log open. */
  let held = true;
  let finished = false;

  function finish() {
    if (finished || !exit) return;
    finished = true;
    clearTimeout(linger);
    clearInterval(poll);
    const tree = running.get(id)?.tree;
    running.delete(id);
    // A task that ends by itself may leave a daemon on purpose, as `pg_ctl start` does.
    if (stopping) tree?.signalAll('SIGKILL');
    else if (held) tree?.killSession();
    else tree?.killGroup();
    while (held && log.read() !== null);
    const text = decoder.end((held && !log.destroyed && readPipe(pipe.reading)) || Buffer.alloc(0));
    log.destroy();
    if (held) fs.rmSync(pipe.path, { force: true });
    else sparePipes.push(pipe.path);
    fs.rmSync(sourcePath, { force: true });
    if (text) send({ id, type: 'log', text, waiting: false });
    send({ id, type: 'ended', ending: { ...takeOutput(outputPath, program.largestOutput), ...exit } });
  }

  /** @param {Buffer} chunk */
  function forward(chunk) {
    unconfirmed += chunk.length;
    const waiting = unconfirmed >= WINDOW && !finished;
    if (waiting) log.pause();
    send({ id, type: 'log', text: decoder.write(chunk), waiting });
  }

  function logClosed() {
    held = false;
    finish();
  }

  /** On macOS the socket never reports the end of a named pipe, but a read does. */
  function pollLog() {
    if (log.destroyed || log.isPaused() || log.readableLength > 0) return;
    const chunk = readPipe(pipe.reading);
    if (!chunk) logClosed();
    else if (chunk.length > 0) forward(chunk);
  }

  /** @param {import('./messages').ProcessResult} ending */
  function exited(ending) {
    exit = ending;
    if (!held || forced || ending.problem) return finish();
    // The children of a task that was asked to stop get the same time to tidy up as it does.
    if (!stopping) linger = setTimeout(finish, LINGER);
    poll = setInterval(pollLog, POLL);
    pollLog();
  }

  log.on('data', forward).on('end', logClosed).on('error', finish);

  try {
    fs.writeFileSync(sourcePath, program.source);
    const child = spawn(interpreter, [...options, sourcePath], {
      cwd: program.cwd,
      env: { ...program.env, BELFRY_OUTPUT: outputPath },
      stdio: ['ignore', pipe.writing, pipe.writing],
      detached: true,
    });
    child.on('error', (error) => exited({ problem: whyNotStarted(program, error) }));
    child.on('exit', (code, signal) => exited({ code, signal }));
    const { pid } = child;
    if (!pid) return;
    const variable = `BELFRY_OUTPUT=${outputPath}`;
    const tree = processTree(pid, variable);
    running.set(id, {
      tree,
      stop(force) {
        stopping = true;
        forced ||= force;
        tree.signalAll(force ? 'SIGKILL' : 'SIGTERM');
        if (force) finish();
      },
      resume() {
        unconfirmed = 0;
        log.resume();
      },
    });
    send({ id, type: 'started', pid, variable });
  } catch (error) {
    exited({ problem: whyNotStarted(program, /** @type {Error} */ (error)) });
  } finally {
    fs.closeSync(pipe.writing);
  }
}

process.on('message', (/** @type {import('./messages').ToHelper} */ message) => {
  const { id } = message;
  if (message.type === 'stop') return running.get(id)?.stop(message.force);
  if (message.type === 'resume') return running.get(id)?.resume();
  try {
    start(id, message.program);
  } catch (error) {
    send({ id, type: 'ended', ending: { problem: `The process could not be started: ${error}` } });
  }
});

// A service manager may signal every process of the service, and the parent still needs this one to drain.
process.on('SIGTERM', () => {});
process.on('disconnect', () => process.exit());
process.on('exit', () => {
  for (const { tree } of running.values()) tree.signalAll('SIGKILL');
  fs.rmSync(folder, { recursive: true, force: true });
});
