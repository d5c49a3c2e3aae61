/** The neighbour's side of a trial. It is a process of its own, so that the tenants' load cannot delay its clock. */
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { now } from '../bench/measure';
import { webhookDouble } from '../doubles/webhook';
import { createWorkspace } from '../harness/client';
import { saveChannel, saveRuleFor } from '../harness/records';
import { until } from '../harness/until';
import type { NeighbourOptions, Order, Readings, Timings } from './neighbour';
import { serve, tenantOf } from './tenant';

const PAUSE_MS = { start: 100, alert: 400, health: 20 };
/** A slot this close before a kill may have died with the server. */
const SLOT_MARGIN_MS = 1000;

const { urls, mostSeconds, patienceMs }: NeighbourOptions = JSON.parse(process.argv[2] ?? '');
const server = { url: urls[0] ?? '' };
const workspace = await createWorkspace(server, { trusted: false });

const calls = new EventEmitter();
const slotsCalled = new Set<number>();
const releases: (() => void)[] = [];
const origin = await serve(({ url = '' }, response) => {
  const [, kind, key = ''] = url.split('/');
  const answer = () => void response.writeHead(kind === 'fail' ? 500 : 204).end();
  if (kind === 'slot') slotsCalled.add(Date.parse(decodeURIComponent(key)));
  if (kind === 'hold') releases.push(answer);
  else answer();
  calls.emit(url, now());
});
const hook = await webhookDouble();
const call = (path: string) => ({ only: { http: { url: `${origin}/${path}` } } });

// An incident alerts once, so each failure is of a job of its own.
const failingJobs = Math.ceil((mostSeconds * 1000) / PAUSE_MS.alert) + 3;
const { saveJobs } = tenantOf(workspace, server, 'full', new AbortController().signal);
await saveJobs(failingJobs, (i) => ({ name: `failing-${i}`, tasks: call(`fail/${i}`) }));
await saveChannel(workspace, 'hook', hook);
await saveRuleFor(workspace, { channel: 'hook' });
await workspace.saveJob({ name: 'start', params: { n: 0 }, tasks: call(`start/\${{ params.n }}`) });
await workspace.saveJob({ name: 'hold', tasks: call('hold') });
const everySecond = { schedule: '* * * * * *', overlap: 'allow' };
await workspace.saveJob({ name: 'slots', ...everySecond, tasks: call(`slot/\${{ run.scheduledFor }}`) });

/** A probe calls `begin` if its timing starts later than it does. */
type Probe = (n: number, begin: (at: number) => void) => Promise<unknown>;

/** Starts a run, and returns when its task called. */
const called = (path: string, job: string, params?: object) =>
  new Promise<number>((resolve, reject) => {
    calls.once(path, resolve);
    workspace.startRun(job, { params }).catch(reject);
  });

const PROBES: Record<keyof typeof PAUSE_MS, Probe> = {
  start: (n) => called(`/start/${n}`, 'start', { n }),
  async alert(n, begin) {
    const job = `failing-${n}`;
    begin(await called(`/fail/${n}`, job));
    while (!hook.messages.some(({ data }) => data.job === job))
      await hook.untilMessages(hook.messages.length + 1, 3_600_000);
  },
  async health() {
    const { statusCode, body } = await request(`${server.url}/healthz`);
    await body.dump();
    if (statusCode !== 200) throw new Error(`/healthz answered ${statusCode}.`);
  },
};
const KINDS = ['start', 'alert', 'health'] as const;
const blank = (): Timings => ({ slowest: 0, answered: 0, unanswered: 0 });
const timings = { start: blank(), alert: blank(), health: blank() };
const next = { start: 1, alert: 1, health: 1 };
const faults = new Set<string>();
const slotsDue: number[] = [];

/** Probes until the function that it returns is called, which waits `graceMs` for the probes under way. */
function watch() {
  const from = Date.now();
  let isOver = false;
  let giveUp = () => {};
  const givenUp = new Promise<false>((resolve) => {
    giveUp = () => resolve(false);
  });
  const loops = KINDS.map(async (kind) => {
    const timing = timings[kind];
    while (!isOver && (kind !== 'alert' || next.alert < failingJobs)) {
      let began = now();
      const probe = PROBES[kind](next[kind]++, (at) => {
        began = at;
      });
      try {
        timing[(await Promise.race([probe.then(() => true), givenUp])) ? 'answered' : 'unanswered']++;
      } catch (error) {
        faults.add(`The neighbour's ${kind}: ${(error as Error).message}`);
      }
      timing.slowest = Math.max(timing.slowest, now() - began);
      await sleep(PAUSE_MS[kind]);
    }
  });
  return async (graceMs: number, lastSlot: number) => {
    isOver = true;
    for (let slot = Math.ceil(from / 1000) * 1000; slot <= lastSlot; slot += 1000) slotsDue.push(slot);
    setTimeout(giveUp, graceMs);
    await Promise.all(loops);
  };
}

const missedSlots = () => slotsDue.filter((slot) => !slotsCalled.has(slot)).length;

/** Lets the tasks end that have run throughout, and counts those that do not succeed. */
async function lostOf(runs: string[]) {
  for (const release of releases) release();
  const ended = (id: string) => until(async () => (await workspace.run(id, 'endedAt')).endedAt, patienceMs);
  const succeeded = (id: string) => ended(id).then(async () => (await workspace.run(id, 'state')).state === 'SUCCESS');
  const results = await Promise.all(runs.map((id) => succeeded(id).catch(() => false)));
  return results.filter((ok) => !ok).length;
}

await Promise.all(KINDS.map((kind) => PROBES[kind](0, () => {})));
let held: string[] = [];
let stop: ReturnType<typeof watch> | undefined;

const ORDERS: Record<Order, () => Promise<unknown>> = {
  async hold() {
    held = await Promise.all(urls.map((url) => workspace.at({ url }).startRun('hold')));
    await until(() => releases.length === held.length);
  },
  async watch() {
    stop = watch();
  },
  async pause() {
    await stop?.(0, Date.now() - SLOT_MARGIN_MS);
    for (const kind of KINDS) timings[kind].unanswered = 0;
  },
  async report(): Promise<Readings> {
    const stopped = stop?.(patienceMs, Date.now());
    await Promise.all([stopped, until(() => missedSlots() === 0, patienceMs).catch(() => {})]);
    const slots = { due: slotsDue.length, missed: missedSlots() };
    return { ...timings, slots, tasks: { held: held.length, lost: await lostOf(held) }, faults: [...faults] };
  },
};

process.on('message', async (order: Order) => process.send?.((await ORDERS[order]()) ?? {}));
process.send?.({});
await once(process, 'disconnect');
process.exit();
