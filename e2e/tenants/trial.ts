import { setTimeout as sleep } from 'node:timers/promises';
import { repeat } from '../bench/measure';
import { createDatabase } from '../harness/database';
import { type Readings, startNeighbour } from './neighbour';
import { startProfile } from './profile';
import { startServer } from './server';
import { type Scale, type Tenant, tenantOf } from './tenant';
import type { Load, Progress, Workload } from './workload';

export interface TrialOptions {
  /** They run at once, each in a workspace of its own. */
  workloads: Workload[];
  seconds: number;
  scale?: Scale;
  servers?: number;
  /** Kills the loaded server halfway, and starts it again. */
  restart?: boolean;
  /** How long to wait afterwards for the tenants' work to finish. Default: it is looked at once. */
  finishSeconds?: number;
  /** Where to write a CPU profile of the loaded server. After a restart, it is of the second half. */
  profile?: string;
  /** Another build than the checkout's. */
  bin?: string;
}

export interface Outcome {
  name: string;
  /** Missing if the server did not say in time. */
  progress?: Progress;
  isFinished: boolean;
  refusals: string[];
}

export interface Trial extends Readings {
  peakMb: number;
  outcomes: Outcome[];
  /** The longest turns of the event loop, if it was profiled. */
  stalls: string[];
}

/** The seconds begin to count after this long, even if a workload is still starting. */
const LONGEST_START_S = 15;
const PATIENCE_S = 5;
const SMALL_ROUNDS = 3;

const within = <T>(seconds: number, work: Promise<T>) =>
  Promise.race([work, sleep(seconds * 1000, undefined, { ref: false })]);

/** Drives one tenant's load. What it throws goes to `fail`. */
function drive(name: string, tenant: Tenant, load: Load, timeIsUp: AbortSignal, fail: (error: Error) => void) {
  let isSent = false;
  let hasFailed = false;
  let progress: Progress | undefined;
  let isFinished = false;
  function failed(error: Error) {
    hasFailed = true;
    fail(error);
  }
  const started = Promise.resolve(load.start?.()).catch(failed);
  started
    .then(async () => {
      for (let round = 0; load.repeat && !hasFailed; round++) {
        await load.repeat(round);
        if (tenant.size(timeIsUp.aborted, round + 1 === SMALL_ROUNDS)) break;
      }
      isSent = true;
    })
    .catch(failed);

  async function follow(deadline: number) {
    do {
      const wasSent = isSent;
      progress = { ...(await load.progress()) };
      isFinished = wasSent && progress.done >= progress.of;
      if (!isFinished) await sleep(250);
    } while (!isFinished && !hasFailed && Date.now() < deadline);
  }
  return {
    started,
    async outcome(seconds: number): Promise<Outcome> {
      await within(seconds + PATIENCE_S, follow(Date.now() + seconds * 1000).catch(failed));
      return { name, progress, isFinished, refusals: [...tenant.refusals] };
    },
  };
}

/** Runs workloads against fresh servers while a neighbour measures. `cleanUp` removes what it started. */
export async function runTrial(options: TrialOptions): Promise<Trial> {
  const { workloads, seconds, scale = 'full', servers = 1, restart, finishSeconds = 0, profile, bin } = options;
  const databaseUrl = await createDatabase({ template: 'template0' });
  const loaded = await startServer({ databaseUrl, bin, isInspected: Boolean(profile) });
  const all = [loaded, ...(await repeat(servers - 1, () => startServer({ databaseUrl, bin })))];
  const neighbour = await startNeighbour({
    urls: all.map(({ url }) => url),
    mostSeconds: LONGEST_START_S + seconds,
    patienceMs: Math.max(PATIENCE_S, finishSeconds) * 1000,
  });

  const timeIsUp = new AbortController();
  const over = new AbortController();
  const faults = new Set<string>();
  try {
    const prepared = await Promise.all(
      workloads.map(async (workload) => {
        const tenant = tenantOf(await loaded.workspace(), loaded, scale, over.signal);
        return { name: workload.name, tenant, load: await workload.setUp(tenant) };
      }),
    );
    // A killed server's tasks are lost by design.
    if (!restart) await neighbour.tell('hold');
    let stopProfile = profile && !restart ? await startProfile(loaded.inspectorUrl(), profile) : undefined;
    await neighbour.tell('watch');

    const drivers = prepared.map(({ name, tenant, load }) =>
      drive(name, tenant, load, timeIsUp.signal, ({ message }) => faults.add(`${name}: ${message}`)),
    );
    await within(LONGEST_START_S, Promise.all(drivers.map(({ started }) => started)));
    await sleep(seconds * 500);
    if (restart) {
      await neighbour.tell('pause');
      await loaded.restart();
      if (profile) stopProfile = await startProfile(loaded.inspectorUrl(), profile);
      await neighbour.tell('watch');
    }
    await sleep(seconds * 500);
    timeIsUp.abort();

    const readings = await neighbour.report();
    const stalls = (await stopProfile?.()) ?? [];
    const outcomes = await Promise.all(drivers.map((driver) => driver.outcome(finishSeconds)));
    return {
      ...readings,
      peakMb: Math.max(...all.map((server) => server.peakMb())),
      outcomes,
      stalls,
      faults: [...all.flatMap((server) => server.faults()), ...readings.faults, ...faults],
    };
  } finally {
    timeIsUp.abort();
    over.abort();
  }
}
