import { setTimeout as sleep } from 'node:timers/promises';
import { atEnd } from '../harness/cleanup';
import type { TestWorkspace } from '../harness/client';
import { until } from '../harness/until';
import type { Evidence, JobFacts, RunFacts, SeenEvent, Sightings } from './checks';
import type { Rig } from './rig';

/** The name of most jobs' first task. A statement that holds it is a commit. */
export const FIRST = 'first-task';
const QUEUE_LIMITS = { narrow: 2 };
const SCHEDULED = ['tick', 'tock'];
const STARTED_IN_TURN = ['chain', 'fan', 'narrow', 'serial', 'chain', 'outside', 'serial', 'parent'];
const START_EVERY_MS = 100;
const SECOND_ASK_MS = 2000;
const PATIENCE_MS = 120_000;
const retry = { times: 3, delay: '100ms' };

type Job = { tasks: Record<string, object> } & Record<string, unknown>;

const wide = (count: number, task: object) =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`w${i}`, task]));

const JOBS: Record<string, Job> = {
  chain: { tasks: { [FIRST]: {}, b: { needs: [FIRST] }, c: { needs: ['b'] } } },
  fan: {
    tasks: { [FIRST]: { retry }, ...wide(4, { needs: [FIRST], retry }), z: { needs: Object.keys(wide(4, {})), retry } },
  },
  narrow: { tasks: wide(5, { queue: 'narrow' }) },
  serial: { overlap: 'queue', tasks: { [FIRST]: {}, b: { needs: [FIRST] } } },
  outside: { tasks: { [FIRST]: { queue: 'outside' }, b: { needs: [FIRST], queue: 'outside', retry } } },
  child: { tasks: { [FIRST]: {} } },
  parent: { tasks: { each: { job: 'child', forEach: '[1, 2, 3]', parallelism: 2 }, nap: { wait: '200ms' } } },
  ...Object.fromEntries(
    SCHEDULED.map((name) => [
      name,
      { schedule: '* * * * * *', missed: 'all', overlap: 'allow', tasks: { [FIRST]: {} } },
    ]),
  ),
};

const EVENTS = `subscription ($workspace: String!, $after: String) {
  runStatus(workspace: $workspace, after: $after) { cursor run { id version } } }`;
const RUN =
  'id job { name } state version trigger scheduledFor createdAt endedAt params tasks { name state attemptCount }';

