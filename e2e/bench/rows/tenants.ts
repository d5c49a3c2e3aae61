import { cleanUp } from '../../harness/cleanup';
import { describeOutcome, figureOf } from '../../tenants/figure';
import { runTrial, type TrialOptions } from '../../tenants/trial';
import { WORKLOADS } from '../../tenants/workloads/all';
import { inParallel, now, repeat } from '../measure';
import { drive, type Figure, openSink, type Row, round, startServers, submitterFor } from '../rig';
import { chain } from '../shapes';

/** Between them, they load the commit loop, the notifier, requests, schedules and storage. */
const MIX = ['backfill', 'rules', 'previews', 'large-answers', 'task-lists', 'every-second', 'hoard'];

export const fairness: Row = async ({ servers }) => {
  const figures: Figure[] = [];
  async function measure(what: string, options: TrialOptions) {
    const trial = await runTrial({ servers, ...options }).finally(cleanUp);
    const [only, ...others] = trial.outcomes;
    figures.push(figureOf(only && others.length === 0 ? `${what} (${describeOutcome(only)})` : what, trial));
    for (const fault of trial.faults) console.error(`${what}: ${fault}`);
  }
  for (const workload of WORKLOADS) await measure(workload.what, { workloads: [workload], seconds: 5 });
  const mix = { workloads: WORKLOADS.filter(({ name }) => MIX.includes(name)), seconds: 16 };
  await measure(`At once: ${MIX.map((name) => `\`${name}\``).join(', ')}`, mix);
  await measure('The same, with a SIGKILL and a restart halfway', { ...mix, restart: true });
  await measure('The same, with two servers', { ...mix, servers: 2 });
  await measure(`All ${WORKLOADS.length} at once`, { ...mix, workloads: WORKLOADS });
  return figures;
};

export const tenants: Row = async (options) => {
  const sink = await openSink();
  const { first, all } = await startServers(options);
  const shape = chain(5);
  const submitters = await repeat(200, async () => submitterFor(all, await first.workspace(), sink));
  const everyone = (count: number) =>
    inParallel(submitters.length, 64, async (i) => submitters[i] && drive(submitters[i], sink, shape, count));
  await everyone(2);
  const began = now();
  await everyone(10);
  return [
    { what: '200 tenants with 10 runs of a 5-task chain each', measured: `${round(1e7 / (now() - began))} tasks/s` },
  ];
};
