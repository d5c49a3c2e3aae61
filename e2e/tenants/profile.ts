import { EventEmitter, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import WebSocket from 'ws';

type Stall = [fromUs: number, toUs: number];

const SHOWN = 5;
/** Run in the server. It notes each turn of the event loop that takes over 25 ms, on the profiler's clock. */
const NOTE_STALLS = `{
  const now = () => Number(process.hrtime.bigint() / 1000n);
  const stalls = [];
  let last = now();
  setInterval(() => {
    if (now() - last > 25000) stalls.push([last, now()]);
    last = now();
  }, 2).unref();
  globalThis.stallsSoFar = () => [...stalls, [last, now()]];
}`;

/** Says where the time between two instants went: by function with its callees, and by function alone. */
function explain({ nodes, samples = [], timeDeltas = [], startTime }: Profiler.Profile, [from, to]: Stall) {
  const names = new Map(nodes.map(({ id, callFrame }) => [id, callFrame.functionName]));
  const parents = new Map(nodes.flatMap(({ id, children = [] }) => children.map((child) => [child, id])));
  const within = new Map<string, number>();
  const alone = new Map<string, number>();
  const add = (sums: Map<string, number>, name: string | undefined, us: number) =>
    name && sums.set(name, (sums.get(name) ?? 0) + us);
  let at = startTime;
  for (const [i, sample] of samples.entries()) {
    const us = timeDeltas[i] ?? 0;
    at += us;
    if (at < from || at > to) continue;
    const stack = [];
    for (let id = sample; parents.has(id); id = parents.get(id) ?? 0) stack.unshift(names.get(id));
    for (const name of new Set(stack)) add(within, name, us);
    add(alone, stack.at(-1) || '(anonymous)', us);
  }
  const top = (sums: Map<string, number>, count: number) =>
    [...sums]
      .sort((a, b) => b[1] - a[1])
      .slice(0, count)
      .map(([name, us]) => `${name} ${Math.round(us / 1000)}`)
      .join(', ');
  return `${Math.round((to - from) / 1000)} ms\n    with callees: ${top(within, 12)}\n    alone: ${top(alone, 6)}`;
}

/**
 * Profiles a server through its inspector, which unlike --cpu-prof needs no clean exit.
 * The function that it returns writes the profile to `file`, and describes the longest stalls and the whole.
 */
export async function startProfile(inspectorUrl: string, file: string) {
  const socket = new WebSocket(inspectorUrl, { maxPayload: 0 });
  const answers = new EventEmitter();
  socket.on('message', (data) => {
    const { id, result } = JSON.parse(String(data));
    answers.emit(String(id), result);
  });
  await once(socket, 'open');
  const closed = once(socket, 'close').then(() => []);
  let lastId = 0;
  /** Undefined if the server has ended. */
  async function call(method: string, params?: object) {
    socket.send(JSON.stringify({ id: ++lastId, method, params }));
    return (await Promise.race([once(answers, String(lastId)), closed]))[0];
  }
  await call('Profiler.enable');
  await call('Profiler.start');
  await call('Runtime.evaluate', { expression: NOTE_STALLS });

  return async () => {
    const noted = await call('Runtime.evaluate', { expression: 'stallsSoFar()', returnByValue: true });
    const profile: Profiler.Profile | undefined = (await call('Profiler.stop'))?.profile;
    socket.close();
    if (!profile) return ['The server ended before its profile was read.'];
    writeFileSync(file, JSON.stringify(profile));
    const stalls: Stall[] = noted.result.value;
    const longest = stalls.toSorted((a, b) => b[1] - b[0] - (a[1] - a[0])).slice(0, SHOWN);
    return [
      `Turns of the event loop over 25 ms: ${stalls.length - 1}`,
      ...longest.map((stall) => `A turn of ${explain(profile, stall)}`),
      `The whole ${explain(profile, [profile.startTime, profile.endTime])}`,
    ];
  };
}