/** Keeps a workspace busy with starts, schedules, failures and subscribers, as patient users would. */
export async function startLoad({ clients, sink, receiver, crashes }: Rig) {
  let asked = 0;
  let starting = true;
  let over = false;
  atEnd(() => {
    starting = false;
    over = true;
  });
  /** Asks one server after another until one answers. */
  const ask = async <T>(request: (client: TestWorkspace) => Promise<T>): Promise<T> =>
    (
      await until(async () => [await request(clients[asked++ % clients.length] as TestWorkspace)] as const, PATIENCE_MS)
    )[0];
  const mutate = (fields: string, variables = {}, declared = '') =>
    ask(({ gql }) => gql(`mutation ($workspace: String! ${declared}) { ${fields} }`, variables));

  const jobs: Record<string, JobFacts> = {};
  async function save(name: string, job: Job) {
    const withCall = ([task, given]: [string, object]) => [
      task,
      'job' in given || 'wait' in given
        ? given
        : { ...given, http: { url: `${sink.origin}/${name}/${task}/\${{ run.id }}` } },
    ];
    const definition = {
      ...job,
      name,
      params: { key: '' },
      tasks: Object.fromEntries(Object.entries(job.tasks).map(withCall)),
    };
    jobs[name] = definition;
    await ask((client) => client.saveJob(definition));
  }

  await mutate(
    `saveQueue(workspace: $workspace, name: "narrow", servedBy: BUILT_IN, limit: ${QUEUE_LIMITS.narrow}) { name }
    saveChannel(workspace: $workspace, input: { name: "hook", type: WEBHOOK, config: $config }) { id }
    saveNotificationRule(workspace: $workspace, input: {
      name: "chaos", scope: ALL_JOBS, type: ABNORMAL, maxNotifications: 1, actions: [{ name: "hook", channel: "hook" }] }) { id }`,
    { config: receiver.config },
    '$config: JSON!',
  );

  const { eventCursor } = await ask(({ read }) => read('eventCursor'));
  /** Moves to the next server whenever its connection ends, and resumes by cursor. */
  function subscribe(index: number): () => SeenEvent[] {
    const connections: { runStatus: SeenEvent }[][] = [];
    const seen = () => connections.flat().map(({ runStatus }) => runStatus);
    void (async () => {
      for (let i = index; !over; i++) {
        const live = await clients[i % clients.length]?.subscribe(EVENTS, {
          after: seen().at(-1)?.cursor ?? eventCursor,
        });
        connections.push(live?.events ?? []);
        await live?.ended;
        await sleep(100);
      }
    })();
    return seen;
  }
  const subscribers = clients.map((_, i) => subscribe(i));

  for (const [name, job] of Object.entries(JOBS)) await save(name, job);
  const firstSlot = Date.now() + 1;

  const starts: Evidence['starts'] = new Map();
  const unanswered: string[] = [];
  async function start(count: number) {
    const [key, at] = [`key-${count}`, Date.now()];
    starts.set(key, { at, runId: null });
    // Each of these fails once, and so opens an incident of its own.
    const fresh = count % 10 === 0 && `broken-${count}`;
    if (fresh) await save(fresh, { tasks: { fails: {} } });
    const job = fresh || (STARTED_IN_TURN[count % STARTED_IN_TURN.length] ?? '');
    starts.set(key, {
      at,
      runId: await ask((client) => client.startRun(job, { idempotencyKey: key, params: { key } })),
    });
  }
  const allAnswered = (async () => {
    const all: Promise<unknown>[] = [];
    while (starting) {
      all.push(start(all.length).catch((error) => unanswered.push(`a start got no answer: ${error.cause}`)));
      await sleep(START_EVERY_MS);
    }
    await Promise.all(all);
  })();

  /** A server that is frozen or cut off keeps a request for long, so a slow one is also put to the next. */
  async function askTwo(query: string) {
    const first = ask(({ read }) => read(query));
    const isSlow = await Promise.race([first.then(() => false), sleep(SECOND_ASK_MS, true)]);
    return isSlow ? Promise.race([first, ask(({ read }) => read(query))]) : first;
  }

  async function everything(list: string, filter: string, fields: string) {
    const nodes = [];
    for (let after = null, more = true; more; ) {
      const query: string = `page: ${list}(${filter}, first: 500, after: ${JSON.stringify(after)}) { nodes { ${fields} } pageInfo { endCursor hasNextPage } }`;
      const { page } = await askTwo(query);
      nodes.push(...page.nodes);
      ({ endCursor: after, hasNextPage: more } = page.pageInfo);
    }
    return nodes;
  }

  const sightings = (): Sightings => ({
    jobs,
    calls: sink.calls,
    streams: subscribers.map((seen) => seen()),
    messages: receiver.messages.map(({ id, data }) => ({ id, incident: data.incidentId })),
    maxNotifications: 1,
    crashes: [...crashes(), ...unanswered],
  });

  const runs = new Map<string, RunFacts>();
  let incidents: Evidence['incidents'] = [];
  const slots = { jobs: SCHEDULED, from: firstSlot, to: Infinity };
  const evidence = (): Evidence => ({
    ...sightings(),
    ...{ starts, runs: [...runs.values()], incidents, slots, queueLimits: QUEUE_LIMITS },
  });

  return {
    sightings,
    /** As last gathered. */
    evidence,
    async gather(since: number) {
      for (const run of await everything('runs', `from: "${new Date(since).toISOString()}"`, RUN))
        runs.set(run.id, run);
      const all = await everything('incidents', 'type: ABNORMAL', 'id ruleName openedAt job { name }');
      incidents = all.filter(({ ruleName }) => ruleName === 'chaos');
      return evidence();
    },
    /** Stops the starts and the schedules. */
    async stop() {
      starting = false;
      slots.to = Date.now();
      await allAnswered;
      for (const job of SCHEDULED) {
        // A pause drops the slots that are due and have no run yet, so the schedule must have caught up first.
        const nextFire = async () =>
          Date.parse((await ask(({ read }) => read(`job(name: "${job}") { nextFireAt }`))).job.nextFireAt);
        await until(async () => (await nextFire()) > slots.to, PATIENCE_MS);
        await mutate(`pauseJob(workspace: $workspace, job: "${job}") { id }`);
      }
    },
  };
}
